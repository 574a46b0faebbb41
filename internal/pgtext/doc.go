// Package pgtext turns a decoded value into the text that a PostgreSQL type takes.
// It is pure: what it knows of a database's types is handed to it as a [Catalog].
//
// A value is stored as its producer meant it, or refused with an error that says what
// to set. So a [Converter] reads numbers, times and containers itself wherever PostgreSQL
// would guess, round, or go by the session's settings, and leaves the rest to PostgreSQL.
//
// A new column type gets a family in types.go, a case in [Converter.Append] that leads
// to a file of its own, and lines in testdata/values.txt.
package pgtext
