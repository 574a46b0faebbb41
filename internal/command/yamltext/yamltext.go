// Package yamltext writes the configs that sink convert and sink init print.
//
// A YAML library will not do. It leaves bare some characters that a command's
// output must escape, and escaping them afterwards would change the value.
package yamltext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Map is a YAML map that keeps its order.
type Map []Entry

// Entry is a key with its value.
type Entry struct {
	key   string
	value Node
}

// Node is a value: a [Map] or one of the types below.
type Node interface {
	// spell returns what follows a key's colon, up to the end of its last line.
	spell(bare Bare, indent string) string
}

type (
	// Scalar is text, in which ${ begins a reference. See [Literal].
	Scalar string
	// Verbatim is YAML that fits on a line.
	Verbatim string
	// List is written on one line, in brackets. Each item is read like a [Scalar].
	List []string
	// Inline is a map that is written on one line, in braces. Its values are
	// scalars that have been through [Literal].
	Inline Map
	// Sequence is a list of maps.
	Sequence []Map
)

// Bare reports whether a text may stand without quotes.
type Bare func(text string) bool

var (
	word      = regexp.MustCompile(`^\w([\w./:-]*\w)?$`)
	name      = regexp.MustCompile(`^[A-Za-z_/]([\w./@:-]*\w)?$`)
	keyword   = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off)$`)
	reference = regexp.MustCompile(`^\$\{\w+\}$`)
)

// Words leaves numbers and booleans bare too, as a person would write them.
// Package config reads them as text wherever it wants text.
func Words(text string) bool { return word.MatchString(text) && !strings.EqualFold(text, "null") }

// Names quotes all that YAML could take for anything but text. It is for a config
// with a key such as const, where 1 and '1' differ.
func Names(text string) bool { return name.MatchString(text) && !keyword.MatchString(text) }

// Add appends a key.
func (m *Map) Add(key string, value Node) { *m = append(*m, Entry{key, value}) }

// Set appends a key with a [Scalar], unless text is empty.
func (m *Map) Set(key, text string) {
	if text != "" {
		m.Add(key, Scalar(text))
	}
}

// Nest appends a key with a map, unless that is empty.
func (m *Map) Nest(key string, inner Map) {
	if len(inner) > 0 {
		m.Add(key, inner)
	}
}

// Key returns the entry's key.
func (e Entry) Key() string { return e.key }

// Value returns the entry's value.
func (e Entry) Value() Node { return e.value }

// Text returns the map as a YAML document.
func (m Map) Text(bare Bare) string { return m.lines(bare, "") }

func (m Map) lines(bare Bare, indent string) string {
	var out strings.Builder
	for _, e := range m {
		out.WriteString(indent + bare.quote(e.key) + ":" + e.value.spell(bare, indent+"  "))
	}
	return out.String()
}

func (m Map) spell(bare Bare, indent string) string { return "\n" + m.lines(bare, indent) }
func (v Verbatim) spell(Bare, string) string        { return " " + string(v) + "\n" }

func (s Scalar) spell(bare Bare, _ string) string {
	if reference.MatchString(string(s)) { // its braces need quotes only inside [] and {}
		return " " + string(s) + "\n"
	}
	return " " + bare.quote(string(s)) + "\n"
}

func (l List) spell(bare Bare, _ string) string {
	var items []string
	for _, item := range l {
		items = append(items, bare.quote(item))
	}
	return " [" + strings.Join(items, ", ") + "]\n"
}

func (m Inline) spell(bare Bare, _ string) string {
	return " {" + strings.ReplaceAll(strings.TrimSuffix(Map(m).Text(bare), "\n"), "\n", ", ") + "}\n"
}

func (s Sequence) spell(bare Bare, indent string) string {
	text := "\n"
	for _, item := range s {
		text += indent + "- " + strings.TrimLeft(item.lines(bare, indent+"  "), " ")
	}
	return text
}

func (bare Bare) quote(text string) string {
	switch {
	case bare(text):
		return text
	case OneLine(text) == text:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text) // YAML has all of Go's escapes
}

// Literal escapes text, so that package config takes nothing in it for a reference.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// Literals is [Literal] for each item of a list.
func Literals(items []string) (list List) {
	for _, item := range items {
		list = append(list, Literal(item))
	}
	return list
}

// OneLine spells out what is not printable, so that text cannot leave a comment.
func OneLine(text string) string {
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
