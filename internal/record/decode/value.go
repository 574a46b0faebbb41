// Package decode turns the bytes of a record into values, and finds the value
// that a [spec.Source] names.
//
// A [Value] is the same whatever format it came from, and knows nothing of
// tables. It points into the bytes that it was read from, so decoding copies
// nothing, and a part that no column takes is checked but never converted.
//
// The JSON scanner is the package's own because it must do four things at once:
// keep numbers and nested documents as written, take the NaN and Infinity that
// Python writes, let bad UTF-8 and half surrogate pairs through unrepaired so
// that only a column which takes them refuses them, and be strict about all
// else. FuzzJSON holds it to encoding/json.
package decode

import (
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Kind is the sort of a [Value].
type Kind uint8

// The kinds. The zero Value is Absent.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	// Bytes is a string that came in no text encoding, such as a header,
	// or with a Schema binary data.
	Bytes
	Array
	Object
)

// String names the kind for an error message.
func (k Kind) String() string {
	return [...]string{"nothing", "null", "a boolean", "a number", "a string", "bytes", "an array", "an object"}[k]
}

// Value is a decoded value.
type Value struct {
	Kind Kind
	// Unit is set where the record itself says what a number counts.
	Unit spec.Unit
	// Time is set where the record also says what the count stands for.
	Time TimeKind
	// Plain promises that Text is ASCII with no control character below a
	// space and no backslash, and so needs no check and no escape.
	Plain bool
	// escaped says that Text is a JSON string's inside, with escapes.
	escaped bool
	// inJSON is how a number is spelled inside a container that a [Builder] made.
	inJSON spelling
	// Text is the JSON text of a null, a boolean or a number. Read the other kinds through
	// [Value.Content] or [Value.AppendText]: a container that a [Builder] made has no Text.
	Text []byte
	// Schema is what the record's schema says of the value, null or not. It is
	// nil if there is no schema.
	Schema *Schema
	// members holds the members of a container if they are at hand. If it is
	// nil they are scanned from Text on demand.
	members []Member
}

// Member is a field of an object, or with no name an element of an array.
type Member struct {
	Name  []byte
	Value Value
}

// Cursor walks the members of an object or an array, in order. A name that a
// record repeats comes twice.
type Cursor struct {
	rest []Member
	text *textCursor // nil if the members are at hand
}

// textCursor scans the members of a container from its text.
type textCursor struct {
	scanner
	current Member
}

// Members returns a cursor before v's first member. A scalar has none.
func (v *Value) Members() Cursor {
	if v.members != nil || v.Kind < Array || v.Text == nil {
		return Cursor{rest: v.members}
	}
	return Cursor{text: &textCursor{scanner: scanner{data: v.Text}}}
}

// Next returns the next member, or nil after the last. The member is valid
// until the next call, and the bytes that it points to as long as the record.
func (c *Cursor) Next() (m *Member) {
	if len(c.rest) == 0 {
		return c.scan()
	}
	m, c.rest = &c.rest[0], c.rest[1:]
	return // bare, which leaves the method just small enough to be inlined
}

// Lasting reports whether a member stays valid after the next call, as long as its container.
func (c *Cursor) Lasting() bool { return c.text == nil }

// scan reads text that has been checked before, so the one thing that can fail
// to be a member is the end of an empty container.
func (c *Cursor) scan() *Member {
	t := c.text
	if t == nil || t.pos == len(t.data)-1 {
		return nil
	}
	t.pos++ // the opening bracket or a comma
	m, named := &t.current, t.data[0] == '{'
	if whole := named && t.compact(m); !whole && (named && !t.name(m) || !t.value(&m.Value)) {
		return nil
	}
	t.peek()
	return m
}

// At returns the value at path. It is Null if the path leads through a null,
// and Absent if it leads nowhere. Of two fields with one name, the last counts.
func (v *Value) At(path []spec.Selector) Value {
	at := *v
	for _, selector := range path {
		if at.Kind == Null {
			at.Schema = at.Schema.child(selector)
		} else {
			at = at.child(selector)
		}
	}
	return at
}

func (v *Value) child(selector spec.Selector) (found Value) {
	members := v.Members()
	switch {
	case v.Kind == Object && selector.Index < 0:
		for m := members.Next(); m != nil; m = members.Next() {
			if string(m.Name) == selector.Name {
				found = m.Value
			}
		}
	case v.Kind == Array && selector.Index >= 0:
		for i, m := 0, members.Next(); m != nil; i, m = i+1, members.Next() {
			if i == selector.Index {
				return m.Value
			}
		}
	}
	return found
}
