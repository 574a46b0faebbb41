package pgtext

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
)

var (
	errNotBool  = errors.New("not a boolean")
	errBitCount = errors.New("not the number that up to 64 bits make")
	errBits     = errors.New("more bits than the type holds")
)

func appendBool(dst, text []byte) ([]byte, error) {
	var lower [len("false")]byte
	if len(text) <= len(lower) {
		for i, c := range text {
			lower[i] = byte(lowerASCII(rune(c)))
		}
		switch string(lower[:len(text)]) {
		case "true", "t", "yes", "y", "on", "1", "1.0":
			return append(dst, 't'), nil
		case "false", "f", "no", "n", "off", "0", "0.0":
			return append(dst, 'f'), nil
		}
	}
	return dst, errNotBool
}

// appendBits refuses a number such as 10, which may be meant as two bits or four.
func (c *Converter) appendBits(dst []byte, v *decode.Value) ([]byte, error) {
	switch {
	case c.packsBits(v):
		data, err := envelope.Binary(v)
		if err != nil {
			return dst, err
		}
		return c.appendPackedBits(dst, data)
	case c.countedBits && (v.Kind == decode.Number || v.Kind == decode.String):
		n, err := strconv.ParseUint(string(v.Text), 10, 64)
		if err != nil {
			return dst, errBitCount
		}
		return c.appendPackedBits(dst, binary.LittleEndian.AppendUint64(nil, n))
	case v.Kind >= decode.String:
		return v.AppendText(dst, c.ReplaceInvalidText)
	}
	switch string(v.Text) {
	case "1", "true":
		return append(dst, '1'), nil
	case "0", "false":
		return append(dst, '0'), nil
	}
	return dst, fmt.Errorf("cannot take %s, only a string of 0 and 1", v.Kind)
}

func (c *Converter) packsBits(v *decode.Value) bool {
	return c.family == familyBits && (v.Kind == decode.Bytes && v.Schema != nil || c.debezium && v.Kind == decode.String && v.Schema == nil)
}

// appendPackedBits converts little-endian bytes, which are Debezium's. They do not tell how
// many zeros lead, so only a type of fixed width gets any.
func (c *Converter) appendPackedBits(dst, data []byte) ([]byte, error) {
	bit := func(i int) byte {
		if i/8 >= len(data) {
			return 0
		}
		return data[i/8] >> (i % 8) & 1
	}
	width := 8 * len(data)
	for width > 1 && bit(width-1) == 0 {
		width--
	}
	if c.bits > 0 && width > c.bits {
		return dst, errBits
	}
	for i := max(width, c.bits) - 1; i >= 0; i-- {
		dst = append(dst, '0'+bit(i))
	}
	return dst, nil
}
