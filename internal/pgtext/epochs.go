package pgtext

import (
	"bytes"
	"errors"
	"strconv"
	"time"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// These are the spellings that wrap a count since 1970, and so name its unit.

var errSecondsAndNanos = errors.New(`an object that is not the whole seconds and nanos of a time, such as {"seconds":1930795506,"nanos":0}`)

// appendDotNetDate converts /Date(1930795506000+0200)/. The number is milliseconds in UTC,
// and the offset only tells what the writer's clock showed.
func (c *Converter) appendDotNetDate(dst, text []byte) (_ []byte, ok bool, err error) {
	// The slashes are escaped in JSON, and stay so in a string that was quoted twice.
	text, opened := bytes.CutPrefix(bytes.TrimPrefix(text, []byte(`\`)), []byte("/Date("))
	count, end, _ := bytes.Cut(text, []byte(")"))
	if !opened || len(count) == 0 || string(end) != "/" && string(end) != `\/` {
		return dst, false, nil
	}
	var zone moment
	if i := bytes.LastIndexAny(count, "+-"); i > 0 {
		if offset := timeText(count[i:]); !offset.zone(&zone) || len(offset) > 0 {
			return dst, false, nil
		}
		count = count[:i]
	}
	millis, err := strconv.ParseInt(string(count), 10, 64)
	if err != nil || millis/1000 > maxSeconds || millis/1000 < -maxSeconds {
		return dst, true, errRange
	}
	t := time.UnixMilli(millis).UTC()
	if zone.zoned && c.family == familyDate {
		return c.appendTime(dst, t.Add(time.Duration(zone.offset)*time.Second)), true, nil
	}
	return c.appendInstant(dst, t), true, nil
}

// appendSecondsAndNanos converts an instant or a duration as Protobuf's classes, Java's and
// Firestore's come out of a JSON library. A part that is zero may be left out.
func (c *Converter) appendSecondsAndNanos(dst []byte, v *decode.Value) ([]byte, error) {
	var seconds, nanos int64
	found, members := false, v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		n, err := strconv.ParseInt(string(m.Value.Content()), 10, 64)
		switch string(m.Name) {
		case "seconds", "_seconds", "epochSecond":
			seconds = n
		case "nanos", "nano", "nanoseconds", "_nanoseconds":
			nanos = n
		default:
			return dst, errSecondsAndNanos
		}
		if found = true; err != nil {
			return dst, errSecondsAndNanos
		}
	}
	switch {
	case !found, nanos >= 1e9, nanos <= -1e9, nanos < 0 && c.family != familyInterval:
		return dst, errSecondsAndNanos
	case seconds > maxSeconds, seconds < -maxSeconds:
		return dst, errRange
	}
	t := time.Unix(seconds, nanos).UTC()
	if c.family != familyInterval {
		return c.appendInstant(dst, t), nil
	}
	if t.Unix() < 0 {
		dst, t = append(dst, '-'), time.Unix(-seconds, -nanos)
	}
	return appendClock(dst, int(t.Unix()), t.Nanosecond()), nil
}
