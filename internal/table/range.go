package table

import (
	"bytes"
	"errors"

	"github.com/lockstep-sink/lockstep/internal/decode"
)

var errNotRange = errors.New("not a range such as [2031-01-01,2032-01-01)")

// appendRange converts the bounds of a range of times, where PostgreSQL would
// take "today" and guess at 03/04/05.
func (c *Converter) appendRange(dst, text []byte) ([]byte, error) {
	if bytes.EqualFold(text, []byte("empty")) {
		return append(dst, text...), nil
	}
	last := len(text) - 1
	if last < 2 || text[0] != '[' && text[0] != '(' || text[last] != ']' && text[last] != ')' || bytes.Count(text, []byte(",")) != 1 {
		return dst, errNotRange
	}
	lower, upper, _ := bytes.Cut(text[1:last], []byte(","))
	dst, err := c.appendBound(append(dst, text[0]), lower)
	if err != nil {
		return dst, err
	}
	dst, err = c.appendBound(append(dst, ','), upper)
	return append(dst, text[last]), err
}

func (c *Converter) appendBound(dst, text []byte) ([]byte, error) {
	if text = bytes.Trim(text, `" `); len(text) == 0 {
		return dst, nil
	}
	return c.elements.appendMoment(dst, text, &decode.Value{Kind: decode.String})
}
