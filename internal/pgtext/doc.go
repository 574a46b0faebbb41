// Package pgtext turns a decoded value into the text that a PostgreSQL type takes.
// It is pure: what it knows of a database's types is handed to it as a [Catalog].
//
// A value is stored as its producer meant it, or refused with an error that says what
// to set. So a [Converter] reads numbers, times and containers itself wherever PostgreSQL
// would guess, round, or go by the session's settings, and leaves the rest to PostgreSQL.
//
// A new column type gets, in types.go, a family before familyDate and an entry in
// builtinTypes or namedTypes. [Converter.Append] gets a case that leads to a file of its
// own: in its second switch if the type takes only scalars. Arrays of it in PostgreSQL's
// own text, such as {a,b}, are refused until takesLiteral says that they need no check.
// Its test cases are lines in testdata/values.txt.
//
// How each envelope's producer spells values is in producer.go, and the units of Debezium's
// counts are in units.go. Their cases are in testdata/sources.txt.
package pgtext
