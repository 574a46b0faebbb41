package write

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/catalog"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/sqlscan"
)

// PlanExpressions has PostgreSQL plan a route's expressions, and sets their Uses and Query.
// It only reads. It returns a [shape.UnfitError] for an expression that is wrong.
func PlanExpressions(ctx context.Context, tx pgx.Tx, table spec.Name, all *shape.Expressions, zone *time.Location) error {
	p := &planner{conn: tx.Conn().PgConn(), table: table, scope: all.Scope, casts: map[*shape.Column]casts{}}
	if err := p.conn.Exec(ctx, settingsSQL(zone)).Close(); err != nil {
		return fmt.Errorf("plan the expressions: %w", err)
	}
	columns := slices.Clone(all.Scope)
	for _, e := range all.List {
		if e.Column != nil && !slices.Contains(columns, e.Column) {
			columns = append(columns, e.Column)
		}
	}
	if err := p.readCasts(ctx, columns); err != nil {
		return fmt.Errorf("read the types for the expressions: %w", err)
	}
	for _, e := range all.List {
		if err := p.plan(ctx, e); err != nil {
			return catalog.AsUnfit(e.String(), err)
		}
	}
	return nil
}

type planner struct {
	conn  *pgconn.PgConn
	table spec.Name
	scope []*shape.Column
	casts map[*shape.Column]casts
}

// casts are the types that a column's values are cast to: from their text, for an expression
// to read them, and from an expression's result.
//
// A cast cuts a string to its type's length, where an assignment refuses it. So neither type has a
// length, or a domain that could hide one. The column's own type has its say when the row is written.
type casts struct{ read, result string }

// A result that is to be a composite, or an array of composites or of domains, is only printed.
const castsSQL = `
select format_type(t.oid, case when coalesce(e.typcategory, t.typcategory) in ('S', 'V') then -1 else modifier end),
	case when t.typtype = 'c' or e.typtype in ('c', 'd') then 'text' else format_type(t.oid, -1) end
from unnest($1::oid[], $2::int[]) with ordinality u (oid, modifier, place)
join pg_catalog.pg_type t using (oid) left join pg_catalog.pg_type e on e.oid = t.typelem and t.typcategory = 'A' order by place`

func (p *planner) readCasts(ctx context.Context, columns []*shape.Column) error {
	var nulls, oids, modifiers []string
	for _, c := range columns {
		nulls = append(nulls, "null::"+c.TypeName+"\n")
	}
	described, err := p.conn.Prepare(ctx, "", "select "+strings.Join(nulls, ", "), nil) // which gives a domain's base type
	if err != nil {
		return err
	}
	for _, field := range described.Fields {
		oids, modifiers = append(oids, fmt.Sprint(field.DataTypeOID)), append(modifiers, fmt.Sprint(field.TypeModifier))
	}
	array := func(items []string) []byte { return []byte("{" + strings.Join(items, ",") + "}") }
	result := p.conn.ExecParams(ctx, castsSQL, [][]byte{array(oids), array(modifiers)}, nil, nil, nil).Read()
	for i, row := range result.Rows {
		p.casts[columns[i]] = casts{string(row[0]), string(row[1])}
	}
	return result.Err
}

// rowAlias is what PostgreSQL's messages call the row that an expression reads.
const rowAlias = "the record"

// from returns a FROM clause with a name for each of columns, whose text is what text gives.
func (p *planner) from(columns []*shape.Column, text func(i int) string, rest string) string {
	var names []string
	for i, c := range columns {
		names = append(names, fmt.Sprintf("%s::%s%s as %s", text(i), p.casts[c].read, c.Collation, spec.QuoteName(c.Name)))
	}
	return fmt.Sprintf(` from (select %s %s) %s`, strings.Join(names, ", "), rest, spec.QuoteName(rowAlias))
}

// fromNulls is a FROM clause whose values the planner cannot see, and so cannot simplify with.
func (p *planner) fromNulls(columns []*shape.Column) string {
	return p.from(columns, func(int) string { return "null" }, "offset 0")
}

func (p *planner) plan(ctx context.Context, e *shape.Expression) (err error) {
	if sqlscan.Mentions(e.SQL, rowAlias) { // it has only the columns that are named, so as a whole it would be empty
		return shape.Unfit("%s: it cannot name %q: name columns, or an input whose source is value", e, rowAlias)
	}
	value := "(" + e.SQL + "\n)" // it may end in a comment
	result, condition := value+" is true", value
	if e.Column != nil {
		result, condition = value+"::"+p.casts[e.Column].result, value+" is null"
	}
	if e.Stored { // this is only parsed, for PostgreSQL to say whether the column can be assigned the value
		sql := fmt.Sprintf("insert into %s (%s) overriding system value select %s%s", p.table, spec.QuoteName(e.Column.Name), value, p.fromNulls(p.scope))
		if _, err := p.conn.Prepare(ctx, "", sql, nil); err != nil {
			return err
		}
	}
	// WHERE refuses all that would not give each row one value of its own: aggregates, windows and sets.
	if _, err := p.conn.ExecParams(ctx, "explain select "+result+p.fromNulls(p.scope)+" where "+condition, nil, nil, nil, nil).Close(); err != nil {
		return err
	}
	if e.Uses, err = p.findUses(ctx, e.SQL, "explain select "+result); err != nil {
		return err
	}
	arrays := "pg_catalog.generate_series(1, $1)"
	for i := range e.Uses {
		arrays += fmt.Sprintf(", pg_catalog.unnest($%d) as c%d", i+2, i)
	}
	e.Query = "select " + result + p.from(e.Uses, func(i int) string { return fmt.Sprint("c", i) }, "from (select "+arrays+") texts")
	return nil
}

// findUses returns the part of the scope that an expression names. It offers each name twice.
// PostgreSQL then calls it ambiguous just if the expression means it, and not a subquery's
// column, a function or a keyword.
func (p *planner) findUses(ctx context.Context, sql, explain string) (uses []*shape.Column, _ error) {
	escapes := strings.Contains(strings.ToLower(sql), `u&"`) // with which any name can be spelled
	mentioned := slices.DeleteFunc(slices.Clone(p.scope), func(c *shape.Column) bool {
		return !escapes && len(c.Name) < spec.MaxName-utf8Slack && !sqlscan.Mentions(sql, c.Name)
	})
	body := "declare used text := ''; begin "
	for i, c := range mentioned {
		// Each block ends in an error, so that it uses up no subtransaction.
		body += fmt.Sprintf("begin execute %s; raise sqlstate 'LS002'; exception when sqlstate 'LS002' then null; "+
			"when ambiguous_column then used := used || ' %d'; end; ", spec.QuoteLiteral(explain+p.fromNulls(append(slices.Clip(mentioned), c))), i)
	}
	body += "perform set_config('lockstep.used', used, true); end"
	results, err := p.conn.Exec(ctx, "do "+spec.QuoteLiteral(body)+"; select current_setting('lockstep.used')").ReadAll()
	if err != nil {
		return nil, err
	}
	for place := range strings.FieldsSeq(string(results[1].Rows[0][0])) {
		i, _ := strconv.Atoi(place) // our own numbers
		uses = append(uses, mentioned[i])
	}
	return uses, nil
}

// utf8Slack is how far below the limit a name may end that PostgreSQL has cut from a longer one.
const utf8Slack = 3
