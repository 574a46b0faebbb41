package decode

import (
	"bytes"
	"fmt"
)

// Lines is a [Decoder] that also reads several JSON values in a row.
type Lines struct {
	Decoder
	joined []byte
}

// Forget is [Decoder.Forget].
func (l *Lines) Forget() {
	l.Decoder.Forget()
	l.joined = nil
}

// JSONLines is [Decoder.JSON], except that it returns several values as an
// array. Each but the first starts on a new line, or is an object or an array.
func (l *Lines) JSONLines(data []byte) (Value, error) {
	v, err := l.JSON(data)
	if err == nil || len(data) > MaxSize {
		return v, err
	}
	s := scanner{data: data}
	if bytes.HasPrefix(data, byteOrderMark) {
		s.pos = len(byteOrderMark)
	}
	l.joined = append(l.joined[:0], '[')
	for end := -1; end < 0 || !s.atEnd(); end = s.pos {
		next, start := s.peek(), s.pos
		if end >= 0 && next != '{' && next != '[' && bytes.IndexByte(data[end:start], '\n') < 0 {
			return Value{}, fmt.Errorf("not JSON: more follows a value on its line, at byte %d", start)
		}
		if !s.value(&v) {
			if end < 0 {
				return Value{}, err
			}
			return Value{}, diagnose(data, s.pos)
		}
		l.joined = append(append(l.joined, data[start:s.pos]...), ',')
	}
	l.joined[len(l.joined)-1] = ']'
	return Value{Kind: Array, Text: l.joined}, nil
}
