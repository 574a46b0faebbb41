package decode

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// MaxValues is the most values, at all depths, that a [Builder] takes.
const MaxValues = 1 << 21

var (
	errTooMany    = fmt.Errorf("made of more than %d values", MaxValues)
	errUnfinished = errors.New("not a whole value")
)

// Builder makes a [Value] for a format that is not JSON, and reuses its memory
// for the next. Call Reset, add one value, and call Value. A container is Object
// or Array, its members, and End; in an object, Name comes before each member.
//
// Each method takes what the schema says of the value, which may be nil. Slices
// that it is given are kept, not copied. After a bound is passed the methods do
// nothing, so a loop or a recursion over untrusted input must check Err.
//
// In a container's JSON text, bytes are base64, NaN and the infinities are
// strings, and times other than durations are ISO 8601.
type Builder struct {
	text    []byte   // the JSON of the whole
	side    []byte   // names, and the texts that differ from their JSON
	pending []Member // the open containers, each followed by its members so far
	done    []Member // the members of closed containers
	open    []opening
	name    []byte
	err     error
}

// opening is where an open container starts, in pending and in text.
type opening struct{ member, text int }

// Reset ends the life of the last value.
func (b *Builder) Reset() {
	if cap(b.text) > 4<<20 || cap(b.done)+cap(b.pending) > 16*maxKept {
		*b = Builder{} // a rare large record does not keep its memory
	}
	*b = Builder{text: b.text[:0], side: b.side[:0], pending: b.pending[:0], done: b.done[:0], open: b.open[:0]}
}

// Err reports that the value is too large or too deep.
func (b *Builder) Err() error { return b.err }

// Value returns what was built, which is valid until Reset.
func (b *Builder) Value() (Value, error) {
	switch {
	case b.err != nil:
		return Value{}, b.err
	case len(b.pending) != 1 || len(b.open) != 0:
		return Value{}, errUnfinished
	}
	return b.pending[0].Value, nil
}

// Name names the next member of an object.
func (b *Builder) Name(name string) {
	if b.err == nil {
		start := len(b.side)
		b.side = append(b.side, name...)
		b.name = b.side[start:]
	}
}

// NameBytes is [Builder.Name] for bytes.
func (b *Builder) NameBytes(name []byte) { b.name = name }

// next writes what stands before a value, and returns its place, or nil.
func (b *Builder) next(s *Schema, kind Kind) *Value {
	switch {
	case b.err != nil:
	case len(b.text) > 2*MaxSize:
		b.err = errTooLarge
	case len(b.pending)+len(b.done) >= MaxValues:
		b.err = errTooMany
	}
	if b.err != nil {
		return nil
	}
	if len(b.open) > 0 {
		parent := b.open[len(b.open)-1].member
		if len(b.pending) > parent+1 {
			b.text = append(b.text, ',')
		}
		if b.pending[parent].Value.Kind == Object {
			b.text = append(AppendQuoted(b.text, b.name), ':')
		}
	}
	b.pending = append(b.pending, Member{Name: b.name, Value: Value{Kind: kind, Schema: s}})
	b.name = nil
	return &b.pending[len(b.pending)-1].Value
}

// Object opens an object.
func (b *Builder) Object(s *Schema) { b.begin(s, Object, '{') }

// Array opens an array.
func (b *Builder) Array(s *Schema) { b.begin(s, Array, '[') }

func (b *Builder) begin(s *Schema, kind Kind, opener byte) {
	if b.err == nil && len(b.open) >= MaxDepth {
		b.err = errTooDeep
	}
	if b.next(s, kind) != nil {
		b.open = append(b.open, opening{len(b.pending) - 1, len(b.text)})
		b.text = append(b.text, opener)
	}
}

// End closes the innermost open container.
func (b *Builder) End() {
	if b.err != nil {
		return
	}
	at, start := b.open[len(b.open)-1], len(b.done)
	b.text = append(b.text, closerOf(b.text[at.text]))
	b.done = append(b.done, b.pending[at.member+1:]...)
	b.open, b.pending = b.open[:len(b.open)-1], b.pending[:at.member+1]
	v := &b.pending[at.member].Value
	v.Text, v.members = tail(b.text, at.text), tail(b.done, start)
}

// tail leaves no room after the slice, so that an append to it harms nothing.
func tail[T any](s []T, start int) []T { return s[start:len(s):len(s)] }

// Null adds a null.
func (b *Builder) Null(s *Schema) { b.word(s, Null, "null") }

// Bool adds a boolean.
func (b *Builder) Bool(s *Schema, value bool) { b.word(s, Bool, strconv.FormatBool(value)) }

