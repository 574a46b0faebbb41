package table

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// usedSQL tells whether the table, or the one that it is a partition of, is among
// the relations, and selects the code of the user's functions with the given names.
const usedSQL = `
select exists (select from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = relnamespace
		where c.oid in (to_regclass($1), pg_partition_root(to_regclass($1)))
			and array[relname::text, nspname || '.' || relname] && $2::text[]),
	array(select coalesce(pg_get_function_sqlbody(p.oid), prosrc)
		from pg_catalog.pg_proc p join pg_catalog.pg_language l on l.oid = prolang
		where proname = any ($3::name[]) and pronamespace <> 'pg_catalog'::regnamespace and lanname in ('sql', 'plpgsql'))`

// usedBy reports whether code, or a function that it calls at any depth, names the
// table as one that it reads or changes.
func (s *Shape) usedBy(ctx context.Context, tx pgx.Tx, sources []*string) (used bool, err error) {
	var followed []string
	for len(sources) > 0 && !used && err == nil {
		var relations, calls []string
		for _, source := range sources {
			names, called, _ := namesIn([]*string{source})
			relations, calls = append(relations, relationsIn(names)...), append(calls, called...)
		}
		calls = slices.DeleteFunc(calls, func(name string) bool { return slices.Contains(followed, name) })
		followed = append(followed, calls...)
		err = tx.QueryRow(ctx, usedSQL, s.Name.sql, relations, calls).Scan(&used, &sources)
	}
	return used, err
}

var beforeRelation = regexp.MustCompile(`^(from|join|update|into|using|only|table|,)$`)

// relationsIn returns the words that stand where a relation may, each with its
// schema if it has one.
func relationsIn(words []string) (relations []string) {
	for i := 1; i < len(words); i++ {
		switch {
		case !beforeRelation.MatchString(words[i-1]):
		case i+2 < len(words) && words[i+1] == ".":
			relations = append(relations, strings.Join(words[i:i+3], ""))
		default:
			relations = append(relations, words[i])
		}
	}
	return relations
}
