package route

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// ties are what binds a table's rows to those of others, and to their order. A
// partition counts as its whole table.
type ties struct {
	table uint32
	// parents are the tables that its foreign keys lead to, through any number of others.
	parents []uint32
	// rewrites says that a write or a delete here can change what a child's row
	// is known by, through a foreign key's action.
	rewrites bool
	// counts says that a default, such as a serial's, may tell the order of inserts.
	counts bool
	// collated says that some column holds different texts equal.
	collated bool
}

// linksSQL selects every foreign key, with the whole tables at its two ends.
const linksSQL = `
	select coalesce(pg_partition_root(conrelid), conrelid)::oid child, coalesce(pg_partition_root(confrelid), confrelid)::oid parent, k.*
	from pg_catalog.pg_constraint k where contype = 'f'`

const tiesSQL = `
with recursive links as (` + linksSQL + `
), own(oid) as (
	select coalesce(pg_partition_root(to_regclass($1)), to_regclass($1))::oid
), parents(oid) as (
	select parent from links join own on child = own.oid
	union
	select parent from links join parents on child = parents.oid
)
select own.oid, array(select oid from parents),
	exists (select from links where parent = own.oid and (
		confupdtype in ('c', 'n', 'd') and exists (select from pg_catalog.pg_attribute
			where attrelid = confrelid and attnum = any (confkey) and attname::text <> all ($2::text[]))
		or confdeltype in ('n', 'd') and exists (select from pg_catalog.pg_index
			where indrelid = conrelid and indisunique and indkey::int2[] && conkey))),
	exists (select from pg_catalog.pg_attribute join pg_catalog.pg_type t on t.oid = atttypid
		left join pg_catalog.pg_attrdef on adrelid = attrelid and adnum = attnum
		where attrelid = to_regclass($1) and attgenerated = '' and (attidentity <> ''
			or coalesce(pg_get_expr(adbin, adrelid), typdefault) ~ '^(?!now[(][)]$|gen_random_uuid[(][)]$).*[(]')),
	exists (select from pg_catalog.pg_collation where not collisdeterministic and oid in (
		select attcollation from pg_catalog.pg_attribute where attrelid = own.oid
		union all
		select unnest(indcollation::oid[]) from pg_catalog.pg_index where indrelid = own.oid))
from own`

// readTies takes the columns by which the route finds rows, and never changes.
func readTies(ctx context.Context, tx pgx.Tx, name spec.Name, key []string) (t ties, err error) {
	err = tx.QueryRow(ctx, tiesSQL, name.String(), append([]string{}, key...)).Scan(&t.table, &t.parents, &t.rewrites, &t.counts, &t.collated)
	if err != nil {
		return t, fmt.Errorf("read the foreign keys of table %s: %w", name, err)
	}
	return t, nil
}
