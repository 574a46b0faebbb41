package convert

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The config is spelled here, since a YAML library leaves characters bare that
// the command's output must escape, and the escape would change the value.

// mapping is a YAML map that keeps its order.
type mapping []entry

type entry struct {
	key   string
	value node
}

// node is what follows a key's colon, up to the end of its last line.
type node interface{ spell(indent string) string }

type (
	scalar   string // text, in which ${ begins a reference
	verbatim string // YAML that fits a line
	sequence []mapping
)

// set adds a key, unless text is empty.
func (m *mapping) set(key, text string) {
	if text != "" {
		*m = append(*m, entry{key, scalar(text)})
	}
}

// nest adds a key, unless inner is empty.
func (m *mapping) nest(key string, inner mapping) {
	if len(inner) > 0 {
		*m = append(*m, entry{key, inner})
	}
}

func (m mapping) String() string { return m.lines("") }

func (m mapping) lines(indent string) string {
	var out strings.Builder
	for _, e := range m {
		out.WriteString(indent + quote(e.key) + ":" + e.value.spell(indent+"  "))
	}
	return out.String()
}

func (m mapping) spell(indent string) string { return "\n" + m.lines(indent) }
func (s scalar) spell(string) string         { return " " + quote(string(s)) + "\n" }
func (v verbatim) spell(string) string       { return " " + string(v) + "\n" }

func (s sequence) spell(indent string) string {
	text := "\n"
	for _, item := range s {
		text += indent + "- " + strings.TrimLeft(item.lines(indent+"  "), " ")
	}
	return text
}

func list(items []string) verbatim {
	var quoted []string
	for _, item := range items {
		quoted = append(quoted, quote(literal(item)))
	}
	return verbatim("[" + strings.Join(quoted, ", ") + "]")
}

// literal keeps the loader from expanding text.
func literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

var (
	plain   = regexp.MustCompile(`^([A-Za-z_/]([\w./@:-]*\w)?|\$\{\w+\})$`)
	keyword = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off)$`)
)

func quote(text string) string {
	switch {
	case plain.MatchString(text) && !keyword.MatchString(text):
		return text
	case oneLine(text) == text:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text) // YAML has all of Go's escapes
}

// oneLine spells out what is not printable, so that text cannot leave a comment.
func oneLine(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}
