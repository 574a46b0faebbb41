package pgtext

import (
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
	familyUUID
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
	// fitsUnsigned is set for numeric(20), which is what MySQL's BIGINT UNSIGNED is copied as.
	fitsUnsigned bool
	// maxBytes is set for a type that would cut longer text without a word.
	maxBytes int
	// element is what an array, a range or a multirange is made of.
	element   *Type
	delimiter byte        // of an array
	fields    []attribute // of a composite
	currency  currency    // of money
}

const bitOID = 1560

// builtinTypes go by their OIDs, which are the same in every database.
var builtinTypes = map[uint32]Type{
	21:     {family: familyInteger, bits: 16},                            // int2
	23:     {family: familyInteger, bits: 32},                            // int4
	20:     {family: familyInteger, bits: 64},                            // int8
	1700:   {family: familyNumeric},                                      // numeric
	700:    {family: familyFloat},                                        // float4
	701:    {family: familyFloat},                                        // float8
	16:     {family: familyBool},                                         // bool
	114:    {family: familyJSON, hasEmpty: true},                         // json
	3802:   {family: familyJSON, hasEmpty: true},                         // jsonb
	17:     {family: familyBytea, hasEmpty: true},                        // bytea
	2950:   {family: familyUUID},                                         // uuid
	19:     {family: familyText, hasEmpty: true, maxBytes: spec.MaxName}, // name
	18:     {family: familyText, hasEmpty: true, maxBytes: 1},            // "char"
	1082:   {family: familyDate},                                         // date
	1114:   {family: familyTimestamp},                                    // timestamp
	1184:   {family: familyTimestampTZ},                                  // timestamptz
	1083:   {family: familyTime},                                         // time
	1266:   {family: familyTimeTZ},                                       // timetz
	1186:   {family: familyInterval},                                     // interval
	bitOID: {family: familyBits},                                         // bit
	1562:   {family: familyBits, hasEmpty: true},                         // varbit
	600:    {family: familyPoint},                                        // point
	718:    {family: familyCircle},                                       // circle
	628:    {family: familyLine},                                         // line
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

func (t *Type) temporal() bool { return t.family >= familyDate }

func (t *Type) numeric() bool {
	return t.family == familyInteger || t.family == familyNumeric || t.family == familyFloat || t.family == familyMoney
}

// IsInteger reports whether the type is smallint, integer or bigint.
func (t *Type) IsInteger() bool { return t.family == familyInteger }

// IsBool reports whether the type is boolean.
func (t *Type) IsBool() bool { return t.family == familyBool }

// IsJSON reports whether the type is json or jsonb.
func (t *Type) IsJSON() bool { return t.family == familyJSON }

// IsText reports whether the type is text, varchar or the like.
func (t *Type) IsText() bool { return t.family == familyText }

// TakesFields reports whether the type holds an object with whichever fields it has.
func (t *Type) TakesFields() bool {
	return t.family == familyJSON || t.family == familyComposite || t.family == familyHstore
}

// IsArray reports whether the type is an array.
func (t *Type) IsArray() bool { return t.family == familyArray }

// IsTimestamp reports whether the type is a timestamp, with or without a time zone.
func (t *Type) IsTimestamp() bool {
	return t.family == familyTimestamp || t.family == familyTimestampTZ
}

// HasZone reports whether the type is a timestamp with a time zone.
func (t *Type) HasZone() bool { return t.family == familyTimestampTZ }

// HasDate reports whether the type is a date or a timestamp.
func (t *Type) HasDate() bool { return t.family == familyDate || t.IsTimestamp() }
