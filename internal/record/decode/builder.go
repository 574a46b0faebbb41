package decode

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

const (
	// MaxValues is the most values, at all depths, that a [Builder] takes.
	MaxValues = 1 << 21
	// maxKeptText is the most bytes of a buffer that stay at hand after a large record.
	maxKeptText = 64 << 10
)

var (
	errTooMany    = fmt.Errorf("made of more than %d values", MaxValues)
	errUnfinished = errors.New("not a whole value")

	nullText, trueText, falseText = []byte("null"), []byte("true"), []byte("false")
)

// Builder makes a [Value] for a format that is not JSON, and reuses its memory
// for the next. Call Reset, add one value, and call Value. A container is Object
// or Array, its members, and End; in an object, Name comes before each member.
//
// Each method takes what the schema says of the value, which may be nil. Slices that it
// is given are kept, unless it says that it copies. After a bound is passed the methods do
// nothing, so a loop or a recursion over untrusted input must check Err.
//
// In a container's JSON text, bytes are base64, NaN and the infinities are
// strings, and times other than durations are ISO 8601.
type Builder struct {
	text    []byte   // of the values whose text is nowhere else
	pending []Member // the open containers, each followed by its members so far
	done    []Member // the members of closed containers, but for the outermost
	open    []int    // where each open container is in pending
	name    []byte
	size    int // the bytes of all names and texts
	err     error
	spare   Value // takes what is added after an error
}

// Reset ends the life of the last value.
func (b *Builder) Reset() {
	b.text, b.pending, b.done, b.open = b.text[:0], b.pending[:0], b.done[:0], b.open[:0]
	b.name, b.size, b.err = nil, 0, nil
}

// Forget is Reset that also lets go of the slices that the builder was given, and of
// memory that only a large record needed.
func (b *Builder) Forget() {
	if cap(b.text) > maxKeptText || cap(b.done)+cap(b.pending) > maxKept {
		*b = Builder{}
	}
	clear(b.pending[:cap(b.pending)])
	clear(b.done[:cap(b.done)])
	b.spare = Value{}
	b.Reset()
}

// Err reports that the value is too large or too deep.
func (b *Builder) Err() error { return b.err }

// Value returns what was built, which is valid until Reset.
func (b *Builder) Value() (Value, error) {
	switch {
	case b.err != nil:
		return Value{}, b.err
	case b.size > 2*MaxSize:
		return Value{}, errTooLarge
	case len(b.pending) != 1 || len(b.open) != 0:
		return Value{}, errUnfinished
	}
	return b.pending[0].Value, nil
}

// Name names the next member of an object.
func (b *Builder) Name(name []byte) { b.name = name }

// add adds a value, and returns it for the caller to say more of it.
func (b *Builder) add(s *Schema, kind Kind, plain bool, text []byte) *Value {
	n := len(b.pending)
	if b.err != nil || b.size > 2*MaxSize || n+len(b.done) >= MaxValues {
		return b.refuse()
	}
	b.size += len(b.name) + len(text)
	if n == cap(b.pending) {
		b.pending = slices.Grow(b.pending, 1)
	}
	b.pending = b.pending[:n+1]
	// Field by field, since a whole Member would be made on the stack and then copied.
	m := &b.pending[n]
	m.Name, b.name = b.name, nil
	v := &m.Value
	v.Kind, v.Unit, v.Time, v.Plain, v.escaped, v.inJSON = kind, 0, NoTime, plain, false, asWritten
	v.Text, v.Schema, v.members = text, s, nil
	return v
}

func (b *Builder) refuse() *Value {
	switch {
	case b.err != nil:
	case b.size > 2*MaxSize:
		b.err = errTooLarge
	default:
		b.err = errTooMany
	}
	b.text = b.text[:0]
	return &b.spare
}

// Object opens an object.
func (b *Builder) Object(s *Schema) { b.begin(s, Object) }

// Array opens an array.
func (b *Builder) Array(s *Schema) { b.begin(s, Array) }

