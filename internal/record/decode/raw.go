package decode

import (
	"encoding/binary"
	"fmt"
	"strconv"
)

// Raw returns data as it is, for the formats text and bytes. The column that
// takes it decides whether it must be UTF-8.
func Raw(data []byte) (Value, error) {
	if len(data) > MaxSize {
		return Value{}, errTooLarge
	}
	return Value{Kind: Bytes, Text: data}, nil
}

// Integer reads a signed big-endian number of size bytes, 4 or 8, as Java's
// serializers write it. The value's text is appended to buffer.
func Integer(buffer, data []byte, size int) (Value, error) {
	if len(data) != size {
		return Value{}, fmt.Errorf("not an int%d: it has %d bytes and not %d", 8*size, len(data), size)
	}
	n := int64(int32(binary.BigEndian.Uint32(data)))
	if size == 8 {
		n = int64(binary.BigEndian.Uint64(data))
	}
	return Value{Kind: Number, Plain: true, Text: strconv.AppendInt(buffer, n, 10)[len(buffer):]}, nil
}

// StringOf returns text as a string, which need not be UTF-8.
func StringOf(text []byte) Value {
	if plainEnd(text, 0) == len(text) {
		return Value{Kind: String, Plain: true, Text: text}
	}
	quoted := AppendQuoted(nil, text)
	return Value{Kind: String, escaped: len(quoted) != len(text)+len(`""`), Text: quoted[1 : len(quoted)-1]}
}
