package pgerr

import (
	"cmp"
	"regexp"
)

var (
	sqlState = regexp.MustCompile(`\(SQLSTATE ([0-9A-Z]{5})\)`)
	// The sink puts the column first, unless PostgreSQL's message has it.
	leadingColumn = regexp.MustCompile(`^column "[^"]{1,63}": `)
	nullColumn    = regexp.MustCompile(`ERROR: null value in (column "[^"]{1,63}") of relation "[^"]{1,63}" violates not-null constraint \(SQLSTATE 23502\)`)
	constraint    = regexp.MustCompile(` constraint ("[^"]{1,63}")(?: on table "[^"]{1,63}")? \(SQLSTATE 23`)
)

var refusalTexts = map[string]string{
	"22001": "a value is too long",
	"22003": "a number is out of range",
	"22007": "a date or time is malformed",
	"22008": "a date or time is out of range",
	"22P02": "a value is not of the column's type",
	"23502": "a value is null, and must not be",
	"23503": "the row violates the foreign key",
	"23505": "the row violates the unique constraint",
	"23514": "the row violates the check constraint",
	"23P01": "the row violates the exclusion constraint",
	"42501": "a row policy refuses the row",
	"P0001": "a trigger or function raises an exception",
}

// WithoutValues returns a dead letter's error without the record's values.
//
// The sink's own errors name fields and quote no values. PostgreSQL's do, in any
// language, and a trigger may say anything. So such an error is not cleaned but
// written anew, from its code and the names of its column and constraint. One that
// was cut may have lost its code, and is taken for PostgreSQL's.
func WithoutValues(text string, cut bool) string {
	codes := sqlState.FindAllStringSubmatch(text, 2)
	if len(codes) == 0 && !cut {
		return text
	}
	column := leadingColumn.FindString(text)
	if len(codes) != 1 || cut { // a value may look like a code
		return column + "the error is not shown, since it may quote the record"
	}
	code := codes[0][1]
	says := cmp.Or(refusalTexts[code], "PostgreSQL refuses the record")
	if match := nullColumn.FindStringSubmatch(text); match != nil {
		column = match[1] + ": "
	} else if match := constraint.FindStringSubmatch(text); match != nil {
		says += " " + match[1]
	}
	return column + says + " (SQLSTATE " + code + ")"
}