func (b *Builder) word(s *Schema, kind Kind, word string) {
	if v := b.next(s, kind); v != nil {
		start := len(b.text)
		b.text = append(b.text, word...)
		v.Plain, v.Text = true, tail(b.text, start)
	}
}

// Int adds an integer, with the Unit and the Time of s.
func (b *Builder) Int(s *Schema, n int64) {
	var digits [20]byte
	v := b.number(s, strconv.AppendInt(digits[:0], n, 10))
	if v == nil || v.Time == NoTime {
		return
	}
	if at, layout := calendar(n, v.Unit, v.Time); layout != "" {
		start := len(b.text) - len(v.Text)
		b.setAside(v)
		b.text = append(at.AppendFormat(append(b.text[:start], '"'), layout), '"')
	}
}

// Uint adds an unsigned integer.
func (b *Builder) Uint(s *Schema, n uint64) {
	var digits [20]byte
	b.number(s, strconv.AppendUint(digits[:0], n, 10))
}

// Float adds the shortest number that reads back as f, which has 32 or 64 bits.
func (b *Builder) Float(s *Schema, f float64, bits int) {
	var digits [32]byte
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		b.Number(s, []byte("NaN"))
	case math.IsInf(f, 1):
		b.Number(s, []byte("Infinity"))
	case math.IsInf(f, -1):
		b.Number(s, []byte("-Infinity"))
	case size != 0 && size < 1e-6 || size >= 1e21:
		b.number(s, strconv.AppendFloat(digits[:0], f, 'e', -1, bits))
	default:
		b.number(s, strconv.AppendFloat(digits[:0], f, 'f', -1, bits))
	}
}

// Number adds a copy of a number as JSON spells it, or of NaN, Infinity or
// -Infinity, with the Unit and the Time of s.
func (b *Builder) Number(s *Schema, text []byte) {
	if v := b.number(s, text); v != nil && text[len(text)-1] > '9' {
		b.setAside(v)
		b.text = AppendQuoted(b.text[:len(b.text)-len(text)], v.Text)
	}
}

func (b *Builder) number(s *Schema, text []byte) *Value {
	v := b.next(s, Number)
	if v == nil {
		return nil
	}
	start := len(b.text)
	b.text = append(b.text, text...)
	v.Plain, v.Text = true, tail(b.text, start)
	if s != nil {
		v.Unit, v.Time = s.Unit, s.Time
	}
	return v
}

// setAside moves v's text out of the JSON, which may then spell it otherwise.
func (b *Builder) setAside(v *Value) {
	start := len(b.side)
	b.side = append(b.side, v.Text...)
	v.Text = tail(b.side, start)
}

// String adds a string, which need not be UTF-8.
func (b *Builder) String(s *Schema, text []byte) {
	if v := b.next(s, String); v != nil {
		start := len(b.text)
		b.text = AppendQuoted(b.text, text)
		v.Text = b.text[start+1 : len(b.text)-1 : len(b.text)-1]
		v.escaped = len(v.Text) != len(text)
		v.Plain = plainPrefix(text) == len(text)
	}
}

// Bytes adds binary data.
func (b *Builder) Bytes(s *Schema, data []byte) {
	if v := b.next(s, Bytes); v != nil {
		v.Text, b.text = data, appendBase64(b.text, data)
	}
}

func appendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// Add adds a value that was decoded elsewhere, as it is.
func (b *Builder) Add(value Value) {
	v := b.next(nil, value.Kind)
	if v == nil {
		return
	}
	switch *v = value; v.Kind {
	case Absent:
		b.text = append(b.text, "null"...)
	case Bytes:
		b.text = appendBase64(b.text, v.Text)
	case String:
		b.text = AppendQuoted(b.text, v.Content())
	default:
		b.text = append(b.text, v.Text...)
	}
}

// calendar returns no layout for a duration, or for a time that ISO 8601 does
// not spell.
func calendar(n int64, unit spec.Unit, kind TimeKind) (at time.Time, layout string) {
	switch {
	case unit == spec.Nanos:
		at = time.Unix(0, n)
	case unit == spec.Micros:
		at = time.UnixMicro(n)
	case unit == spec.Millis:
		at = time.UnixMilli(n)
	case unit == spec.Seconds && n>>40 == n>>63:
		at = time.Unix(n, 0)
	case unit == spec.Days && n>>31 == n>>63:
		at = time.Unix(n*86400, 0)
	default:
		return at, ""
	}
	if at = at.UTC(); at.Year() < 1 || at.Year() > 9999 || kind == TimeOfDay && (n < 0 || at.Unix() >= 86400) {
		return at, ""
	}
	return at, [...]string{
		Instant: time.RFC3339Nano, LocalTimestamp: "2006-01-02T15:04:05.999999999",
		Date: time.DateOnly, TimeOfDay: "15:04:05.999999999", Duration: "",
	}[kind]
}
