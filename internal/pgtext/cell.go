package pgtext

import (
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// NullCell is NULL as a cell.
const NullCell = `\N` + "\t"

// AppendCell appends v, which is not absent, as a cell of COPY's text format with a tab after it.
//
// Most values are already spelled as their column takes them, and those are only checked
// and copied. FuzzConvert holds that to the full conversion.
func (c *Converter) AppendCell(dst []byte, v *decode.Value) ([]byte, error) {
	text, ready := v.Text, false
	if v.Plain && v.Kind != decode.Null && len(text) > 0 {
		switch c.family {
		case familyText:
			ready = v.Time == decode.NoTime && c.maxBytes == 0
		case familyInteger:
			ready = c.takesDigits(v) && isShortInteger(text, c.bits)
		case familyNumeric, familyFloat:
			ready = c.takesDigits(v) && !c.whole && isFixedPoint(text)
		case familyBool:
			text, ready = text[:1], v.Kind == decode.Bool
		case familyTimestampTZ:
			if v.Time == decode.Instant && v.Unit != spec.NoUnit && v.Unit != spec.Days && isShortInteger(text, 64) {
				dst, err := c.appendEpoch(dst, &decimal{integer: text}, v)
				return append(dst, '\t'), err
			}
			if c.Layout == "" && isRFC3339UTC(text) {
				return append(appendRFC3339(dst, text), '\t'), nil
			}
		}
	}
	if !ready {
		return c.convertCell(dst, v)
	}
	return append(append(dst, text...), '\t'), nil
}

// takesDigits reports whether digits in v stand for just the number that they spell.
func (c *Converter) takesDigits(v *decode.Value) bool {
	return c.Scale == nil && (v.Kind == decode.Number || v.Kind == decode.String && c.Encoding == "" && !c.debezium)
}

func (c *Converter) convertCell(dst []byte, v *decode.Value) ([]byte, error) {
	if c.IsNull(v) {
		return append(dst, NullCell...), nil
	}
	start := len(dst)
	dst, err := c.Append(dst, v)
	if err != nil {
		return dst, err
	}
	if c.needsEscape(v) {
		dst = EscapeForCopy(dst, start)
	}
	return append(dst, '\t'), nil
}
