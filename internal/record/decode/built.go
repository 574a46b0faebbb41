package decode

import (
	"encoding/base64"
	"strconv"
	"time"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// spelling is how a number reads inside a container.
type spelling uint8

const (
	asWritten spelling = iota
	asString           // NaN and the infinities
	asTime             // a count, in ISO 8601 if that can spell it
)

// built reports whether v is a container that a [Builder] made. Most are rows, which
// are only ever taken apart, so its JSON text is not written until it is asked for.
func (v *Value) built() bool { return v.Kind >= Array && v.Text == nil }

// appendBuilt appends v as it reads inside a container that a [Builder] made.
func (v *Value) appendBuilt(dst []byte) []byte {
	switch {
	case v.built():
		return v.appendMembers(dst)
	case v.Kind == Absent:
		return append(dst, "null"...)
	case v.Kind == Bytes:
		return appendBase64(dst, v.Text)
	case v.escaped: // in one spelling, whichever the record had
		return AppendQuoted(dst, v.Content())
	case v.Kind == String, v.inJSON == asString:
		return append(append(append(dst, '"'), v.Text...), '"')
	case v.inJSON == asTime:
		n, _ := strconv.ParseInt(string(v.Text), 10, 64) // the builder has seen that it is one
		if at, layout := calendar(n, v.Unit, v.Time); layout != "" {
			return append(at.AppendFormat(append(dst, '"'), layout), '"')
		}
	}
	return append(dst, v.Text...)
}

func (v *Value) appendMembers(dst []byte) []byte {
	opener := byte('[')
	if v.Kind == Object {
		opener = '{'
	}
	dst = append(dst, opener)
	for i := range v.members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.Kind == Object {
			dst = append(AppendQuoted(dst, v.members[i].Name), ':')
		}
		dst = v.members[i].Value.appendBuilt(dst)
	}
	return append(dst, closerOf(opener))
}

func appendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// calendar returns no layout for a duration, or for a time that ISO 8601 does
// not spell.
func calendar(n int64, unit spec.Unit, kind TimeKind) (at time.Time, layout string) {
	switch {
	case unit == spec.Nanos:
		at = time.Unix(0, n)
	case unit == spec.Micros:
		at = time.UnixMicro(n)
	case unit == spec.Millis:
		at = time.UnixMilli(n)
	case unit == spec.Seconds && n>>40 == n>>63:
		at = time.Unix(n, 0)
	case unit == spec.Days && n>>31 == n>>63:
		at = time.Unix(n*86400, 0)
	default:
		return at, ""
	}
	if at = at.UTC(); at.Year() < 1 || at.Year() > 9999 || kind == TimeOfDay && (n < 0 || at.Unix() >= 86400) {
		return at, ""
	}
	return at, [...]string{
		Instant: time.RFC3339Nano, LocalTimestamp: "2006-01-02T15:04:05.999999999",
		Date: time.DateOnly, TimeOfDay: "15:04:05.999999999", Duration: "",
	}[kind]
}
