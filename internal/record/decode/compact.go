package decode

import (
	"encoding/binary"
	"math/bits"
)

// compactMember reads at data[i] a member as serializers write nearly all: a plain name,
// no white space, and a plain scalar. It returns where that ends, or 0 for anything else,
// which is left to the scanner.
func compactMember(data []byte, i int, m *Member) (end int) {
	if i >= len(data) || data[i] != '"' {
		return 0
	}
	end = plainWords(data, i+1)
	if end+2 >= len(data) || data[end] != '"' || data[end+1] != ':' {
		return 0
	}
	m.Name, i = data[i+1:end], end+2
	v := &m.Value
	if data[i] == '"' {
		if end = plainEnd(data, i+1); end == len(data) || data[end] != '"' {
			return 0
		}
		v.Kind, v.Plain, v.escaped, v.Text = String, true, false, data[i+1:end]
		return end + 1
	}
	kind := Number
	switch rest := data[i:]; {
	case rest[0] <= '9':
		var ok bool
		if end, ok = numberEnd(data, i); !ok {
			return 0
		}
	case startsWith(rest, "true"):
		kind, end = Bool, i+len("true")
	case startsWith(rest, "false"):
		kind, end = Bool, i+len("false")
	case startsWith(rest, "null"):
		kind, end = Null, i+len("null")
	default:
		return 0
	}
	v.Kind, v.Plain, v.escaped, v.Text = kind, true, false, data[i:end]
	return end
}

func startsWith(text []byte, word string) bool {
	return len(text) >= len(word) && string(text[:len(word)]) == word
}

// plainWords is [plainEnd], except that it may stop in the last seven bytes. That makes
// it small enough to be inlined.
func plainWords(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if marks := special(binary.LittleEndian.Uint64(text[i : i+8])); marks != 0 {
			return i + bits.TrailingZeros64(marks)>>3
		}
	}
	return i
}
