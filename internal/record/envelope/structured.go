package envelope

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

var errStructuredTime = errors.New("a structured time with a part that is not known, or not a whole number")

// appendStructuredTime spells one of Debezium's structured times, whose column would have
// the type sql.
func appendStructuredTime(dst []byte, v *decode.Value, sql string) ([]byte, error) {
	var year, month, day, hour, minute, second, nanos, offset int64
	parts := map[string]*int64{
		"year": &year, "month": &month, "day": &day, "hour": &hour, "minute": &minute, "second": &second,
		"nano": &nanos, "offsetsecond": &offset,
	}
	members := v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		name := strings.TrimSuffix(string(decode.FoldName(nil, m.Name)), "s")
		switch text := bytes.ToLower(m.Value.Text); {
		case m.Value.Kind == decode.Null, name == "zoneid", name == "precision":
		case name == "specialvalue" && bytes.HasSuffix(text, []byte("infinity")):
			if text[0] == '-' || text[0] == 'n' {
				dst = append(dst, '-')
			}
			return append(dst, "infinity"...), nil
		default:
			n, err := strconv.ParseInt(string(text), 10, 64)
			if err != nil || parts[name] == nil {
				return dst, errStructuredTime
			}
			*parts[name] = n
		}
	}
	if sql == "interval" {
		return fmt.Appendf(dst, "%+d years %+d months %+d days %+d hours %+d minutes %+d seconds %+d microseconds",
			year, month, day, hour, minute, second, nanos/1000), nil
	}
	if nanos < 0 || nanos >= 1e9 {
		return dst, errStructuredTime
	}
	if sql != "time" && sql != "timetz" {
		if dst = fmt.Appendf(dst, "%04d-%02d-%02d", year, month, day); sql == "date" {
			return dst, nil
		}
		dst = append(dst, 'T')
	}
	dst = fmt.Appendf(dst, "%02d:%02d:%02d.%09d", hour, minute, second, nanos)
	if !strings.HasSuffix(sql, "tz") {
		return dst, nil
	}
	sign := '+'
	if offset < 0 {
		sign, offset = '-', -offset
	}
	if dst = fmt.Appendf(dst, "%c%02d:%02d", sign, offset/3600, offset/60%60); offset%60 != 0 {
		dst = fmt.Appendf(dst, ":%02d", offset%60)
	}
	return dst, nil
}
