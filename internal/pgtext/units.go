package pgtext

import (
	"errors"
	"time"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Debezium sends a time as a count, whose unit follows from the source column's type and
// precision. An event with no schema shows neither. This file tells the unit from what is
// left: the connector, the target column's precision and the count's size.

var (
	errTwoUnits = errors.New("a number with no schema, which may count in more than one unit: set unit for the column")
	errNoFit    = errors.New("a number with no schema that is no time which its source can hold: set unit for the column")
	errDayUnit  = errors.New("a number with no schema that is beyond a day in the unit of the column's precision: set unit for the column")
)

// years is a span of time, in seconds since 1970.
type years struct{ from, until int64 }

func yearsOf(first, last int) years {
	start := func(year int) int64 { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Unix() }
	return years{start(first), start(last + 1)}
}

var (
	nearNow       = years{epochMin, epochMax}
	lifetimes     = yearsOf(1900, 2099)
	history       = yearsOf(1000, 2999)
	fourDigits    = yearsOf(0, 9999)
	julianEra     = yearsOf(-4712, 9999)
	postgresDates = yearsOf(-4713, 5874897)
	// The first and the last day of four digits, which stand for "always" and "never".
	firstDay = years{yearsOf(1, 1).from, yearsOf(1, 1).from + secondsPerDay}
	lastDay  = years{fourDigits.until - secondsPerDay, fourDigits.until}
	oneDay   = years{0, secondsPerDay + 1}
)

func (y years) hold(d *decimal, unit spec.Unit) bool {
	seconds, nanos, err := d.seconds(unit)
	if nanos < 0 {
		seconds--
	}
	return err == nil && seconds >= y.from && seconds < y.until
}

// plausibleUnit returns the one unit that puts d between 1980 and 2100, if any.
func (d *decimal) plausibleUnit() spec.Unit {
	for unit := spec.Seconds; unit <= spec.Nanos; unit++ {
		if nearNow.hold(d, unit) {
			return unit
		}
	}
	return spec.NoUnit
}

func (d *decimal) isZero() bool {
	n, ok := d.before(d.point(), 1)
	return ok && n == 0 && d.isWhole()
}

func (d *decimal) isWholeSeconds(unit spec.Unit) bool {
	_, nanos, err := d.seconds(unit)
	return err == nil && nanos == 0
}

// endsAYear reports whether d falls on a year's first or last day, as made-up limits do.
func (d *decimal) endsAYear(unit spec.Unit) bool {
	seconds, _, _ := d.seconds(unit)
	_, month, day := time.Unix(seconds, 0).UTC().Date()
	return month == time.January && day == 1 || month == time.December && day == 31
}

// declaredUnit returns the unit that Debezium has for a column of this precision.
func (t *Type) declaredUnit() spec.Unit {
	if t.scaled && t.places <= 3 {
		return spec.Millis
	}
	return spec.Micros
}

// fitting returns the coarsest and the finest of the connector's units in which d is a time
// that its database can hold. All between them fit too, since a finer one is nearer to 1970.
func (c *Converter) fitting(d *decimal) (coarsest, finest spec.Unit) {
	span, finest := fourDigits, spec.Nanos
	switch c.Connector {
	case spec.MySQL:
		finest = spec.Micros
	case spec.Oracle:
		span = julianEra
	}
	for unit := spec.Millis; unit <= finest; unit++ {
		if span.hold(d, unit) {
			return unit, finest
		}
	}
	return spec.NoUnit, finest
}

// dateUnit is for a date column. Oracle's DATE has a clock, and is sent as its timestamps are.
func (c *Converter) dateUnit(d *decimal) (spec.Unit, error) {
	switch {
	case c.Connector == spec.Oracle:
		return c.timestampUnit(d, spec.Millis)
	case c.Connector == spec.PostgreSQL && postgresDates.hold(d, spec.Days), julianEra.hold(d, spec.Days):
		return spec.Days, nil
	}
	return spec.NoUnit, errNoFit
}

// timestampUnit is for a column that mirrors one with no zone, whose unit should be declared.
func (c *Converter) timestampUnit(d *decimal, declared spec.Unit) (spec.Unit, error) {
	plausible := d.plausibleUnit()
	coarsest, finest := c.fitting(d)
	switch {
	case d.isZero():
		return declared, nil
	case plausible != spec.NoUnit && plausible < declared:
		return plausible, errTwoUnits
	case c.Connector == spec.PostgreSQL:
		return postgresUnit(d, declared, plausible)
	case coarsest == spec.NoUnit:
		return coarsest, errNoFit
	case coarsest == finest && (c.Connector != spec.UnknownConnector || plausible == finest):
		return coarsest, nil
	case coarsest == spec.Nanos: // or microseconds of PostgreSQL, which has more years
		return coarsest, errTwoUnits
	case coarsest == spec.Millis && declared == spec.Millis:
		return spec.Millis, nil
	case coarsest == spec.Millis && c.mayBeMillis(d), finest == spec.Nanos && c.mayBeNanos(d):
		return coarsest, errTwoUnits
	}
	return spec.Micros, nil
}

// postgresUnit trusts the precision, since the source's types are the target's. A finer
// unit wins only where the declared one gives a time thousands of years away.
func postgresUnit(d *decimal, declared, plausible spec.Unit) (spec.Unit, error) {
	switch {
	case plausible != spec.NoUnit:
		return plausible, nil
	case declared == spec.Millis && !julianEra.hold(d, declared):
		return declared, errTwoUnits
	}
	return declared, nil
}

// mayBeMillis is for a count that fits as milliseconds, in a column that has room for more.
// A plain timestamp says nothing against them: it is what a DATETIME, or Oracle's DATE, is copied as.
func (c *Converter) mayBeMillis(d *decimal) bool {
	return !c.scaled && c.Connector != spec.UnknownConnector || history.hold(d, spec.Millis) || d.endsAYear(spec.Millis)
}

// mayBeNanos is for a count that fits as microseconds. As nanoseconds it is within eight
// years of 1970, and no column of PostgreSQL can declare those. They are SQL Server's default.
func (c *Converter) mayBeNanos(d *decimal) bool {
	usual := lifetimes.hold(d, spec.Micros) || firstDay.hold(d, spec.Micros) || lastDay.hold(d, spec.Micros)
	return !usual || c.Connector == spec.SQLServer && d.isWholeSeconds(spec.Nanos)
}

// instantUnit is for a timestamptz. It mirrors no column that is sent as a count, so the
// number may as well be an application's own, in any unit.
func (c *Converter) instantUnit(d *decimal) (spec.Unit, error) {
	plausible := d.plausibleUnit()
	coarsest, finest := c.fitting(d)
	switch {
	case d.isZero():
		return spec.Millis, nil
	case plausible == spec.Micros && c.Connector == spec.SQLServer && c.mayBeNanos(d):
		return plausible, errTwoUnits
	case plausible != spec.NoUnit:
		return plausible, nil
	case coarsest == finest && c.Connector != spec.UnknownConnector && c.Connector != spec.PostgreSQL:
		return coarsest, nil
	}
	return plausible, errNoUnit
}

// clockUnit is for a time of day.
func (c *Converter) clockUnit(d *decimal) (spec.Unit, error) {
	declared := c.declaredUnit()
	switch {
	case c.Connector == spec.MySQL && c.scaled && c.places == 0 && !d.isWholeSeconds(spec.Micros) && oneDay.hold(d, spec.Millis):
		return declared, errTwoUnits // a TIME(0) has no fraction, so this may be time.precision.mode=connect
	case c.Connector == spec.MySQL, d.isZero():
		return spec.Micros, nil
	case c.Connector == spec.Oracle: // which has no such type
		return declared, errNeedsUnit
	case c.Connector == spec.SQLServer && !oneDay.hold(d, spec.Micros):
		return spec.Nanos, nil
	case !oneDay.hold(d, declared):
		return declared, errDayUnit
	case c.Connector == spec.SQLServer && declared == spec.Micros && (oneDay.hold(d, spec.Millis) || d.isWholeSeconds(spec.Nanos)),
		c.Connector == spec.UnknownConnector && declared == spec.Millis && d.isWholeSeconds(spec.Micros): // as MySQL's would be
		return declared, errTwoUnits
	}
	return declared, nil
}

// spanUnit is for an interval. SQL Server has none, so its number is a time of day.
func (c *Converter) spanUnit(d *decimal) (spec.Unit, error) {
	if c.Connector == spec.SQLServer {
		return c.clockUnit(d)
	}
	return spec.Micros, nil
}
