package decode

import (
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

func (s *scanner) value(v *Value) bool {
	c := s.peek()
	if c == '"' {
		return s.string(v)
	}
	start, kind := s.pos, Number
	var ok bool
	switch c {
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
		ok = s.number()
	}
	v.Kind, v.Plain, v.escaped, v.Text = kind, kind < Array, false, s.data[start:s.pos]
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
	var v Value
	var ok bool
	for more := s.enter(closer); more; {
		if closer == '}' && !s.name(&v) || !s.value(&v) {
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

func (s *scanner) member(m *Member, closer byte) bool {
	if closer == '}' {
		if !s.name(&m.Value) {
			return false
		}
		if m.Name = m.Value.Text; m.Value.escaped {
			start := len(s.names)
			s.names = appendUnescaped(s.names, m.Name)
			m.Name = s.names[start:]
		}
	}
	return s.value(&m.Value)
}

// name reads a field's name and the colon after it.
func (s *scanner) name(v *Value) bool {
	if s.peek() != '"' || !s.string(v) || s.peek() != ':' {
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

func (s *scanner) number() bool {
	s.take('-')
	if !s.take('0') && !s.digits() {
		return s.word("Infinity")
	}
	if s.take('.') && !s.digits() {
		return false
	}
	if s.take('e') || s.take('E') {
		_ = s.take('+') || s.take('-')
		return s.digits()
	}
	return true
}

func (s *scanner) take(c byte) bool {
	if s.pos < len(s.data) && s.data[s.pos] == c {
		s.pos++
		return true
	}
	return false
}

func (s *scanner) digits() bool {
	data, start := s.data, s.pos
	i := start
	for i < len(data) && data[i]-'0' <= 9 {
		i++
	}
	s.pos = i
	return i > start
}

func (s *scanner) string(v *Value) bool {
	data, start := s.data, s.pos+1
	plain, escaped := true, false
	for i := start; i < len(data); {
		if i+8 <= len(data) {
			marks := special(binary.LittleEndian.Uint64(data[i:]))
			if i += bits.TrailingZeros64(marks) / 8; marks == 0 {
				continue
			}
		}
		switch c := data[i]; {
		case c == '"':
			v.Kind, v.Plain, v.escaped, v.Text = String, plain, escaped, data[start:i]
			s.pos = i + 1
			return true
		case c == '\\' && escapeLen(data[i:]) > 0:
			plain, escaped = false, true
			i += escapeLen(data[i:])
		case c == '\\' || c < ' ':
			s.pos = i
			return false
		default:
			plain = plain && c < 0x80
			i++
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

// plainPrefix counts the bytes before the first that is [special].
func plainPrefix(text []byte) (n int) {
	for ; n+8 <= len(text); n += 8 {
		if marks := special(binary.LittleEndian.Uint64(text[n:])); marks != 0 {
			return n + bits.TrailingZeros64(marks)/8
		}
	}
	for n < len(text) && text[n]-' ' < 0x60 && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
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
