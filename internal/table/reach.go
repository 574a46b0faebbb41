package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// reach is which tables a table's triggers and policies may read or write. It
// goes by the names in their text, and errs towards too many.
type reach struct {
	anywhere bool
	tables   []uint32 // with the table itself
}

// Meets reports whether a trigger or a policy of either table could tell in
// which order the two were written.
func (s *Shape) Meets(other *Shape) bool {
	if !s.Triggered && !s.RowSecurity && !other.Triggered && !other.RowSecurity {
		return false
	}
	return s.reach.anywhere || other.reach.anywhere ||
		slices.ContainsFunc(s.reach.tables, func(oid uint32) bool { return slices.Contains(other.reach.tables, oid) })
}

// codeSQL selects the code that runs for a write, or NULL where it cannot be read.
const codeSQL = treeSQL + `
select case
	when lanname = 'plpgsql' then prosrc
	when lanname in ('internal', 'c') and proname in ('moddatetime', 'tsvector_update_trigger', 'suppress_redundant_updates_trigger') then ''
	end || ' ' || coalesce(substring(pg_get_triggerdef(g.oid) from ' WHEN (.*) EXECUTE FUNCTION '), '')
from pg_catalog.pg_trigger g join tree on tgrelid = tree.oid
join pg_catalog.pg_proc p on p.oid = tgfoid join pg_catalog.pg_language l on l.oid = prolang
where not tgisinternal and tgenabled <> 'D'
union
select concat(pg_get_expr(polqual, polrelid), ' ', pg_get_expr(polwithcheck, polrelid))
from pg_catalog.pg_policy where polrelid = to_regclass(%[1]s)`

// Code leads further through a user's function, a view, another table's triggers
// or policies, or the cascade of a change.
const reachSQL = `
select exists (select from pg_catalog.pg_proc where proname = any ($3::name[])
		and (pronamespace <> 'pg_catalog'::regnamespace and provolatile <> 'i' or proname ~ '_to_xml'))
	or coalesce(bool_or(c.oid <> to_regclass($1) and (relkind not in ('r', 'p') or relhasrules or relrowsecurity
		or exists (select from pg_catalog.pg_trigger where tgrelid = c.oid and (not tgisinternal or $4)))), false),
	array_agg(coalesce(pg_partition_root(c.oid), c.oid)::oid::bigint)
from pg_catalog.pg_class c
where c.oid = to_regclass($1) or relname = any ($2::name[]) and relkind not in ('i', 'I', 'c')`

func (s *Shape) readReach(ctx context.Context, tx pgx.Tx) error {
	var sources []*string
	var err error
	if s.Triggered || s.RowSecurity {
		rows, _ := tx.Query(ctx, fmt.Sprintf(codeSQL, "$1"), s.Name.sql) // CollectRows returns its error
		sources, err = pgx.CollectRows(rows, pgx.RowTo[*string])
	}
	names, calls, readable := namesIn(sources)
	changes := slices.ContainsFunc(names, func(name string) bool { return name == "update" || name == "delete" || name == "truncate" })
	if err == nil && s.Triggered {
		s.watchesItself, err = s.usedBy(ctx, tx, sources)
	}
	var tables []int64
	if err == nil {
		err = tx.QueryRow(ctx, reachSQL, s.Name.sql, names, calls, changes).Scan(&s.reach.anywhere, &tables)
	}
	if err != nil {
		return fmt.Errorf("read the triggers of table %s: %w", s.Name, err)
	}
	s.reach.anywhere = s.reach.anywhere || !readable || slices.Contains(names, "execute")
	for _, oid := range tables {
		s.reach.tables = append(s.reach.tables, uint32(oid))
	}
	return nil
}

// namesIn returns the words of SQL, and those of them that a bracket follows.
func namesIn(sources []*string) (names, calls []string, readable bool) {
	for _, source := range sources {
		if source == nil {
			return nil, nil, false
		}
		last := ""
		for rest := *source; rest != ""; {
			text, err := nextToken(rest)
			if err != nil {
				return nil, nil, false
			}
			switch rest = rest[len(text):]; {
			case text == "(":
				calls = append(calls, last)
			case text[0] == '"':
				last = strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
				names = append(names, last)
			case !isSpace(text) && !strings.ContainsAny(text[:1], "'$"):
				last = strings.Map(lowerASCII, text)
				names = append(names, last)
			}
		}
	}
	return names, calls, true
}
