package envelope

import (
	"bytes"
	"encoding/base64"
	"errors"
	"math/big"
	"strconv"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// The most that PostgreSQL's numeric holds.
const (
	maxDecimalBytes = 62000
	maxScale        = 131072
)

var (
	errDecimal   = errors.New("a decimal that is empty or out of range")
	errNoScale   = errors.New("a decimal with no scale")
	errNotBase64 = errors.New("not base64")
	errPair      = errors.New("an entry of a map is not a pair")
)

// AppendDecimal appends a big-endian two's complement integer, with its last
// scale digits after the point.
func AppendDecimal(dst, unscaled []byte, scale int) ([]byte, error) {
	if len(unscaled) == 0 || len(unscaled) > maxDecimalBytes || scale > maxScale || scale < -maxScale {
		return dst, errDecimal
	}
	var buffer [40]byte
	var digits []byte
	if len(unscaled) <= 8 {
		n := int64(int8(unscaled[0]))
		for _, b := range unscaled[1:] {
			n = n<<8 | int64(b)
		}
		digits = strconv.AppendInt(buffer[:0], n, 10)
	} else {
		n := new(big.Int).SetBytes(unscaled)
		if unscaled[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		digits = n.Append(nil, 10)
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	switch point := len(digits) - scale; {
	case scale == 0:
		return append(dst, digits...), nil
	case scale < 0 || point < -40:
		return strconv.AppendInt(append(append(dst, digits...), 'e'), int64(-scale), 10), nil
	case point > 0:
		return append(append(append(dst, digits[:point]...), '.'), digits[point:]...), nil
	default:
		return append(append(append(dst, "0."...), bytes.Repeat([]byte("0"), -point)...), digits...), nil
	}
}

// AppendVariableDecimal appends the number in an object of scale and value.
func AppendVariableDecimal(dst []byte, v *decode.Value) ([]byte, error) {
	scale, value := Field(v, "scale"), Field(v, "value")
	places, err := strconv.Atoi(string(scale.Text))
	if err != nil {
		return dst, errNoScale
	}
	unscaled, err := Binary(&value)
	if err != nil {
		return dst, err
	}
	return AppendDecimal(dst, unscaled, places)
}

// Binary returns the bytes that v is, or that it holds in base64.
func Binary(v *decode.Value) ([]byte, error) { return binaryIn([]byte{}, v) }

// binaryIn is [Binary] with an empty buffer to decode into.
func binaryIn(buffer []byte, v *decode.Value) ([]byte, error) {
	if v.Kind == decode.Bytes {
		return v.Text, nil
	}
	data, err := base64.RawStdEncoding.AppendDecode(buffer, bytes.TrimRight(v.Content(), "="))
	if err != nil || v.Kind != decode.String {
		return nil, errNotBase64
	}
	return data, nil
}

// Field returns an object's field, which is absent if there is none.
func Field(v *decode.Value, name string) decode.Value {
	return v.At([]spec.Selector{{Name: name, Index: -1}})
}
