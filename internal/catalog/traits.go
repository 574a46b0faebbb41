package catalog

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/shape"
)

// treeSQL names as tree the table with the given name and its partitions.
const treeSQL = `with recursive tree(oid) as (
	select to_regclass(%[1]s)::oid
	union all
	select inhrelid from pg_catalog.pg_inherits join tree on inhparent = tree.oid
)`

const traitsSQL = treeSQL + `
select exists (select from pg_catalog.pg_trigger join tree on tgrelid = tree.oid where not tgisinternal and tgenabled <> 'D'),
	exists (select from pg_catalog.pg_trigger g join tree on tgrelid = tree.oid
		join pg_catalog.pg_constraint k on k.oid = tgconstraint where contype = 'f' and confrelid = tgrelid),
	exists (select from pg_catalog.pg_constraint join tree on conrelid = tree.oid where contype = 'f'),
	row_security_active(c.oid),
	exists (select from pg_catalog.pg_constraint join tree on conrelid = tree.oid where contype in ('c', 'f', 'x'))
		or exists (select from pg_catalog.pg_index join tree on indrelid = tree.oid group by indrelid
			having count(*) filter (where indisunique) > 1 or bool_or(indisexclusion or indexprs is not null or indpred is not null)),
	exists (select from pg_catalog.pg_rewrite where ev_class = c.oid),
	has_any_column_privilege(c.oid, 'insert'), has_table_privilege(c.oid, 'insert'),
	exists (select from pg_catalog.pg_trigger join tree on tgrelid = tree.oid where tgdeferrable)
from pg_catalog.pg_class c where c.oid = to_regclass(%[1]s)`

func readTraits(ctx context.Context, tx pgx.Tx, table *shape.Table) error {
	t := &table.Traits
	err := tx.QueryRow(ctx, fmt.Sprintf(traitsSQL, "$1"), table.Name.String()).
		Scan(&t.Triggered, &t.Referenced, &t.References, &t.RowSecurity, &t.Constrained, &t.HasRules, &t.MayInsert, &t.MayInsertAll, &t.Defers)
	if err != nil {
		return fmt.Errorf("read the triggers and constraints of table %s: %w", table.Name, err)
	}
	for i := range table.Columns {
		t.Constrained = t.Constrained || table.Columns[i].Generated || table.Columns[i].Domain
	}
	return nil
}

// Equality is strategy 3 of a B-tree. In the GiST index of a key WITHOUT OVERLAPS, that
// is a range's "overlaps", by which a write would land on another period's row.
//
// A join cannot use an index whose collation holds other values equal than its column's, nor
// under a policy one whose operator is not leakproof. A child by INHERITS may lack the index.
const uniqueSQL = `
select array_agg(attname::text order by place),
	array_agg(format('operator(%s.%s)', oprnamespace::regnamespace, oprname) order by place), not indimmediate,
	coalesce((select conname::text from pg_catalog.pg_constraint
		where indisexclusion and conindid = indexrelid and conrelid = indrelid and contype <> 'f'), ''),
	array_agg(case when k.collated <> attcollation and alike then ' collate ' || k.collated::regcollation else '' end order by place),
	bool_or(k.collated <> attcollation and alike is not true
		or row_security_active(indrelid) and not (select proleakproof from pg_catalog.pg_proc p where p.oid = oprcode))
		or (select relhassubclass and relkind = 'r' from pg_catalog.pg_class where oid = indrelid)
from pg_catalog.pg_index
cross join unnest(indkey::int2[], indclass::oid[], indcollation::oid[]) with ordinality k (attnum, class, collated, place)
join pg_catalog.pg_attribute a on attrelid = indrelid and a.attnum = k.attnum
cross join lateral (select bool_and(collisdeterministic) alike from pg_catalog.pg_collation where oid in (k.collated, attcollation)) collations
join pg_catalog.pg_opclass c on c.oid = class
join pg_catalog.pg_amop on amopfamily = opcfamily and amoplefttype = opcintype and amoprighttype = opcintype
join pg_catalog.pg_operator o on o.oid = amopopr and case when indisexclusion then oprname = '=' else amopstrategy = 3 end
where indrelid = to_regclass($1) and indisunique and indisvalid and indpred is null and indexprs is null
group by indexrelid, indrelid, indimmediate, indisexclusion
order by indimmediate desc, indexrelid`

func readUniqueIndexes(ctx context.Context, tx pgx.Tx, table *shape.Table) (err error) {
	rows, _ := tx.Query(ctx, uniqueSQL, table.Name.String()) // CollectRows returns its error
	if table.Unique, err = pgx.CollectRows(rows, pgx.RowToStructByPos[shape.UniqueIndex]); err != nil {
		return fmt.Errorf("read the indexes of table %s: %w", table.Name, err)
	}
	return nil
}
