package spec

import (
	"cmp"
	"strings"
)

// UsualDelimiters are those that a line of unknown layout is searched for.
const UsualDelimiters = ",;\t|"

// CSVLayout is how a line of the format csv is read. Two of them compare with ==.
type CSVLayout struct {
	// Delimiter is 0 for a comma.
	Delimiter rune
	names     string // with a NUL after each
}

// NewCSVLayout returns the layout of fields with these names, which hold no NUL.
func NewCSVLayout(delimiter rune, names ...string) CSVLayout {
	var joined strings.Builder
	for _, name := range names {
		joined.WriteString(name + "\x00")
	}
	return CSVLayout{delimiter, joined.String()}
}

// Comma returns Delimiter, or its default.
func (l CSVLayout) Comma() rune { return cmp.Or(l.Delimiter, ',') }

// Names returns the names of a value's fields, in their order.
func (l CSVLayout) Names() []string {
	names := strings.Split(l.names, "\x00")
	return names[:len(names)-1]
}
