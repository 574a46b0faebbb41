package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// MaxColumns is the number of columns beyond which no table is grown.
const MaxColumns = 500

// NewColumn is a column to be made. Type is SQL, and never comes from a record.
type NewColumn struct{ Name, Type string }

var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// CheckColumnName says why PostgreSQL would refuse or change name, if it would.
func CheckColumnName(name string) error {
	switch {
	case name == "":
		return errors.New("it is empty")
	case len(name) > spec.MaxName:
		return fmt.Errorf("it is longer than PostgreSQL's %d bytes", spec.MaxName)
	case strings.ContainsRune(name, 0) || !utf8.ValidString(name):
		return errors.New("it holds a NUL or is not UTF-8")
	case slices.Contains(systemColumns, name):
		return errors.New("PostgreSQL has a system column of that name")
	}
	return nil
}

// CheckSchema returns an [UnfitError] if there is no schema to create the table in.
func CheckSchema(ctx context.Context, tx pgx.Tx, name spec.Name) error {
	var schema *string
	var exists bool
	err := tx.QueryRow(ctx, `select quote_ident(s), exists (select from pg_catalog.pg_namespace where nspname = s)
		from parse_ident($1) parts, coalesce(parts[cardinality(parts) - 1], current_schema()) s`, name.String()).Scan(&schema, &exists)
	switch {
	case err != nil:
		return fmt.Errorf("look up the schema of table %s: %w", name, err)
	case schema == nil:
		return unfit("table %s cannot be created, since no schema of search_path exists: name one in table", name)
	case !exists:
		return unfit("table %s cannot be created, since its schema does not exist: run CREATE SCHEMA %s", name, *schema)
	}
	return nil
}

// Reserve locks tables that may be missing, in one round trip, and returns those
// that are. names says for each whether it is to be created or altered: then it
// waits for everyone else, and keeps them out until tx ends.
//
// Transactions that hold no lock on these tables yet cannot deadlock here, since
// all lock in one order. Two that hold [Lock] and then want to alter would.
func Reserve(ctx context.Context, tx pgx.Tx, names map[spec.Name]bool) (missing []spec.Name, err error) {
	var order []spec.Name
	for name := range names {
		order = append(order, name)
	}
	slices.SortFunc(order, func(a, b spec.Name) int {
		return cmp.Or(cmp.Compare(a.Bare(), b.Bare()), cmp.Compare(a.String(), b.String()))
	})
	var block strings.Builder
	for i, name := range order {
		// Missing is what LOCK did not find. A table that appears a moment later could
		// only be locked out of turn. The lock that is kept is taken outside the block
		// that catches the error, which would count as a subtransaction.
		look := fmt.Sprintf("begin lock table only %s in row exclusive mode; raise sqlstate 'LS002'; exception "+
			"when sqlstate 'LS002' then there := true; when undefined_table or invalid_schema_name then there := false; end; ", name)
		mode := "row exclusive"
		block.WriteString(look)
		if names[name] {
			key := fnv.New64a()
			key.Write([]byte("lockstep creates " + name.Bare()))
			mode = "access exclusive"
			fmt.Fprintf(&block, "if not there then perform pg_advisory_xact_lock(%d); %s end if; ", key.Sum64()>>1, look)
		}
		fmt.Fprintf(&block, "if there then lock table only %s in %s mode; else missing := missing || ' %d'; end if; ", name, mode, i)
	}
	body := "declare there boolean; missing text := ''; begin " + block.String() + "perform set_config('lockstep.missing', missing, true); end"
	results, err := tx.Conn().PgConn().Exec(ctx, "do "+spec.QuoteLiteral(body)+"; select current_setting('lockstep.missing')").ReadAll()
	if err != nil {
		return nil, fmt.Errorf("lock the tables that may grow: %w", err)
	}
	places := strings.Fields(string(results[1].Rows[0][0]))
	for i, name := range order {
		if slices.Contains(places, strconv.Itoa(i)) {
			missing = append(missing, name)
		}
	}
	return missing, nil
}

// Create makes a table that [Reserve] found missing. key may be empty.
func Create(ctx context.Context, tx pgx.Tx, name spec.Name, columns []NewColumn, key []string) error {
	var parts, quoted []string
	for _, c := range columns {
		parts = append(parts, c.definition())
	}
	for _, column := range key {
		quoted = append(quoted, spec.QuoteName(column))
	}
	if len(key) > 0 {
		parts = append(parts, "primary key ("+strings.Join(quoted, ", ")+")")
	}
	return notTheRecords("create table "+name.String(), define(ctx, tx, fmt.Sprintf("create table %s (%s)", name, strings.Join(parts, ", "))))
}

// AddColumns adds columns to a table that [Reserve] holds.
func AddColumns(ctx context.Context, tx pgx.Tx, shape *Shape, columns []NewColumn) error {
	var parts []string
	for _, c := range columns {
		parts = append(parts, "add column "+c.definition())
	}
	// PostgreSQL alters no table whose earlier rows have checks still to come.
	if shape.defers {
		if _, err := tx.Exec(ctx, "set constraints all immediate; set constraints all deferred"); err != nil {
			return fmt.Errorf("check the rows of table %s: %w", shape.Name, err)
		}
	}
	return notTheRecords("add columns to table "+shape.Name.String(), define(ctx, tx, "alter table "+shape.Name.String()+" "+strings.Join(parts, ", ")))
}

func (c NewColumn) definition() string { return spec.QuoteName(c.Name) + " " + c.Type + "\n" } // a type may end in a comment

// define runs one statement, in a protocol that refuses a second.
func define(ctx context.Context, tx pgx.Tx, sql string) error {
	_, err := tx.Conn().PgConn().ExecParams(ctx, sql, nil, nil, nil, nil).Close()
	return err
}

// notTheRecords overrides a code that would blame a record, such as the unique
// violation in the catalog when a person creates the table at the same moment.
func notTheRecords(doing string, err error) error {
	if err == nil {
		return nil
	}
	if err = fmt.Errorf("%s: %w", doing, err); pgerr.FaultOf(err) == pgerr.OfRecord {
		return pgerr.Blame(pgerr.Outside, err)
	}
	return err
}
