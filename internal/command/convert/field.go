package convert

import (
	"slices"
	"strings"
)

// field is how a column is filled: from a source, or else with a constant, and perhaps through an expression.
type field struct {
	from, constant string
	// others are the sources to try where from is absent.
	others []string
	// byName is the column that a route would fill with the source, if it had no entry for it.
	byName       string
	unit, layout string
	// typeName is the type that a transform has given the field.
	typeName string

	// sql is an expression in which hole stands for the source, read as inputType, or else as the column's type.
	sql, inputType string
	// masked says that MaskField has hidden the source.
	masked bool
}

// The holes of an expression stand for its field's input, for the same as jsonb, and for the headers. No SQL has a NUL.
const (
	hole        = "\x00field\x00"
	jsonHole    = "\x00json\x00"
	headersHole = "\x00headers\x00"
)

// maxSQL bounds an expression, which each further transform of its field may triple.
const maxSQL = 8 << 10

func (f field) sources() []string { return slices.Concat([]string{f.from}, f.others) }

// changed reports whether a transform has given the field another value or type.
func (f field) changed() bool { return f.sql+f.typeName != "" }

func (f field) isTime() bool {
	return slices.Contains([]string{"timestamp", "date", "time"}, f.typeName)
}

// operand returns the field as an expression for a further one to build on. A source
// that no transform has changed is read as inputType.
func (f *field) operand(inputType string) string {
	switch {
	case f.sql != "":
		return "(" + f.sql + ")"
	case f.typeName == "timestamp":
		f.inputType = "timestamptz"
	case f.typeName != "":
		f.inputType = f.typeName
	default:
		f.inputType = inputType
	}
	return hole
}

// keepsKind reports whether the field can be read as jsonb, which tells a string from a number.
// In Debezium's events a string would be taken for JSON text.
func (t transform) keepsKind(f *field) bool {
	return !t.record.unwrapped && t.dialect != debezium && strings.HasPrefix(f.from, "value.")
}

// quoteText is text as a constant of SQL, whatever standard_conforming_strings says.
func quoteText(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// edit changes one field of a part, or the whole if name is empty. A field that
// the part lacks is passed over, as Connect does under a schema.
func (t transform) edit(p *part, name string, change func(*field)) {
	f, ok := p.find(name)
	if name == "" {
		if f, ok = p.whole, true; len(p.fields) > 0 || p.rest == "" && !p.flat {
			t.fail("takes the whole key or value for a single value, and it has fields; it was left out")
			return
		}
	}
	if !ok {
		return
	}
	if len(f.sql) > maxSQL {
		t.fail("follows too many other transforms of its field, which is now always NULL")
		f.sql, f.inputType, f.typeName = "nullif("+hole+", "+hole+")", "text", "text"
	} else {
		change(&f)
	}
	if name == "" {
		p.whole, p.flat = f, true
	} else {
		p.fields[name] = f
	}
}
