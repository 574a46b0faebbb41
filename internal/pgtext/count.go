package pgtext

import (
	"bytes"
	"errors"
	"time"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	errOtherTime = errors.New("the record's schema says that it is another kind of time")
	errNotInDay  = errors.New("out of range for a time of day: for MySQL's TIME, which may be longer or below zero, make the column interval")
)

// countsBlindly reports whether v is a number of Debezium's that has no schema.
func (c *Converter) countsBlindly(v *decode.Value) bool {
	return c.debezium && v.Kind == decode.Number && v.Schema == nil
}

// withoutFalseZone removes the Z that DMS and Debezium's isostring mode put on a time
// with no zone. Without a schema, only the column tells that it is one.
func (c *Converter) withoutFalseZone(text []byte, v *decode.Value) []byte {
	zoned := c.family == familyTimeTZ || c.family == familyTimestampTZ && len(text) != len("2006-01-02Z")
	if !c.falseZones || v.Schema != nil || zoned || c.Layout != "" {
		return text
	}
	return bytes.TrimSuffix(text, []byte("Z"))
}

// meaning returns what a number that is bound for a date or a timestamp counts.
func (c *Converter) meaning(d *decimal, v *decode.Value) (unit spec.Unit, kind decode.TimeKind, err error) {
	unit, kind = c.unit(v), v.Time
	blind := c.countsBlindly(v)
	if blind && (c.family == familyTimestamp || c.family == familyDate && c.Connector == spec.Oracle) {
		kind = decode.LocalTimestamp
	}
	switch {
	case kind == decode.TimeOfDay, kind == decode.Duration, envelope.IsYear(v):
		err = errOtherTime
	case unit != spec.NoUnit:
	case blind && c.family == familyDate:
		unit, err = c.dateUnit(d)
	case blind && c.family == familyTimestamp:
		unit, err = c.timestampUnit(d, c.declaredUnit())
	case blind:
		unit, err = c.instantUnit(d)
	case c.debezium && c.family == familyDate && v.Kind == decode.Number:
		unit = spec.Days
	default:
		if unit = d.plausibleUnit(); unit == spec.NoUnit {
			err = errNoUnit
		}
	}
	return unit, kind, err
}

func wallMoment(t time.Time) *moment {
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return &moment{year: year, month: int(month), day: day, hour: hour, minute: minute, second: second, nanos: t.Nanosecond()}
}

// appendCountedClock converts a number to a time or a timetz.
func (c *Converter) appendCountedClock(dst []byte, d *decimal, v *decode.Value) ([]byte, error) {
	unit := c.unit(v)
	if unit == spec.NoUnit {
		var err error
		if unit, err = c.clockUnit(d); err != nil {
			return dst, err
		}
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
	case err != nil:
		return dst, err
	case seconds < 0 || nanos < 0 || seconds > secondsPerDay:
		return dst, errNotInDay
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
