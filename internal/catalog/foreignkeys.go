package catalog

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// linksSQL selects every foreign key, with the whole tables at its two ends.
const linksSQL = `
	select coalesce(pg_partition_root(conrelid), conrelid)::oid child, coalesce(pg_partition_root(confrelid), confrelid)::oid parent, k.*
	from pg_catalog.pg_constraint k where contype = 'f'`

const dependenciesSQL = `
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

// ReadDependencies returns the table's, for a route that finds rows by the columns of
// key. Such a route never changes those columns, so no cascade starts from them.
func ReadDependencies(ctx context.Context, tx pgx.Tx, name spec.Name, key []string) (d shape.Dependencies, err error) {
	err = tx.QueryRow(ctx, dependenciesSQL, name.String(), append([]string{}, key...)).
		Scan(&d.OID, &d.Parents, &d.RekeysChildren, &d.NumbersRows, &d.LooseCollation)
	if err != nil {
		return d, fmt.Errorf("read the foreign keys of table %s: %w", name, err)
	}
	return d, nil
}

// crossingKeysSQL takes tables ($1) and the topics that fill them ($2). It returns
// each pair of a child and a parent, through any number of other tables, that two
// topics fill, with one such pair of topics. It takes no lock on them, and passes
// over those that do not exist.
const crossingKeysSQL = `
with recursive links as (` + linksSQL + `
), fed as (
	select name, topic, coalesce(pg_partition_root(to_regclass(name)), to_regclass(name))::oid oid
	from unnest($1::text[], $2::text[]) f (name, topic)
), ancestors (child, parent) as (
	select child, parent from links where child in (select oid from fed)
	union
	select ancestors.child, links.parent from ancestors join links on links.child = ancestors.parent
)
select distinct on (c.oid, p.oid) c.oid::regclass::text, c.topic, p.oid::regclass::text, p.topic
from ancestors join fed c on c.oid = child join fed p on p.oid = parent
where c.oid <> p.oid and c.topic <> p.topic
order by c.oid, p.oid, c.topic, p.topic`

// CrossingKey is a foreign key, or a chain of them, between the tables of two topics.
type CrossingKey struct{ Child, ChildTopic, Parent, ParentTopic string }

// CrossingKeys returns those among tables, where topics[i] fills tables[i].
func CrossingKeys(ctx context.Context, tx pgx.Tx, tables, topics []string) ([]CrossingKey, error) {
	rows, _ := tx.Query(ctx, crossingKeysSQL, tables, topics) // CollectRows returns its error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[CrossingKey])
}
