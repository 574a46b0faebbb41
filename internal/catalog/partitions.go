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
