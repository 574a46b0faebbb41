package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/twmb/avro"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// logical is what bytes or a fixed stand for.
type logical uint8

const (
	logicalNone logical = iota
	logicalDecimal
	logicalBigDecimal
	logicalUUID
	logicalDuration
)

const (
	// maxPrecision is the most that PostgreSQL's numeric(p, s) may declare.
	maxPrecision = 1000
	// maxDecimal is more bytes than any number that PostgreSQL can store has.
	maxDecimal = 64 << 10
)

var errLongDecimal = errors.New("a decimal has more digits than PostgreSQL can store")

var times = map[string]struct {
	base    kind
	sqlType string
	unit    spec.Unit
	time    decode.TimeKind
}{
	"date":                   {kindInt, "date", spec.Days, decode.Date},
	"time-millis":            {kindInt, "time", spec.Millis, decode.TimeOfDay},
	"time-micros":            {kindLong, "time", spec.Micros, decode.TimeOfDay},
	"timestamp-millis":       {kindLong, "timestamptz", spec.Millis, decode.Instant},
	"timestamp-micros":       {kindLong, "timestamptz", spec.Micros, decode.Instant},
	"timestamp-nanos":        {kindLong, "timestamptz", spec.Nanos, decode.Instant},
	"local-timestamp-millis": {kindLong, "timestamp", spec.Millis, decode.LocalTimestamp},
	"local-timestamp-micros": {kindLong, "timestamp", spec.Micros, decode.LocalTimestamp},
	"local-timestamp-nanos":  {kindLong, "timestamp", spec.Nanos, decode.LocalTimestamp},
}

// annotate reads Connect's properties and the logical type. One that is unknown,
// or stands on the wrong base type, is passed over as the specification asks.
func (n *node) annotate(s *avro.SchemaNode) {
	info := n.info
	if name, ok := s.Props["connect.name"].(string); ok {
		info.Name = name
	}
	if parameters, ok := s.Props["connect.parameters"].(map[string]any); ok {
		info.Parameters = map[string]string{}
		for name, value := range parameters {
			info.Parameters[name] = fmt.Sprint(value)
		}
	}
	switch name, t := s.LogicalType, times[s.LogicalType]; {
	case t.sqlType != "" && t.base == n.kind:
		info.Type, info.Unit, info.Time = t.sqlType, t.unit, t.time
	case name == "decimal" && (n.kind == kindBytes || n.kind == kindFixed):
		n.logical, n.scale, info.Type = logicalDecimal, s.Scale, "numeric"
		if s.Precision <= maxPrecision {
			info.Type = fmt.Sprintf("numeric(%d,%d)", s.Precision, s.Scale)
		}
	case name == "big-decimal" && n.kind == kindBytes:
		n.logical, info.Type = logicalBigDecimal, "numeric"
	case name == "uuid" && (n.kind == kindString || n.kind == kindFixed && n.size == 16):
		n.logical, info.Type = logicalUUID, "uuid"
	case name == "duration" && n.kind == kindFixed && n.size == 12:
		n.logical, info.Type = logicalDuration, "interval"
	case n.kind == kindInt && (s.Props["connect.type"] == "int8" || s.Props["connect.type"] == "int16"):
		info.Type = "smallint"
	}
}

// binary adds the content of bytes or a fixed.
func (r *reader) binary(n *node, info *decode.Schema, data []byte) {
	var buffer [64]byte
	switch n.logical {
	case logicalDecimal:
		r.decimal(info, data, int64(n.scale))
	case logicalBigDecimal:
		inner := reader{data: data}
		unscaled, scale := inner.take(inner.long()), inner.int()
		if r.fail(inner.end()); r.err == nil {
			r.decimal(info, unscaled, scale)
		}
	case logicalUUID:
		r.b.String(info, r.b.Copy(fmt.Appendf(buffer[:0], "%x-%x-%x-%x-%x", data[:4], data[4:6], data[6:8], data[8:10], data[10:])))
	case logicalDuration:
		part := binary.LittleEndian.Uint32
		months, days, millis := part(data), part(data[4:]), part(data[8:])
		r.b.String(info, r.b.Copy(fmt.Appendf(buffer[:0], "P%dM%dDT%d.%03dS", months, days, millis/1000, millis%1000)))
	default:
		r.b.Bytes(info, data)
	}
}

// decimal adds a big-endian two's-complement integer, divided by ten to the scale.
func (r *reader) decimal(info *decode.Schema, unscaled []byte, scale int64) {
	if len(unscaled) > maxDecimal {
		r.fail(errLongDecimal)
		return
	}
	var buffer [64]byte
	text := appendSigned(buffer[:0], unscaled)
	first := 0
	if text[0] == '-' {
		first = 1
	}
	switch {
	case scale < 0 || scale > maxPrecision:
		text = strconv.AppendInt(append(text, 'e'), -scale, 10)
	case scale > 0:
		for len(text)-first <= int(scale) {
			text = slices.Insert(text, first, '0')
		}
		text = slices.Insert(text, len(text)-int(scale), '.')
	}
	r.b.Number(info, text)
}

func appendSigned(dst, data []byte) []byte {
	negative := len(data) > 0 && data[0] >= 0x80
	if len(data) > 8 {
		n := new(big.Int).SetBytes(data)
		if negative {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
		}
		return n.Append(dst, 10)
	}
	var n int64
	if negative {
		n = -1
	}
	for _, c := range data {
		n = n<<8 | int64(c)
	}
	return strconv.AppendInt(dst, n, 10)
}
