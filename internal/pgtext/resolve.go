package pgtext

// TypeRef is a type with its modifier, such as a numeric's scale, or -1.
type TypeRef struct {
	OID      uint32
	Modifier int32
}

// CatalogType is what PostgreSQL's catalog says of one type.
type CatalogType struct {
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
	Money string // MoneySample as the server prints it
}

// Catalog holds some types by their OIDs, and all the types that those are made of.
type Catalog map[uint32]CatalogType

// Resolve returns the rules by which values are converted to the type.
func (c Catalog) Resolve(ref TypeRef) *Type {
	row := c[ref.OID]
	t, builtin := builtinTypes[ref.OID]
	switch {
	case builtin:
		switch {
		case t.family == familyNumeric && ref.Modifier >= 4:
			// The scale is the low 11 bits, signed, of the modifier less 4.
			t.scaled, t.places = true, int((ref.Modifier-4)<<21>>21)
			t.whole, t.fitsUnsigned = t.places <= 0, t.places == 0 && (ref.Modifier-4)>>16 == 20
		case t.temporal() && t.family != familyInterval && ref.Modifier >= 0:
			t.scaled, t.places = true, int(ref.Modifier)
		case ref.OID == bitOID:
			t.bits = int(ref.Modifier)
		}
	case row.Base != 0:
		return c.Resolve(TypeRef{row.Base, row.Modifier})
	case row.Money != "":
		t = Type{family: familyMoney, currency: currencyOf(row.Money)}
	case row.Kind == "c":
		t.family = familyComposite
		for _, a := range row.Attributes {
			t.fields = append(t.fields, newAttribute(a.Name, c.Resolve(TypeRef{a.OID, a.Modifier})))
		}
	case row.Kind == "r":
		t = Type{family: familyRange, element: c.Resolve(TypeRef{row.Element, -1})}
	case row.Kind == "m":
		t = Type{family: familyMultirange, element: c.Resolve(TypeRef{row.Element, -1})}
	case row.Element != 0:
		t = Type{family: familyArray, element: c.Resolve(TypeRef{row.Element, ref.Modifier}), delimiter: row.Delimiter[0]}
	case row.Category == "S":
		t = Type{family: familyText, hasEmpty: true}
	case row.Category == "E":
		t = Type{hasEmpty: row.EmptyLabel}
	default:
		t = namedTypes[row.Name]
	}
	return &t
}
