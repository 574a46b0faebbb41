package pgtext

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// MoneySample shows how the server's lc_monetary spells a fraction.
const MoneySample = "1.25"

var (
	errNotAmount = errors.New("not an amount such as 1234.56")
	dollars      = regexp.MustCompile(`^-?\$(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?$`)
)

// currency is how the server spells money. The converter follows the server, and
// not the other way round: what is stored is a count of the locale's smallest
// coin, so under another lc_monetary 12 yen would be stored as 1200.
type currency struct {
	point   byte // 0 if it has no fraction
	dollars bool
}

func currencyOf(sample string) currency {
	c := currency{dollars: sample == "$"+MoneySample}
	if i := strings.IndexByte(sample, '1'); i >= 0 && i+2 < len(sample) && sample[i+2]-'0' <= 9 {
		c.point = sample[i+1]
	}
	return c
}

func (c currency) append(dst, text []byte) ([]byte, error) {
	d, ok := parseDecimal(text)
	if !ok && c.dollars && dollars.Match(text) {
		d, ok = parseDecimal(bytes.ReplaceAll(bytes.Replace(text, []byte("$"), nil, 1), []byte(","), nil))
	}
	if !ok {
		return dst, errNotAmount
	}
	whole, ok := d.before(d.point(), math.MaxInt64)
	switch {
	case !ok:
		return dst, errRange
	case c.point == 0 && !d.isWhole():
		return dst, errNotWhole
	case d.negative:
		dst = append(dst, '(') // the one sign that every locale reads
	}
	dst = strconv.AppendUint(dst, whole, 10)
	if c.point != 0 {
		dst = append(dst, c.point)
		// PostgreSQL keeps at most ten digits, and rounds by the next.
		for i := range 11 {
			dst = append(dst, '0'+byte(d.digit(d.point()+i)))
		}
	}
	if d.negative {
		dst = append(dst, ')')
	}
	return dst, nil
}