func (b *Builder) begin(s *Schema, kind Kind) {
	if b.err == nil && len(b.open) >= MaxDepth {
		b.err = errTooDeep
	}
	if b.add(s, kind, false, nil); b.err == nil {
		b.open = append(b.open, len(b.pending)-1)
	}
}

// End closes the innermost open container.
func (b *Builder) End() {
	if b.err != nil {
		return
	}
	at := b.open[len(b.open)-1]
	members := tail(b.pending, at+1)
	if at > 0 { // further values will take their place
		start := len(b.done)
		b.done = append(b.done, members...)
		members = tail(b.done, start)
	}
	b.open, b.pending = b.open[:len(b.open)-1], b.pending[:at+1]
	b.pending[at].Value.members = members
}

// tail leaves no room after the slice, so that an append to it harms nothing.
func tail[T any](s []T, start int) []T { return s[start:len(s):len(s)] }

// keep takes b.text with more appended, and returns what is new in it.
func (b *Builder) keep(text []byte) []byte {
	start := len(b.text)
	b.text = text
	return tail(text, start)
}

// Copy returns a copy of text that lasts as long as the value.
func (b *Builder) Copy(text []byte) []byte { return b.keep(append(b.text, text...)) }

// Null adds a null.
func (b *Builder) Null(s *Schema) { b.add(s, Null, true, nullText) }

// Bool adds a boolean.
func (b *Builder) Bool(s *Schema, value bool) {
	text := falseText
	if value {
		text = trueText
	}
	b.add(s, Bool, true, text)
}

// Int adds an integer, with the Unit and the Time of s.
func (b *Builder) Int(s *Schema, n int64) {
	if v := b.number(s, b.keep(strconv.AppendInt(b.text, n, 10))); v.Time != NoTime {
		v.inJSON = asTime
	}
}

// Uint adds an unsigned integer.
func (b *Builder) Uint(s *Schema, n uint64) { b.number(s, b.keep(strconv.AppendUint(b.text, n, 10))) }

// Float adds the shortest number that reads back as f, which has 32 or 64 bits.
func (b *Builder) Float(s *Schema, f float64, bits int) {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		b.Number(s, []byte("NaN"))
	case math.IsInf(f, 1):
		b.Number(s, []byte("Infinity"))
	case math.IsInf(f, -1):
		b.Number(s, []byte("-Infinity"))
	case size != 0 && size < 1e-6 || size >= 1e21:
		b.number(s, b.keep(strconv.AppendFloat(b.text, f, 'e', -1, bits)))
	default:
		b.number(s, b.keep(strconv.AppendFloat(b.text, f, 'f', -1, bits)))
	}
}

// Number adds a copy of a number as JSON spells it, or of NaN, Infinity or
// -Infinity, with the Unit and the Time of s.
func (b *Builder) Number(s *Schema, text []byte) {
	if v := b.number(s, b.Copy(text)); text[len(text)-1] > '9' {
		v.inJSON = asString
	}
}

func (b *Builder) number(s *Schema, text []byte) *Value {
	v := b.add(s, Number, true, text)
	if s != nil {
		v.Unit, v.Time = s.Unit, s.Time
	}
	return v
}

// String adds a string, which need not be UTF-8. It reports whether that is [Value.Plain].
func (b *Builder) String(s *Schema, text []byte) (plain bool) {
	if plainEnd(text, 0) == len(text) {
		b.add(s, String, true, text)
		return true
	}
	quoted := b.keep(AppendQuoted(b.text, text))
	inside := quoted[1 : len(quoted)-1]
	b.add(s, String, false, inside).escaped = len(inside) != len(text)
	return false
}

// Bytes adds binary data.
func (b *Builder) Bytes(s *Schema, data []byte) { b.add(s, Bytes, false, data) }

// Add adds a value that was decoded elsewhere, as it is.
func (b *Builder) Add(value *Value) {
	v := b.add(value.Schema, value.Kind, value.Plain, value.Text)
	v.Unit, v.Time, v.escaped, v.inJSON, v.members = value.Unit, value.Time, value.escaped, value.inJSON, value.members
}
