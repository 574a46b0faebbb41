package pgtext

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
)

var (
	errNotBool   = errors.New("not a boolean")
	errNotBase64 = errors.New("not base64")
	errBits      = errors.New("more bits than the type holds")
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
		return c.appendPackedBits(dst, v)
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

func appendBytea(dst []byte, v *decode.Value) ([]byte, error) {
	dst = append(dst, `\x`...)
	if v.Kind == decode.Bytes {
		return hex.AppendEncode(dst, v.Text), nil
	}
	if v.Kind != decode.String {
		return dst, fmt.Errorf("cannot take %s, only a string in base64", v.Kind)
	}
	if v.Schema != nil && v.Schema.Type == "uuid" { // whose text would pass for base64
		return append(dst, bytes.ReplaceAll(v.Content(), []byte("-"), nil)...), nil
	}
	text, encoding := bytes.TrimRight(v.Content(), "=\r\n"), base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	// The bytes pass through dst, and their digits then move into their place.
	start := len(dst)
	dst, err := encoding.AppendDecode(dst, text)
	if err != nil {
		return dst, errNotBase64
	}
	end := len(dst)
	dst = hex.AppendEncode(dst, dst[start:end])
	return append(dst[:start], dst[end:]...), nil
}

func (c *Converter) packsBits(v *decode.Value) bool {
	return c.family == familyBits && (v.Kind == decode.Bytes && v.Schema != nil || c.Debezium && v.Kind == decode.String && v.Schema == nil)
}

// appendPackedBits converts Debezium's little-endian bytes. They do not tell how
// many zeros lead, so only a type of fixed width gets any.
func (c *Converter) appendPackedBits(dst []byte, v *decode.Value) ([]byte, error) {
	data, err := envelope.Binary(v)
	if err != nil {
		return dst, err
	}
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
