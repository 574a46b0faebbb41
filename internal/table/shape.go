package table

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Shape is what the catalog says of a table. It never changes once it is made.
type Shape struct {
	Name    spec.Name
	Columns []Column
	// Partitioned is set for a table whose rows are in its partitions.
	Partitioned bool
	// marksDefaults says that the server's COPY has the DEFAULT option.
	marksDefaults bool
	Traits
	unique []uniqueIndex
	reach  reach
	// partitionTimes holds the date and timestamp columns by which the table, or a
	// partition of it, is partitioned. The key is that relation's bare name.
	partitionTimes map[string][]string
}

// Column is one column of a table.
type Column struct {
	Name string
	// TypeName is the type as it is declared, such as numeric(10,2).
	TypeName string
	Type     *Type
	// Generated is set for a column that cannot be written.
	Generated  bool
	PrimaryKey bool
	// Default is the SQL for the value that an absent cell takes, be it the
	// column's, its domain's or its identity. It is empty if that is NULL.
	Default string

	notNull, alwaysIdentity, domain bool
	// baseType is TypeName without its domains, and collation a COLLATE clause
	// or empty.
	baseType, collation string
	typeOID             uint32
	// equality names the rule by which text shows that two values are equal, if
	// there is one. ordered says that the type can serve as a version.
	equality string
	ordered  bool
}

// String names the column and its type for an error message.
func (c *Column) String() string { return fmt.Sprintf("column %q (%s)", c.Name, c.TypeName) }

// UnfitError says why a table cannot be written to, and how to mend it.
type UnfitError struct{ reason string }

func (e *UnfitError) Error() string { return e.reason }

func unfit(format string, args ...any) error { return &UnfitError{fmt.Sprintf(format, args...)} }

// relationsSQL selects the table with the given name and its partitions at all
// levels. Unlike pg_partition_tree, it locks none of them.
const relationsSQL = treeSQL + `
select oid::regclass::text, relkind::text, relpersistence::text,
	relnamespace::regnamespace::text = 'lockstep'
		and relname in ('offsets', 'dead_letters', 'gaps', 'patterns', 'feeds', 'table_names', 'goose_db_version')
from tree join pg_catalog.pg_class using (oid)
where oid = to_regclass(%[1]s) or relispartition and (relkind = 'f' or relpersistence <> 'p')`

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

// Describe reads a table's shape, which stays true for as long as tx holds
// [Lock]. It returns an [UnfitError] for a table that is missing, or whose rows
// would not commit and survive together with the offsets.
func Describe(ctx context.Context, tx pgx.Tx, name spec.Name) (*Shape, error) {
	shape := &Shape{Name: name}
	if err := shape.checkRelations(ctx, tx); err != nil {
		return nil, err
	}
	for _, read := range []func(context.Context, pgx.Tx) error{shape.readColumns, shape.readTraits, shape.readUniqueIndexes, shape.readReach, shape.readPartitionTimes} {
		if err := read(ctx, tx); err != nil {
			return nil, err
		}
	}
	return shape, nil
}

func (s *Shape) readColumns(ctx context.Context, tx pgx.Tx) error {
	name := s.Name
	var refs []typeRef
	var column Column
	var ref typeRef
	rows, _ := tx.Query(ctx, columnsSQL, name.String()) // ForEachRow returns its error
	scans := []any{
		&column.Name, &column.TypeName, &ref.oid, &ref.modifier, &column.Generated,
		&column.PrimaryKey, &column.Default, &s.marksDefaults,
		&column.notNull, &column.alwaysIdentity, &column.domain, &column.baseType, &column.collation, &column.equality, &column.ordered,
	}
	if _, err := pgx.ForEachRow(rows, scans, func() error {
		column.typeOID = ref.oid
		s.Columns, refs = append(s.Columns, column), append(refs, ref)
		return nil
	}); err != nil {
		return fmt.Errorf("read the columns of table %s: %w", name, err)
	}
	types, err := loadTypes(ctx, tx, refs)
	if err != nil {
		return fmt.Errorf("read the types of table %s: %w", name, err)
	}
	for i, t := range types {
		s.Columns[i].Type = t
	}
	return nil
}

func (s *Shape) checkRelations(ctx context.Context, tx pgx.Tx) error {
	name := s.Name
	type relation struct {
		Name, Kind, Persistence string
		Ours                    bool
	}
	rows, _ := tx.Query(ctx, fmt.Sprintf(relationsSQL, "$1"), name.String()) // CollectRows returns its error
	relations, err := pgx.CollectRows(rows, pgx.RowToStructByPos[relation])
	if err != nil {
		return fmt.Errorf("look up table %s: %w", name, err)
	}
	if len(relations) == 0 {
		return unfit("table %s does not exist: create it, or set table to one that does", name)
	}
	for _, r := range relations {
		switch {
		case r.Ours: // a role named lockstep has that schema first in its search_path
			return unfit("table %s is the sink's own, in the schema lockstep: write yours with its schema, as in public.%s", name, name.Bare())
		case r.Kind == "f":
			return unfit("table %s: %s is a foreign table, whose rows do not commit with the offsets: use a local table", name, r.Name)
		case r.Kind != "r" && r.Kind != "p":
			return unfit("%s is a view or another relation that is not a table: set table to a table", name)
		case r.Persistence != "p":
			return unfit("table %s: %s is unlogged, so a crash would empty it and keep the offsets: run ALTER TABLE %[2]s SET LOGGED", name, r.Name)
		case r.Kind == "p":
			s.Partitioned = true
		}
	}
	return nil
}
