package catalog

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// namesSQL is the names of a relation's columns, given the relation and an array of their numbers.
const namesSQL = `array(select coalesce(attname::text, '') from unnest(%[2]s) with ordinality k (number, place)
	left join pg_catalog.pg_attribute on attrelid = %[1]s and attnum = number order by place)`

// A foreign key to a partitioned table has a row for each partition too, hence distinct.
var foreignKeysSQL = `select distinct parent, ` + fmt.Sprintf(namesSQL, "conrelid", "conkey") + `, ` + fmt.Sprintf(namesSQL, "confrelid", "confkey") + `
	from (` + linksSQL + `) links where conrelid = to_regclass($1) order by 1, 2, 3`

// ReadTies returns the table's. They change only with its [Version].
func ReadTies(ctx context.Context, tx pgx.Tx, name spec.Name) (t shape.Ties, err error) {
	err = tx.QueryRow(ctx, `select coalesce(pg_partition_root(to_regclass($1)), to_regclass($1))::oid,
		exists (select from pg_catalog.pg_constraint where conrelid = to_regclass($1) and contype = 'c')
			or exists (select from pg_catalog.pg_class where oid = to_regclass($1) and relispartition)
			or exists (select from pg_catalog.pg_index where indrelid = to_regclass($1) and (indexprs is not null or indpred is not null))`,
		name.String()).Scan(&t.OID, &t.Checked)
	if err == nil {
		rows, _ := tx.Query(ctx, foreignKeysSQL, name.String()) // CollectRows returns its error
		t.ForeignKeys, err = pgx.CollectRows(rows, pgx.RowToStructByPos[shape.ForeignKey])
	}
	if err == nil {
		rows, _ := tx.Query(ctx, indexesSQL, name.String())
		t.Indexes, err = pgx.CollectRows(rows, pgx.RowToStructByPos[shape.Index])
	}
	if err != nil {
		return t, fmt.Errorf("read the foreign keys and indexes of table %s: %w", name, err)
	}
	return t, nil
}
