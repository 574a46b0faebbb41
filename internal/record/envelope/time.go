package envelope

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// clock is a field that tells when a change was made. It counts units since 1970, or with
// no unit it is text.
type clock struct {
	field string
	unit  time.Duration
}

// clocks are the fields of each envelope's source, with the finest first.
var clocks = map[spec.Envelope][]clock{
	// The last two are the names in a CloudEvent.
	spec.Debezium:    {{"ts_us", time.Microsecond}, {"ts_ms", time.Millisecond}, {"tsus", time.Microsecond}, {"tsms", time.Millisecond}},
	spec.Maxwell:     {{"ts", time.Second}},
	spec.Canal:       {{"es", time.Millisecond}},
	spec.DMS:         {{"timestamp", 0}},
	spec.GoldenGate:  {{"op_ts", 0}},
	spec.Cockroach:   {{"updated", time.Nanosecond}, {"mvcc_timestamp", time.Nanosecond}, {"ts_ns", time.Nanosecond}},
	spec.CloudEvents: {{"time", 0}},
}

// flatClocks are fields of a flattened event's row. Its Source cannot tell them from __ts_ms,
// which is when the connector read the change.
var flatClocks = []clock{{"__source_ts_us", time.Microsecond}, {"__source_ts_ms", time.Millisecond}}

// Time returns when the change was made at its source, or the zero time if the event does not
// tell. It needs the event's Source. zone is for a time that names none.
func (e *Event) Time(envelope spec.Envelope, zone *time.Location) (time.Time, error) {
	object, fields := &e.Source, clocks[envelope]
	if e.flattened {
		object, fields = new(either(e.Row, e.Before)), flatClocks
	}
	for _, c := range fields {
		if v := Field(object, c.field); v.Kind > decode.Null {
			if t, ok := c.read(v.Content(), zone); ok {
				return t, nil
			}
			return time.Time{}, fmt.Errorf("the event's %s is not a time", c.field)
		}
	}
	return time.Time{}, nil
}

func (c clock) read(text []byte, zone *time.Location) (_ time.Time, ok bool) {
	if c.unit == 0 {
		for _, layout := range [...]string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02:15:04:05", time.DateTime + "Z07:00"} {
			if t, err := time.ParseInLocation(layout, string(bytes.ToUpper(text)), zone); err == nil {
				return t, true
			}
		}
		return time.Time{}, false
	}
	if c.unit == time.Nanosecond { // CockroachDB's, which has a counter after the point
		text, _, _ = bytes.Cut(text, []byte("."))
	}
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		perSecond := int64(time.Second / c.unit)
		const year10000 = 253402300800 // a count beyond it is in another unit
		return time.Unix(n/perSecond, n%perSecond*int64(c.unit)), n >= 0 && n/perSecond < year10000
	}
	since, err := time.ParseDuration(string(text) + map[time.Duration]string{time.Second: "s", time.Millisecond: "ms", time.Microsecond: "us"}[c.unit])
	return time.Unix(0, int64(since)), err == nil && since >= 0
}
