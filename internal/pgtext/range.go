package pgtext

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

var (
	errNotRange      = errors.New("not a range such as [2031-01-01,2032-01-01)")
	errNotMultirange = errors.New("not a multirange such as {[2031-01-01,2032-01-01)}, or an array of ranges")
)

// appendRange converts each bound of a range, where PostgreSQL would take
// "today" and guess at 03/04/05.
func (c *Converter) appendRange(dst, text []byte) ([]byte, error) {
	dst, rest, err := c.cutRange(dst, text)
	if err == nil && len(rest) > 0 {
		err = errNotRange
	}
	return dst, err
}

// cutRange converts the range that text starts with.
func (c *Converter) cutRange(dst, text []byte) (out, rest []byte, err error) {
	t := timeText(text)
	if t.takeWord("empty") {
		return append(dst, "empty"...), t, nil
	}
	if !t.take('[') && !t.take('(') {
		return dst, nil, errNotRange
	}
	dst, rest = append(dst, text[0]), t
	for _, ends := range [...]string{",", "])"} {
		var bound []byte
		if bound, rest = cutBound(rest, ends); len(rest) == 0 {
			return dst, nil, errNotRange
		}
		if len(bytes.TrimSpace(bound)) > 0 {
			if dst, err = c.elements.appendQuoted(dst, &decode.Value{Kind: decode.String, Text: bound}); err != nil {
				return dst, nil, err
			}
		}
		dst, rest = append(dst, rest[0]), rest[1:]
	}
	return dst, rest, nil
}

// cutBound undoes PostgreSQL's quoting, up to the first bare byte among ends.
func cutBound(text []byte, ends string) (bound, rest []byte) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c, more := text[i], i+1 < len(text); {
		case c == '\\' && more, c == '"' && quoted && more && text[i+1] == '"':
			i++
			bound = append(bound, text[i])
		case c == '"':
			quoted = !quoted
		case !quoted && bytes.ContainsAny(text[i:i+1], ends):
			return bound, text[i:]
		default:
			bound = append(bound, c)
		}
	}
	return nil, nil
}

func (c *Converter) appendMultirange(dst, text []byte) ([]byte, error) {
	if len(text) < 2 || text[0] != '{' || text[len(text)-1] != '}' {
		return dst, errNotMultirange
	}
	dst, text = append(dst, '{'), bytes.TrimSpace(text[1:len(text)-1])
	for more := len(text) > 0; more; {
		var err error
		if dst, text, err = c.elements.cutRange(dst, bytes.TrimSpace(text)); err != nil {
			return dst, err
		}
		if text, more = bytes.CutPrefix(bytes.TrimSpace(text), []byte(",")); more {
			dst = append(dst, ',')
		}
	}
	if len(text) > 0 {
		return dst, errNotMultirange
	}
	return append(dst, '}'), nil
}

// appendRanges makes a multirange of an array.
func (c *Converter) appendRanges(dst []byte, v *decode.Value) ([]byte, error) {
	dst = append(dst, '{')
	members := v.Members()
	for i, m := 0, members.Next(); m != nil; i, m = i+1, members.Next() {
		if i > 0 {
			dst = append(dst, ',')
		}
		if m.Value.Kind != decode.String {
			return dst, errNotMultirange
		}
		var err error
		if dst, err = c.elements.Append(dst, &m.Value); err != nil {
			return dst, fmt.Errorf("element %d: %w", i, err)
		}
	}
	return append(dst, '}'), nil
}
