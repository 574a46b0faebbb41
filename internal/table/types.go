package table

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// family groups the types that take a value by the same rules. Those of time
// come last, from familyDate on.
type family uint8

const (
	familyOther family = iota // PostgreSQL parses a scalar's text
	familyText
	familyInteger
	familyNumeric
	familyFloat
	familyBool
	familyJSON
	familyBytea
	familyArray
	familyDate
	familyTimestamp
	familyTimestampTZ
	familyTime
	familyTimeTZ
	familyInterval
	familyTimeRange
)

// Type is what decides how a value becomes a column's text. A domain has the
// Type of its base.
type Type struct {
	family family
	// hasEmpty says that the empty string is a value of the type.
	hasEmpty bool
	// bits is the width of an integer.
	bits int
	// whole is set for a numeric that holds no fraction.
	whole bool
	// maxBytes is set for a type that would cut longer text without a word.
	maxBytes int
	// element and delimiter belong to an array, and element to a range.
	element   *Type
	delimiter byte
}

var builtinTypes = map[uint32]Type{
	pgtype.Int2OID:        {family: familyInteger, bits: 16},
	pgtype.Int4OID:        {family: familyInteger, bits: 32},
	pgtype.Int8OID:        {family: familyInteger, bits: 64},
	pgtype.NumericOID:     {family: familyNumeric},
	pgtype.Float4OID:      {family: familyFloat},
	pgtype.Float8OID:      {family: familyFloat},
	pgtype.BoolOID:        {family: familyBool},
	pgtype.JSONOID:        {family: familyJSON, hasEmpty: true},
	pgtype.JSONBOID:       {family: familyJSON, hasEmpty: true},
	pgtype.ByteaOID:       {family: familyBytea, hasEmpty: true},
	pgtype.NameOID:        {family: familyText, hasEmpty: true, maxBytes: maxName},
	pgtype.QCharOID:       {family: familyText, hasEmpty: true, maxBytes: 1},
	pgtype.DateOID:        {family: familyDate},
	pgtype.TimestampOID:   {family: familyTimestamp},
	pgtype.TimestamptzOID: {family: familyTimestampTZ},
	pgtype.TimeOID:        {family: familyTime},
	pgtype.TimetzOID:      {family: familyTimeTZ},
	pgtype.IntervalOID:    {family: familyInterval},
	pgtype.DaterangeOID:   {family: familyTimeRange, element: &Type{family: familyDate}},
	pgtype.TsrangeOID:     {family: familyTimeRange, element: &Type{family: familyTimestamp}},
	pgtype.TstzrangeOID:   {family: familyTimeRange, element: &Type{family: familyTimestampTZ}},
}

// namedTypes go by name, since the types of extensions have no fixed OID.
var namedTypes = map[string]Type{
	"tsvector": {hasEmpty: true},
	"tsquery":  {hasEmpty: true},
	"varbit":   {hasEmpty: true},
	"xml":      {hasEmpty: true},
	"hstore":   {hasEmpty: true},
	"ltree":    {hasEmpty: true},
}

// typeRef is a type with its modifier, such as a numeric's scale, or -1.
type typeRef struct {
	oid      uint32
	modifier int32
}

// catalogType is a row of typesSQL.
type catalogType struct {
	OID                       uint32
	Name, Category, Delimiter string
	Base                      uint32 // of a domain
	Modifier                  int32  // of a domain's base
	Element                   uint32 // of an array
	EmptyLabel                bool
}

const typesSQL = `
with recursive used(oid) as (
	select unnest($1::oid[])
	union
	select unnest(array[typbasetype, typelem]) from pg_catalog.pg_type join used using (oid)
)
select oid, typname::text, typcategory::text, typdelim::text, typbasetype, typtypmod,
	case when typinput = 'pg_catalog.array_in'::regproc then typelem else 0::oid end,
	exists (select from pg_catalog.pg_enum where enumtypid = t.oid and enumlabel = '')
from pg_catalog.pg_type t join used using (oid)`

type catalog map[uint32]catalogType

func loadTypes(ctx context.Context, tx pgx.Tx, refs []typeRef) ([]*Type, error) {
	oids := make([]int64, len(refs))
	for i, ref := range refs {
		oids[i] = int64(ref.oid)
	}
	rows, _ := tx.Query(ctx, typesSQL, oids) // CollectRows returns its error
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[catalogType])
	if err != nil {
		return nil, err
	}
	all := make(catalog, len(found))
	for _, t := range found {
		all[t.OID] = t
	}
	types := make([]*Type, len(refs))
	for i, ref := range refs {
		if _, ok := all[ref.oid]; !ok {
			return nil, fmt.Errorf("type %d has just been dropped", ref.oid)
		}
		types[i] = all.resolve(ref)
	}
	return types, nil
}

func (c catalog) resolve(ref typeRef) *Type {
	row := c[ref.oid]
	t, builtin := builtinTypes[ref.oid]
	switch {
	case builtin:
		// A numeric's scale is the low 11 bits, signed, of the modifier less 4.
		t.whole = t.family == familyNumeric && ref.modifier >= 4 && (ref.modifier-4)<<21 <= 0
	case row.Base != 0:
		return c.resolve(typeRef{row.Base, row.Modifier})
	case row.Element != 0:
		t = Type{family: familyArray, element: c.resolve(typeRef{row.Element, ref.modifier}), delimiter: row.Delimiter[0]}
	case row.Category == "S":
		t = Type{family: familyText, hasEmpty: true}
	case row.Category == "E":
		t = Type{hasEmpty: row.EmptyLabel}
	default:
		t = namedTypes[row.Name]
	}
	return &t
}
