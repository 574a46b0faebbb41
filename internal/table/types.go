package table

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockstep-sink/lockstep/internal/spec"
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
	familyComposite
	familyRange
	familyMultirange
	familyBits
	familyMoney
	familyPoint
	familyCircle
	familyLine
	familyHstore
	familyVector
	familySparseVector
	familyGeometry
	familyGeography
	familyDate
	familyTimestamp
	familyTimestampTZ
	familyTime
	familyTimeTZ
	familyInterval
)

// Type is what decides how a value becomes a column's text. A domain has the
// Type of its base.
type Type struct {
	family family
	// hasEmpty says that the empty string is a value of the type.
	hasEmpty bool
	// bits is the width of an integer, or of a bit string that has a fixed one.
	bits int
	// scaled says that a numeric or a time declares its decimal places.
	scaled bool
	places int
	// whole is set for a numeric that holds no fraction.
	whole bool
	// maxBytes is set for a type that would cut longer text without a word.
	maxBytes int
	// element is what an array, a range or a multirange is made of.
	element   *Type
	delimiter byte        // of an array
	fields    []attribute // of a composite
	currency  currency    // of money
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
	pgtype.NameOID:        {family: familyText, hasEmpty: true, maxBytes: spec.MaxName},
	pgtype.QCharOID:       {family: familyText, hasEmpty: true, maxBytes: 1},
	pgtype.DateOID:        {family: familyDate},
	pgtype.TimestampOID:   {family: familyTimestamp},
	pgtype.TimestamptzOID: {family: familyTimestampTZ},
	pgtype.TimeOID:        {family: familyTime},
	pgtype.TimetzOID:      {family: familyTimeTZ},
	pgtype.IntervalOID:    {family: familyInterval},
	pgtype.BitOID:         {family: familyBits},
	pgtype.VarbitOID:      {family: familyBits, hasEmpty: true},
	pgtype.PointOID:       {family: familyPoint},
	pgtype.CircleOID:      {family: familyCircle},
	pgtype.LineOID:        {family: familyLine},
}

// namedTypes go by name, since the types of extensions have no fixed OID.
var namedTypes = map[string]Type{
	"tsvector":  {hasEmpty: true},
	"tsquery":   {hasEmpty: true},
	"xml":       {hasEmpty: true},
	"hstore":    {family: familyHstore, hasEmpty: true},
	"vector":    {family: familyVector},
	"halfvec":   {family: familyVector},
	"sparsevec": {family: familySparseVector},
	"geometry":  {family: familyGeometry},
	"geography": {family: familyGeography},
	"ltree":     {hasEmpty: true},
}

// typeRef is a type with its modifier, such as a numeric's scale, or -1.
type typeRef struct {
	oid      uint32
	modifier int32
}

// catalogType is a row of typesSQL.
type catalogType struct {
	OID                             uint32
	Name, Kind, Category, Delimiter string
	Base                            uint32 // of a domain
	Modifier                        int32  // of a domain's base
	Element                         uint32 // of an array, a range or a multirange
	EmptyLabel                      bool
	Attributes                      []struct {
		Name     string
		OID      uint32
		Modifier int32
	}
	Money string // moneySample as the server prints it
}

// partsSQL is an array of the types that the type t is made of.
const partsSQL = `array[t.typbasetype, t.typelem]
	|| array(select atttypid from pg_catalog.pg_attribute where attrelid = t.typrelid and attnum > 0)
	|| array(select rngsubtype from pg_catalog.pg_range where t.oid in (rngtypid, rngmultitypid))`

const typesSQL = `
with recursive used(oid) as (
	select unnest($1::oid[])
	union
	select unnest(` + partsSQL + ` || array(select rngtypid from pg_catalog.pg_range where rngmultitypid = t.oid))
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
	case when oid = 'pg_catalog.money'::regtype then ` + moneySample + `::pg_catalog.money::text else '' end
from pg_catalog.pg_type t where oid = any (array(table used))`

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
		switch {
		case t.family == familyNumeric && ref.modifier >= 4:
			// The scale is the low 11 bits, signed, of the modifier less 4.
			t.scaled, t.places = true, int((ref.modifier-4)<<21>>21)
			t.whole = t.places <= 0
		case t.temporal() && t.family != familyInterval && ref.modifier >= 0:
			t.scaled, t.places = true, int(ref.modifier)
		case ref.oid == pgtype.BitOID:
			t.bits = int(ref.modifier)
		}
	case row.Base != 0:
		return c.resolve(typeRef{row.Base, row.Modifier})
	case row.Money != "":
		t = Type{family: familyMoney, currency: currencyOf(row.Money)}
	case row.Kind == "c":
		t.family = familyComposite
		for _, a := range row.Attributes {
			t.fields = append(t.fields, newAttribute(a.Name, c.resolve(typeRef{a.OID, a.Modifier})))
		}
	case row.Kind == "r":
		t = Type{family: familyRange, element: c.resolve(typeRef{row.Element, -1})}
	case row.Kind == "m":
		t = Type{family: familyMultirange, element: c.resolve(typeRef{row.Element, -1})}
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
