package catalog

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/shape"
)

// A column that a partition key uses, also in an expression, depends on its table internally.
const partitionKeysSQL = treeSQL + `
select relname::text, attname::text, partexprs is not null
from tree join pg_catalog.pg_class c using (oid) join pg_catalog.pg_partitioned_table on partrelid = c.oid
join pg_catalog.pg_depend on (classid, objid, refclassid, refobjid, deptype) = (c.tableoid, c.oid, c.tableoid, c.oid, 'i')
join pg_catalog.pg_attribute on attrelid = c.oid and attnum = objsubid`

func readPartitionKeys(ctx context.Context, tx pgx.Tx, table *shape.Table) error {
	if !table.Partitioned {
		return nil
	}
	table.PartitionKeys = map[string]shape.PartitionKey{}
	var relation, name string
	var computed bool
	rows, _ := tx.Query(ctx, fmt.Sprintf(partitionKeysSQL, "$1"), table.Name.String()) // ForEachRow returns its error
	_, err := pgx.ForEachRow(rows, []any{&relation, &name, &computed}, func() error {
		if c := table.Column(name); c != nil && c.Type.HasDate() {
			table.PartitionKeys[relation] = shape.PartitionKey{Times: append(table.PartitionKeys[relation].Times, name), Computed: computed}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("read the partition keys of table %s: %w", table.Name, err)
	}
	return nil
}

// partitionBoundsSQL selects each plain column of a partition key, and for the first of a
// range's key, its partitions' bounds. Given no relation, pg_get_expr locks none.
const partitionBoundsSQL = treeSQL + `
select attname::text, (select count(*) - 1 from tree), coalesce(array_agg(distinct bound[1]) filter (where bound[1] !~ '^M(IN|AX)VALUE$'), '{}')
from tree join pg_catalog.pg_partitioned_table on partrelid = tree.oid
join pg_catalog.pg_attribute on attrelid = partrelid and attnum = any (partattrs::int2[])
left join pg_catalog.pg_inherits on inhparent = partrelid and partstrat = 'r' and attnum = partattrs[0]
left join lateral regexp_matches((select pg_get_expr(relpartbound, 0) from pg_catalog.pg_class where oid = inhrelid),
	$$(?:^FOR VALUES FROM|[)] TO) [(]((?:'[^']*')+|[^',)]+)(?:, (?:(?:'[^']*')+|[^',)]+))*$$, 'g') bound on true
group by attname`

func readPartitionBounds(ctx context.Context, tx pgx.Tx, table *shape.Table) error {
	if !table.Partitioned {
		return nil
	}
	table.PartitionBounds = map[string][]string{}
	var name string
	var bounds []string
	rows, _ := tx.Query(ctx, fmt.Sprintf(partitionBoundsSQL, "$1"), table.Name.String()) // ForEachRow returns its error
	_, err := pgx.ForEachRow(rows, []any{&name, &table.Partitions, &bounds}, func() error {
		table.PartitionBounds[name], bounds = bounds, nil
		return nil
	})
	if err != nil {
		return fmt.Errorf("read the partitions of table %s: %w", table.Name, err)
	}
	return nil
}
