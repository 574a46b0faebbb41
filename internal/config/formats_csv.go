package config

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// readCSV reads a route's key csv. spelt says that its formats are as the user meant them.
func readCSV(v value, r *spec.Route, spelt bool) spec.CSVLayout {
	s := v.section()
	columns := s.get("columns")
	var names []string
	for _, item := range columns.items() {
		name := item.required().name()
		refuse(item, strings.Contains(name, "\x00"), "holds a NUL character")
		refuse(item, name != "" && slices.Contains(names, name), "is given twice")
		refuse(item, !columns.is(yaml.SequenceNode) && strings.ContainsAny(name, spec.UsualDelimiters), "must be a list, such as [id, name]")
		names = append(names, name)
	}
	switch {
	case !spelt, s.broken:
	case r.Format == spec.CSV:
		refuse(columns, len(names) == 0, "is required under format: csv, to name a line's fields in their order, as in csv: {columns: [id, name]}")
	case r.KeyFormat == spec.CSV:
		refuse(columns, len(names) > 0, "names a value's fields, and needs format: csv; those of a key are key[0], key[1] and so on")
	default:
		refuse(v, v.isSet(), "needs format: csv")
	}
	return spec.NewCSVLayout(readDelimiter(s.get("delimiter")), names...)
}

func readDelimiter(v value) rune {
	text, ok := v.text()
	delimiter, size := utf8.DecodeRuneInString(text)
	switch {
	case !ok:
		return 0
	case text == `\t`, strings.EqualFold(text, "tab"): // YAML reads the escape only in double quotes
		return '\t'
	case size != len(text), delimiter == utf8.RuneError, strings.ContainsRune("\"\r\n\x00", delimiter), unicode.IsLetter(delimiter), unicode.IsDigit(delimiter):
		v.fail(`must be one character in quotes, such as ";" or "\t", and not a letter, a digit, a quote or a line break`)
		return 0
	}
	return delimiter
}
