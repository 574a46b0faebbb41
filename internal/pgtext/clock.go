package pgtext

import (
	"errors"
	"regexp"
	"time"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	// longClock is MySQL's TIME as text.
	longClock = regexp.MustCompile(`^-?\d{2,3}:[0-5]\d:[0-5]\d(\.\d+)?$`)

	errNeedsUnit         = errors.New("a number does not say what it counts: set unit for the column")
	errClock             = errors.New("not a time of day such as 04:05:06: set layout for the column")
	errClockAbbreviation = errors.New("a zone's abbreviation can stand for several zones: send an offset such as +02:00")
	errClockZone         = errors.New("a time of day with a zone cannot be moved to time_zone without a date: make the column timetz")
)

// appendTimeOfDay converts to a time or a timetz. A number counts from midnight.
func (c *Converter) appendTimeOfDay(dst, text []byte, v *decode.Value) ([]byte, error) {
	var m moment
	text = c.withoutFalseZone(text, v)
	d, isNumber := parseDecimal(text)
	switch unit := c.unit(v); {
	case isNumber && (unit != spec.NoUnit || c.Layout == "" && c.countsBlindly(v)):
		return c.appendCountedClock(dst, &d, v)
	case c.Layout != "":
		if !c.Layout.parse(text, &m) {
			return dst, errLayout
		}
	case isNumber:
		return dst, errNeedsUnit
	case !parseTimeOfDay(text, &m):
		if longClock.Match(text) {
			return dst, errNotInDay
		}
		return dst, errClock
	case !m.validClock() && longClock.Match(text):
		return dst, errNotInDay
	}
	return c.appendWrittenClock(dst, &m)
}

func (c *Converter) appendWrittenClock(dst []byte, m *moment) ([]byte, error) {
	switch {
	case !m.validClock():
		return dst, errNoSuch
	case m.abbreviation != "":
		return dst, errClockAbbreviation
	}
	dst = appendClock(dst, m.hour*3600+m.minute*60+m.second, m.nanos)
	switch {
	case m.zoned && c.family == familyTimeTZ && m.offset < 0:
		dst = appendClock(append(dst, '-'), -m.offset, 0)
	case m.zoned && c.family == familyTimeTZ:
		dst = appendClock(append(dst, '+'), m.offset, 0)
	case m.zoned && (m.offset != 0 || c.Zone != time.UTC):
		return dst, errClockZone
	}
	return dst, nil
}
