package catalog

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/shape"
)

// checksSQL selects the CHECK constraints of a table and of its columns' domains, and a
// domain's NOT NULL as one more. It leaves out those that call a function which is not
// immutable and not built in: that may read other tables, or have an effect.
const checksSQL = `
with recursive domains(name, oid) as (
	select attname::text, atttypid from pg_catalog.pg_attribute where attrelid = to_regclass($1) and attnum > 0 and not attisdropped
	union all
	select name, typbasetype from domains join pg_catalog.pg_type using (oid) where typbasetype <> 0
), checks as (
	select oid, pg_get_expr(conbin, conrelid) condition, false of_domain,
		array(select attname::text from pg_catalog.pg_attribute where attrelid = conrelid and attnum = any (conkey)) names, conkey
	from pg_catalog.pg_constraint where conrelid = to_regclass($1) and contype = 'c'
	union all
	select k.oid, pg_get_expr(conbin, 0), true, array[name], '{1}'
	from domains join pg_catalog.pg_constraint k on contypid = domains.oid and contype = 'c'
)
select condition, names, of_domain from checks
where cardinality(names) = cardinality(conkey) and not exists (select from pg_catalog.pg_depend join pg_catalog.pg_proc p on p.oid = refobjid
	where classid = 'pg_catalog.pg_constraint'::regclass and objid = checks.oid and refclassid = p.tableoid and provolatile <> 'i')
union all
select 'value is distinct from null', array[name], true from domains join pg_catalog.pg_type using (oid) where typnotnull`

// ReadChecks returns what the table asks of each row by itself. It is read when it is
// needed, and so is no part of the table's shape or version.
func ReadChecks(ctx context.Context, tx pgx.Tx, table *shape.Table) ([]shape.Check, error) {
	rows, _ := tx.Query(ctx, checksSQL, table.Name.String()) // CollectRows returns its error
	checks, err := pgx.CollectRows(rows, pgx.RowToStructByPos[shape.Check])
	if err != nil {
		return nil, fmt.Errorf("read the constraints of table %s: %w", table.Name, err)
	}
	return checks, nil
}
