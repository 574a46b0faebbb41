package shape

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// MaxPartitions is the number of partitions beyond which no table is given more.
const MaxPartitions = 5000

// Moment is a value of a partition key, in microseconds since 1970. A date, or a timestamp
// with no zone, counts as if it were in UTC.
type Moment int64

// The moments that are no time. The infinities lie inside the bounds MINVALUE and MAXVALUE.
const (
	MinValue Moment = math.MinInt64
	Infinity Moment = 9e18
	MaxValue Moment = math.MaxInt64
	// NullMoment lies in no range.
	NullMoment = MaxValue
)

// Timeline is the partitions of a table that is partitioned by a range of time.
type Timeline struct {
	Column *Column
	// Zoned says that the column is a timestamptz.
	Zoned bool
	// Count is how many partitions the table has, at all levels.
	Count int
	Root  *Level
}

// Level is the table, or a partition of it that is partitioned by a range of the same column.
type Level struct {
	Relation
	// Default is its DEFAULT partition, or nil.
	Default *Relation
	// Ranges are in order.
	Ranges []Range
}

// Relation is a table or a partition, by names that are not quoted.
type Relation struct{ Schema, Name string }

// String returns the name as it stands in SQL.
func (r Relation) String() string { return spec.QuoteName(r.Schema) + "." + spec.QuoteName(r.Name) }

// Range is the moments from From on and before To. Below is set if its partition is a [Level].
type Range struct {
	From, To Moment
	Below    *Level
}

// Holds reports whether at lies in r.
func (r Range) Holds(at Moment) bool { return r.From <= at && at < r.To }

// Find returns the range of the partition that takes at. If there is none, it returns the
// gap in which at lies, and the level that has the gap.
func (t *Timeline) Find(at Moment) (found Range, lacking *Level) {
	found = Range{MinValue, MaxValue, t.Root}
	for found.Below != nil {
		level, ranges := found.Below, found.Below.Ranges
		i := sort.Search(len(ranges), func(i int) bool { return ranges[i].To > at })
		if i < len(ranges) && ranges[i].Holds(at) {
			found = Range{max(found.From, ranges[i].From), min(found.To, ranges[i].To), ranges[i].Below}
			continue
		}
		if i > 0 {
			found.From = max(found.From, ranges[i-1].To)
		}
		if i < len(ranges) {
			found.To = min(found.To, ranges[i].From)
		}
		return Range{From: found.From, To: found.To}, level
	}
	return found, nil
}

// Any reports whether l, which may be nil, or a level below it passes the test.
func (l *Level) Any(test func(*Level) bool) bool {
	return l != nil && (test(l) || slices.ContainsFunc(l.Ranges, func(r Range) bool { return r.Below.Any(test) }))
}

// NewPartition is a partition to be made.
type NewPartition struct {
	Range
	Parent *Level
	// Name is empty until one is chosen, and Suffix is what it ends in, such as _2025_01.
	Name, Suffix string
	// Lower and Upper are the bounds as PostgreSQL reads them.
	Lower, Upper string
}

var (
	errTimeless = errors.New("it is NULL or infinite, and the table has no DEFAULT partition to take that")
	errTooLate  = errors.New("it is over a year ahead, and no partition is created for that")
	errTooEarly = errors.New("it is before the year 1, and no partition is created for that")
)

// Needs returns the partition that is to be made for at, or nil if the table takes that as it
// is. Its error is a [ValueError].
func (t *Timeline) Needs(at Moment, period spec.PartitionPeriod, zone *time.Location, now time.Time) (*NewPartition, error) {
	gap, level := t.Find(at)
	timeless := at <= -Infinity || at >= Infinity
	switch {
	case level == nil, timeless && level.Default != nil:
		return nil, nil
	case timeless:
		return nil, &ValueError{t.Column, errTimeless}
	case at > Moment(now.AddDate(1, 0, 0).UnixMicro()):
		return nil, &ValueError{t.Column, errTooLate}
	case at < Moment(time.Time{}.AddDate(0, 0, -1).UnixMicro()): // the year 1 may begin a day early in the route's zone
		return nil, &ValueError{t.Column, errTooEarly}
	}
	if !t.Zoned {
		zone = time.UTC
	}
	first, next, suffix := periodOf(time.UnixMicro(int64(at)).In(zone), period)
	from, to := midnight(first, zone), midnight(next, zone)
	if at >= to { // the clock was put back over midnight, and at is in the repeated time
		first, next, suffix = periodOf(next, period)
		from, to = midnight(first, zone), midnight(next, zone)
	}
	p := &NewPartition{Range: Range{From: max(from, gap.From), To: min(to, gap.To)}, Parent: level, Suffix: suffix}
	p.Lower, p.Upper = t.spell(p.From), t.spell(p.To)
	return p, nil
}

// periodOf returns, as dates in UTC, the first day of the period that has at's date, and of the next.
func periodOf(at time.Time, period spec.PartitionPeriod) (first, next time.Time, suffix string) {
	day := time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, time.UTC)
	switch period {
	case spec.Week:
		first = day.AddDate(0, 0, -(int(day.Weekday())+6)%7)
		year, week := first.ISOWeek()
		return first, first.AddDate(0, 0, 7), fmt.Sprintf("_%04d_w%02d", year, week)
	case spec.Month:
		first = day.AddDate(0, 0, 1-day.Day())
		return first, first.AddDate(0, 1, 0), first.Format("_2006_01")
	case spec.Year:
		first = day.AddDate(0, 0, 1-day.YearDay())
		return first, first.AddDate(1, 0, 0), first.Format("_2006")
	}
	return day, day.AddDate(0, 0, 1), day.Format("_2006_01_02")
}

// midnight returns the first moment at which the zone's clocks show the day or a later one. A
// change of the clocks may skip 00:00 or repeat it, and time.Date does not say what it does then.
func midnight(day time.Time, zone *time.Location) Moment {
	const pastAnyOffset = 26 * time.Hour
	for at := day.Add(-pastAnyOffset).In(zone); ; {
		_, offset := at.Zone()
		_, change := at.ZoneBounds()
		shown := day.Add(-time.Duration(offset) * time.Second)
		if !change.After(at) || shown.Before(change) {
			return Moment(max(shown.UnixMicro(), at.UnixMicro()))
		}
		at = change
	}
}

func (t *Timeline) spell(at Moment) string {
	when, layout, era := time.UnixMicro(int64(at)).UTC(), "-01-02 15:04:05.999999", ""
	if t.Zoned {
		layout += "-07"
	} else if !t.Column.Type.IsTimestamp() {
		layout = "-01-02"
	}
	year := when.Year()
	if year < 1 {
		year, era = 1-year, " BC"
	}
	return fmt.Sprintf("%04d%s%s", year, when.Format(layout), era)
}

// NameFor returns the partition's name at a try that counts from 1. It fits PostgreSQL's length.
func (p *NewPartition) NameFor(table string, try int) string {
	suffix := p.Suffix
	if try > 1 {
		suffix += fmt.Sprint("_", try)
	}
	return strings.ToValidUTF8(table[:min(len(table), spec.MaxName-len(suffix))], "") + suffix
}
