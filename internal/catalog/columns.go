package catalog

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgtext"
	"github.com/lockstep-sink/lockstep/internal/shape"
)

const columnsSQL = `
select attname::text, format_type(atttypid, atttypmod), atttypid, atttypmod, attgenerated <> '',
	exists (select from pg_catalog.pg_constraint where conrelid = attrelid and contype = 'p' and attnum = any (conkey)),
	coalesce('(' || case
		when attgenerated <> '' then null
		when attidentity <> '' then format('nextval(%L)', pg_get_serial_sequence(
			coalesce(pg_partition_root(attrelid), attrelid::regclass)::text, attname))
		else coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(typdefaultbin, 0), quote_literal(typdefault))
	end || ')::' || format_type(atttypid, -1), ''),
	current_setting('server_version_num')::int >= 160000,
	attnotnull, attidentity = 'a', base.oid <> atttypid, format_type(base.oid, base.modifier),
	case when attcollation <> 0 then ' collate ' || attcollation::regcollation else '' end,
	case
		when base.oid in ('int2'::regtype, 'int4'::regtype, 'int8'::regtype) then 'integer'
		when base.oid = 'uuid'::regtype then 'uuid'
		when base.oid in ('text'::regtype, 'varchar'::regtype)
			and (select collisdeterministic from pg_catalog.pg_collation where oid = attcollation) then 'text'
		else '' end,
	t.typcategory in ('N', 'D', 'T', 'S', 'E') or base.oid in ('uuid'::regtype, 'bytea'::regtype, 'pg_lsn'::regtype)
from pg_catalog.pg_attribute
join pg_catalog.pg_type t on t.oid = atttypid
cross join lateral (
	with recursive chain(oid, modifier, depth) as (
		select atttypid, atttypmod, 0
		union all
		select typbasetype, typtypmod, depth + 1 from pg_catalog.pg_type join chain using (oid) where typbasetype <> 0
	)
	select oid, modifier from chain order by depth desc limit 1
) base
left join pg_catalog.pg_attrdef on adrelid = attrelid and adnum = attnum
where attrelid = to_regclass($1) and attnum > 0 and not attisdropped
order by attnum`

// ReadColumns fills in the columns of the relation that table names.
func ReadColumns(ctx context.Context, tx pgx.Tx, table *shape.Table) error {
	name := table.Name
	var refs []pgtext.TypeRef
	var column shape.Column
	var ref pgtext.TypeRef
	rows, _ := tx.Query(ctx, columnsSQL, name.String()) // ForEachRow returns its error
	scans := []any{
		&column.Name, &column.TypeName, &ref.OID, &ref.Modifier, &column.Generated,
		&column.PrimaryKey, &column.Default, &table.MarksDefaults,
		&column.NotNull, &column.AlwaysIdentity, &column.Domain, &column.BaseType, &column.Collation, &column.Equality, &column.Ordered,
	}
	if _, err := pgx.ForEachRow(rows, scans, func() error {
		column.TypeOID = ref.OID
		table.Columns, refs = append(table.Columns, column), append(refs, ref)
		return nil
	}); err != nil {
		return fmt.Errorf("read the columns of table %s: %w", name, err)
	}
	types, err := loadTypes(ctx, tx, refs)
	if err != nil {
		return fmt.Errorf("read the types of table %s: %w", name, err)
	}
	for i, t := range types {
		table.Columns[i].Type = t
	}
	return nil
}
