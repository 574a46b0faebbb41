package catalog

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/pgtext"
	"github.com/lockstep-sink/lockstep/internal/shape"
)

// componentsSQL is an array of the types that the type t is made of.
const componentsSQL = `array[t.typbasetype, t.typelem]
	|| array(select atttypid from pg_catalog.pg_attribute where attrelid = t.typrelid and attnum > 0)
	|| array(select rngsubtype from pg_catalog.pg_range where t.oid in (rngtypid, rngmultitypid))`

const typesSQL = `
with recursive used(oid) as (
	select unnest($1::oid[])
	union
	select unnest(` + componentsSQL + ` || array(select rngtypid from pg_catalog.pg_range where rngmultitypid = t.oid))
	from pg_catalog.pg_type t join used using (oid)
)
select oid, typname::text, typtype::text, typcategory::text, typdelim::text, typbasetype, typtypmod,
	case
		when typinput = 'pg_catalog.array_in'::regproc then typelem
		when typtype = 'r' then (select rngsubtype from pg_catalog.pg_range where rngtypid = t.oid)
		when typtype = 'm' then (select rngtypid from pg_catalog.pg_range where rngmultitypid = t.oid)
		else 0::oid end,
	exists (select from pg_catalog.pg_enum where enumtypid = t.oid and enumlabel = ''),
	(select json_agg(json_build_object('name', attname, 'oid', atttypid::int8, 'modifier', atttypmod) order by attnum)
		from pg_catalog.pg_attribute where attrelid = typrelid and attnum > 0 and not attisdropped),
	case when oid = 'pg_catalog.money'::regtype then ` + pgtext.MoneySample + `::pg_catalog.money::text else '' end
from pg_catalog.pg_type t where oid = any (array(table used))`

func loadTypes(ctx context.Context, tx pgx.Tx, refs []pgtext.TypeRef) ([]*pgtext.Type, error) {
	oids := make([]int64, len(refs))
	for i, ref := range refs {
		oids[i] = int64(ref.OID)
	}
	rows, _ := tx.Query(ctx, typesSQL, oids) // CollectRows returns its error
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[pgtext.CatalogType])
	if err != nil {
		return nil, err
	}
	all := make(pgtext.Catalog, len(found))
	for _, t := range found {
		all[t.OID] = t
	}
	types := make([]*pgtext.Type, len(refs))
	for i, ref := range refs {
		if _, ok := all[ref.OID]; !ok {
			return nil, fmt.Errorf("type %d has just been dropped", ref.OID)
		}
		types[i] = all.Resolve(ref)
	}
	return types, nil
}

// CheckType returns an [shape.UnfitError] if the column's type does not exist. The check
// takes one type's name and nothing else, so after it the text is safe in a statement.
func CheckType(ctx context.Context, tx pgx.Tx, column, typeName string) error {
	if _, err := tx.Exec(ctx, "select $1::text::regtype", typeName); err != nil {
		return AsUnfit(fmt.Sprintf("column %q: type", column), err)
	}
	return nil
}

// AsUnfit tells a mistake in the config's SQL from trouble with the server.
func AsUnfit(where string, err error) error {
	if pgerr.WrongSQL(err) {
		return shape.Unfit("%s: %v", where, err)
	}
	return fmt.Errorf("%s: %w", where, err)
}
