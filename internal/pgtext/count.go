package pgtext

import (
	"bytes"
	"errors"
	"time"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	errOtherTime = errors.New("the record's schema says that it is another kind of time")
	errTwoUnits  = errors.New("a number with no schema, whose size suggests another unit than the column's precision does: set unit for the column")
	errDayUnit   = errors.New("a number with no schema that is beyond a day in the unit of the column's precision: set unit for the column")
)

// countsBlindly reports whether v is a number of Debezium's that has no schema.
func (c *Converter) countsBlindly(v *decode.Value) bool {
	return c.Debezium && v.Kind == decode.Number && v.Schema == nil
}

// withoutFalseZone removes the Z that Debezium's isostring mode puts on a time with
// no zone. Without a schema, only the column tells that it is one.
func (c *Converter) withoutFalseZone(text []byte, v *decode.Value) []byte {
	zoned := c.family == familyTimeTZ || c.family == familyTimestampTZ && len(text) != len("2006-01-02Z")
	if !c.Debezium || v.Schema != nil || zoned || c.Layout != "" {
		return text
	}
	return bytes.TrimSuffix(text, []byte("Z"))
}

// sourceUnit returns the unit that Debezium has for a column like this one.
func (t *Type) sourceUnit() spec.Unit {
	if t.scaled && t.places <= 3 {
		return spec.Millis
	}
	return spec.Micros
}

// plausibleUnit returns the one unit that puts d between 1980 and 2100, if any.
func (d *decimal) plausibleUnit() spec.Unit {
	for unit := spec.Seconds; unit <= spec.Nanos; unit++ {
		if seconds, _, err := d.seconds(unit); err == nil && seconds >= epochMin && seconds < epochMax {
			return unit
		}
	}
	return spec.NoUnit
}

// meaning returns what a number that is bound for a date or a timestamp counts.
func (c *Converter) meaning(d *decimal, v *decode.Value) (spec.Unit, decode.TimeKind, error) {
	unit, kind := c.unit(v), v.Time
	mirrors := c.countsBlindly(v) && c.family == familyTimestamp
	if mirrors {
		kind = decode.LocalTimestamp
	}
	switch {
	case kind == decode.TimeOfDay, kind == decode.Duration:
		return unit, kind, errOtherTime
	case unit != spec.NoUnit:
		return unit, kind, nil
	case c.Debezium && c.family == familyDate && v.Kind == decode.Number:
		return spec.Days, kind, nil
	}
	// With no schema there are two hints: the unit that Debezium uses for such a column, and
	// the unit that makes the number a time near now. If the second is finer it wins, since
	// the first would give a time thousands of years away. If it is coarser, the first gives
	// a time in 1970, which may be meant, so the value is refused.
	switch unit = d.plausibleUnit(); {
	case mirrors && unit == spec.NoUnit:
		return c.sourceUnit(), kind, nil
	case mirrors && unit < c.sourceUnit():
		return unit, kind, errTwoUnits
	case unit == spec.NoUnit:
		return unit, kind, errNoUnit
	}
	return unit, kind, nil
}

func wallMoment(t time.Time) *moment {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return &moment{year: year, month: int(month), day: day, hour: hour, minute: minute, second: second, nanos: t.Nanosecond()}
}

// appendCountedClock converts a number to a time or a timetz.
func (c *Converter) appendCountedClock(dst []byte, d *decimal, v *decode.Value) ([]byte, error) {
	unit, tooLong := c.unit(v), errRange
	if unit == spec.NoUnit {
		unit, tooLong = c.sourceUnit(), errDayUnit
	}
	seconds, nanos, err := d.seconds(unit)
	switch {
	case v.Time == decode.Date:
		return dst, errOtherTime
	case err == nil && v.Time == decode.LocalTimestamp:
		return c.appendWrittenClock(dst, wallMoment(time.Unix(seconds, nanos).UTC()))
	case err == nil && v.Time == decode.Instant:
		t := time.Unix(seconds, nanos).In(c.Zone)
		m := wallMoment(t)
		_, m.offset = t.Zone()
		m.zoned = c.family == familyTimeTZ
		return c.appendWrittenClock(dst, m)
	case err != nil || seconds < 0 || nanos < 0 || seconds > secondsPerDay:
		return dst, tooLong
	}
	return appendClock(dst, int(seconds), int(nanos)), nil
}

// spelled returns a typed time or binary data as a string, the way it reads inside
// a document. Any other value stays as it is.
func spelled(v *decode.Value) *decode.Value {
	var b decode.Builder
	b.Array(nil)
	d, isNumber := parseDecimal(v.Text)
	n, fits := d.before(d.point(), 1<<63-1)
	switch {
	case v.Kind == decode.Bytes:
		b.Bytes(nil, v.Text)
	case !isNumber:
		b.String(nil, v.Text)
	case !fits || !d.isWhole():
		return v
	case d.negative:
		b.Int(&decode.Schema{Unit: v.Unit, Time: v.Time}, -int64(n))
	default:
		b.Int(&decode.Schema{Unit: v.Unit, Time: v.Time}, int64(n))
	}
	b.End()
	array, err := b.Value()
	text := array.Content()
	if err != nil || text[1] != '"' {
		return v
	}
	return &decode.Value{Kind: decode.String, Text: text[2 : len(text)-2]}
}
