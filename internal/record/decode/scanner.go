package decode

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// scanner checks JSON text. A method that returns false leaves pos at the fault.
type scanner struct {
	data  []byte
	pos   int
	depth int
	names []byte // holds the names that had escapes
}

// peek passes over white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) atEnd() bool {
	s.peek()
	return s.pos == len(s.data)
}

// value reads a value into v, and leaves alone the fields that only a schema sets.
func (s *scanner) value(v *Value) bool {
	c := s.peek()
	data, start := s.data, s.pos
	kind := Number
	var ok bool
	switch c {
	case '"':
		end := plainEnd(data, start+1)
		if end == len(data) || data[end] != '"' {
			return s.string(v, end)
		}
		s.pos = end + 1
		v.Kind, v.Plain, v.escaped, v.Text = String, true, false, data[start+1:end]
		return true
	case '{':
		kind, ok = Object, s.container('}')
	case '[':
		kind, ok = Array, s.container(']')
	case 't':
		kind, ok = Bool, s.word("true")
	case 'f':
		kind, ok = Bool, s.word("false")
	case 'n':
		kind, ok = Null, s.word("null")
	case 'N':
		ok = s.word("NaN")
	default:
		s.pos, ok = numberEnd(data, start)
	}
	v.Kind, v.Plain, v.escaped, v.Text = kind, kind < Array, false, data[start:s.pos]
	return ok
}

func closerOf(opener byte) byte {
	if opener == '{' {
		return '}'
	}
	return ']'
}

func (s *scanner) container(closer byte) bool {
	if s.depth++; s.depth > MaxDepth {
		return false
	}
	var m Member
	var ok bool
	for more := s.enter(closer); more; {
		if closer == ']' {
			ok = s.value(&m.Value)
		} else {
			ok = s.compact(&m) || s.anyName(&m.Value) && s.value(&m.Value)
		}
		if !ok {
			return false
		}
		if more, ok = s.separator(closer); !ok {
			return false
		}
	}
	s.depth--
	return true
}

// enter passes an opening bracket, and the closing one too if that is next.
func (s *scanner) enter(closer byte) (more bool) {
	s.pos++
	if s.peek() != closer {
		return true
	}
	s.pos++
	return false
}

func (s *scanner) separator(closer byte) (more, ok bool) {
	c := s.peek()
	if c != ',' && c != closer {
		return false, false
	}
	s.pos++
	return c == ',', true
}

func (s *scanner) compact(m *Member) bool {
	end := compactMember(s.data, s.pos, m)
	s.pos = max(s.pos, end)
	return end > 0
}

// name reads a field's name into m, and passes the colon after it.
func (s *scanner) name(m *Member) bool {
	if !s.anyName(&m.Value) {
		return false
	}
	if m.Name = m.Value.Text; m.Value.escaped {
		start := len(s.names)
		s.names = appendUnescaped(s.names, m.Name)
		m.Name = s.names[start:]
	}
	return true
}

func (s *scanner) anyName(v *Value) bool {
	if s.peek() != '"' || !s.value(v) || s.peek() != ':' {
		return false
	}
	s.pos++
	return true
}

func (s *scanner) word(word string) bool {
	end := s.pos + len(word)
	if end > len(s.data) || string(s.data[s.pos:end]) != word {
		return false
	}
	s.pos = end
	return true
}

// numberEnd returns where the number at data[i] ends, or else where its fault is.
func numberEnd(data []byte, i int) (end int, ok bool) {
	if i < len(data) && data[i] == '-' {
		i++
	}
	switch end = digitsEnd(data, i); {
	case end == i && bytes.HasPrefix(data[i:], []byte("Infinity")):
		return i + len("Infinity"), true
	case end == i:
		return i, false
	case data[i] == '0' && end > i+1:
		return i + 1, true
	}
	if end < len(data) && data[end] == '.' {
		i = end + 1
		if end = digitsEnd(data, i); end == i {
			return end, false
		}
	}
	if end < len(data) && data[end]|0x20 == 'e' {
		if i = end + 1; i < len(data) && (data[i] == '+' || data[i] == '-') {
			i++
		}
		end = digitsEnd(data, i)
	}
	return end, end > i
}

func digitsEnd(data []byte, i int) int {
	for i < len(data) && data[i]-'0' <= 9 {
		i++
	}
	return i
}

// string reads the string at pos, which is plain up to data[from].
func (s *scanner) string(v *Value, from int) bool {
	data, start := s.data, s.pos+1
	escaped := false
	for i := from; i < len(data); i = plainEnd(data, i) {
		switch c := data[i]; {
		case c == '"':
			v.Kind, v.Plain, v.escaped, v.Text = String, false, escaped, data[start:i]
			s.pos = i + 1
			return true
		case c == '\\' && escapeLen(data[i:]) > 0:
			escaped = true
			i += escapeLen(data[i:])
		case c == '\\' || c < ' ':
			s.pos = i
			return false
		default:
			for i < len(data) && data[i] >= 0x80 {
				i++
			}
		}
	}
	s.pos = len(data)
	return false
}

// special sets the high bit of the first of eight bytes that is a quote, a
// backslash, a control character or not ASCII. Bits above it mean nothing.
func special(w uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	return (w | (w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) & highs
}

// plainEnd returns the index of the first byte from text[i] on that is [special], or else len(text).
func plainEnd(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if marks := special(binary.LittleEndian.Uint64(text[i : i+8])); marks != 0 {
			return i + bits.TrailingZeros64(marks)>>3
		}
	}
	for i < len(text) && text[i]-' ' < 0x60 && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

// escapeLen returns the length of the escape that text starts with, or 0.
func escapeLen(text []byte) int {
	if len(text) >= 2 && unescapes[text[1]] != 0 {
		return 2
	}
	if codeUnit(text) >= 0 {
		return 6
	}
	return 0
}
