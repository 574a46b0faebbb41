package pgtext

import (
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// EscapeForCopy rewrites text[start:] as one cell of COPY's text format.
func EscapeForCopy(text []byte, start int) []byte { return escape(text, start, &copyEscapes) }

// needsEscape reports whether the text of v may hold what COPY must escape.
func (c *Converter) needsEscape(v *decode.Value) bool {
	switch c.family {
	case familyText, familyOther, familyUUID, familyJSON, familyInterval:
		return !v.Plain
	case familyInteger, familyNumeric, familyFloat, familyBool:
		return false
	default:
		return !c.temporal()
	}
}

// escape rewrites each byte c of text[start:] that has an entry in escapes as a
// backslash and escapes[c].
func escape(text []byte, start int, escapes *[256]byte) []byte {
	extra := 0
	for _, c := range text[start:] {
		if escapes[c] != 0 {
			extra++
		}
	}
	last := len(text) - 1
	text = slices.Grow(text, extra)[:len(text)+extra]
	for i := last; extra > 0; i-- {
		if e := escapes[text[i]]; e != 0 {
			text[i+extra-1], text[i+extra] = '\\', e
			extra--
		} else {
			text[i+extra] = text[i]
		}
	}
	return text
}
