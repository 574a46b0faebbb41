package pgtext

import (
	"bytes"
	"errors"
	"strconv"
)

var (
	errNotNumber = errors.New("not a number")
	errNotWhole  = errors.New("not a whole number")
	errRange     = errors.New("out of range")
)

// maxExponent is the most digits that a numeric has before its point.
const maxExponent = 131072

// decimal is a number as its digits, so that it never passes through a float.
type decimal struct {
	negative          bool
	integer, fraction []byte
	exponent          int // beyond ±maxExponent it is not exact
}

func parseDecimal(text []byte) (d decimal, ok bool) {
	d.negative, text = cutSign(text)
	d.integer, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		d.fraction, text = cutDigits(text[1:])
	}
	if len(text) > 0 && text[0]|0x20 == 'e' {
		negative, digits := cutSign(text[1:])
		if digits, text = cutDigits(digits); len(digits) == 0 {
			return d, false
		}
		for _, c := range digits {
			d.exponent = min(d.exponent*10+int(c-'0'), maxExponent+1)
		}
		if negative {
			d.exponent = -d.exponent
		}
	}
	return d, len(text) == 0 && len(d.integer)+len(d.fraction) > 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

func (d *decimal) extreme() bool { return d.exponent > maxExponent || d.exponent < -maxExponent }

// digit returns the i-th digit as written, and 0 on either side of them.
func (d *decimal) digit(i int) uint64 {
	switch {
	case i < 0 || i >= len(d.integer)+len(d.fraction):
		return 0
	case i < len(d.integer):
		return uint64(d.integer[i] - '0')
	}
	return uint64(d.fraction[i-len(d.integer)] - '0')
}

// point returns the index of the first digit after the decimal point.
func (d *decimal) point() int { return len(d.integer) + d.exponent }

// before returns the number that the digits before index end make, if it is at
// most limit.
func (d *decimal) before(end int, limit uint64) (n uint64, ok bool) {
	written := len(d.integer) + len(d.fraction)
	for i := 0; i < end && (n > 0 || i < written); i++ {
		if n > limit/10 {
			return 0, false
		}
		n = n*10 + d.digit(i)
	}
	return n, n <= limit && !d.extreme()
}

func (d *decimal) isWhole() bool {
	for i := max(d.point(), 0); i < len(d.integer)+len(d.fraction); i++ {
		if d.digit(i) != 0 {
			return false
		}
	}
	return true
}

// isShortInteger reports whether text is only digits, and so few that they always fit: 4,
// 9 or 18 for 16, 32 or 64 bits.
func isShortInteger(text []byte, bits int) bool {
	for _, c := range text {
		if c-'0' > 9 {
			return false
		}
	}
	return len(text) > 0 && len(text) <= bits*9>>5
}

// isFixedPoint reports whether text is a number with digits before any point, and no exponent.
func isFixedPoint(text []byte) bool {
	_, text = cutSign(text)
	whole, rest := cutDigits(text)
	if len(rest) > 0 && rest[0] == '.' {
		_, rest = cutDigits(rest[1:])
	}
	return len(whole) > 0 && len(rest) == 0
}

func appendInteger(dst, text []byte, bits int) ([]byte, error) {
	if isShortInteger(text, bits) {
		return append(dst, text...), nil
	}
	d, ok := parseDecimal(text)
	if !ok || !d.isWhole() {
		return dst, errNotWhole
	}
	limit := uint64(1)<<(bits-1) - 1
	if d.negative {
		dst = append(dst, '-')
		limit++
	}
	n, ok := d.before(d.point(), limit)
	if !ok {
		return dst, errRange
	}
	return strconv.AppendUint(dst, n, 10), nil
}

// appendDecimal checks the syntax itself, because what PostgreSQL takes beyond
// it (0x1F, 1_000) differs from one version and type to the next.
func appendDecimal(dst, text []byte, whole bool) ([]byte, error) {
	d, ok := parseDecimal(text)
	switch {
	case !ok && !isInfinity(text) && !bytes.EqualFold(text, []byte("nan")):
		return dst, errNotNumber
	case ok && d.extreme():
		return dst, errRange
	case ok && whole && !d.isWhole():
		return dst, errNotWhole
	}
	return append(dst, text...), nil
}

func isInfinity(text []byte) bool {
	_, word := cutSign(text)
	return bytes.EqualFold(word, []byte("infinity")) || bytes.EqualFold(word, []byte("inf"))
}
