package convert

import (
	"regexp"
	"strings"
)

var (
	timeUnits = map[string]string{"seconds": "s", "milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}
	// toMillis and fromMillis are arithmetic on whole numbers, which cuts toward zero as Java's does.
	toMillis   = map[string]string{"seconds": " * 1000", "microseconds": " / 1000", "nanoseconds": " / 1000000"}
	fromMillis = map[string]string{"seconds": " / 1000", "microseconds": " * 1000", "nanoseconds": " * 1000000"}
	// isoFormat needs no layout. Without one, an epoch number is still read, as the transform does.
	isoFormat = regexp.MustCompile(`^yyyy-MM-dd(('T'| )HH:mm(:ss(\.S+)?)?('Z'|Z|X+)?)?$`)
	javaToken = regexp.MustCompile(`(?s)''|'(?:[^']|'')*'|y+|M+|d+|H+|h+|m+|s+|S+|E+|X+|Z+|.`)
	strftime  = map[string]string{
		"yyyy": "%Y", "yy": "%y", "MM": "%m", "MMM": "%b", "MMMM": "%B", "dd": "%d", "EEE": "%a", "EEEE": "%A",
		"HH": "%H", "hh": "%I", "a": "%p", "mm": "%M", "ss": "%S", "SSS": "%f", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z",
		"z": "%Z",
	}
	// toChar has the zone as text, since the transform always writes UTC.
	toChar = map[string]string{
		"yyyy": "YYYY", "yy": "YY", "M": "FMMM", "MM": "MM", "MMM": "Mon", "MMMM": "FMMonth", "d": "FMDD", "dd": "DD",
		"EEE": "Dy", "EEEE": "FMDay", "H": "FMHH24", "HH": "HH24", "h": "FMHH12", "hh": "HH12", "a": "AM", "mm": "MI", "ss": "SS",
		"SSS": "MS", "Z": `"+0000"`, "X": `"Z"`, "XX": `"Z"`, "XXX": `"Z"`, "z": `"UTC"`,
	}
)

// convertTime follows TimestampConverter, which works in UTC and in whole milliseconds.
func (t transform) convertTime(p *part) {
	target, format := t.option("target.type"), t.option("format")
	precision := t.choice(t.key+".unix.precision", "milliseconds", "seconds", "microseconds", "nanoseconds")
	t.edit(p, t.option("field"), func(f *field) {
		read := format
		if target == "string" {
			read = "" // the format is then for writing
		}
		raw := !f.changed()
		instant, ok := t.readTime(f, read, precision)
		if !ok {
			return
		}
		inUTC := "(" + instant + " at time zone 'UTC')"
		switch {
		case target == "Timestamp" && instant == hole:
			f.typeName = "timestamp"
		case target == "Timestamp":
			f.sql, f.typeName = instant, "timestamp"
		case target == "Date" && raw && instant == hole && !hasZone(format) && t.timeZone() == "":
			f.typeName = "date"
		case target == "Date":
			f.sql, f.typeName = inUTC+"::date", "date"
		case target == "Time":
			f.sql, f.typeName = inUTC+"::time", "time"
		case target == "unix":
			f.sql, f.typeName = epochOf(instant, precision), "bigint"
		case target == "string" && templateOf(format) != "":
			f.sql, f.typeName = "to_char("+inUTC+", "+quoteText(templateOf(format))+")", "text"
		default:
			t.fail("its target.type or its format has no counterpart: give the column sql")
		}
	})
}

// readTime returns the field as an expression of type timestamptz.
func (t transform) readTime(f *field, format, precision string) (instant string, ok bool) {
	ofCount := func(count string) string {
		return "(timestamptz 'epoch' + (" + count + toMillis[precision] + " || ' ms')::interval)"
	}
	switch {
	case f.typeName == "timestamp":
		return f.operand(""), true
	case f.typeName == "date":
		return "(" + f.operand("") + "::timestamp at time zone 'UTC')", true
	case f.typeName == "bigint":
		return ofCount(f.operand("")), true
	case f.sql != "":
		t.fail("reads a time from what another transform made, and was left out: give the column sql")
		return "", false
	case format == "" && (precision == "microseconds" || precision == "nanoseconds"):
		return ofCount(f.operand("bigint")), true
	case format == "" || isoFormat.MatchString(format):
		f.unit = timeUnits[precision]
	default:
		if f.layout = layoutOf(format); f.layout == "" {
			t.fail("its format has no strftime counterpart: give the column a layout")
		}
	}
	if strings.Contains(format, "S") {
		t.note(t.key, "the digits after the seconds are read as a fraction, where Java counts them as milliseconds, however many they are")
	}
	if format != "" {
		t.note(t.key, "a time is read whole and strictly, where Java passed over text after the format and took 31 February for March")
	}
	if strings.Contains(f.layout, "%y") {
		t.note(t.key, "a year of two digits is from 1969 to 2068, where Java put it within 80 years before today and 20 after")
	}
	if t.timeZone() != "" && format != "" && !hasZone(format) && !strings.Contains(format, "'Z'") {
		t.fail("read times that name no zone in UTC, and the route reads them in time_zone")
	}
	f.typeName, f.inputType = "", "timestamptz"
	if f.unit == "us" || f.unit == "ns" {
		return "date_trunc('milliseconds', " + hole + ")", true
	}
	return hole, true
}

func epochOf(instant, precision string) string {
	return "floor(extract(epoch from " + instant + ") * 1000)::bigint" + fromMillis[precision]
}

func hasZone(format string) bool {
	for _, token := range javaToken.FindAllString(format, -1) {
		if strings.ContainsAny(token[:1], "XZz") {
			return true
		}
	}
	return false
}

// translate spells a pattern of Java's SimpleDateFormat with other directives, or returns nothing.
func translate(format string, directives map[string]string, literal func(string) string) (parts []string) {
	for _, token := range javaToken.FindAllString(format, -1) {
		switch letter := token[0] | 0x20; {
		case directives[token] != "":
			parts = append(parts, directives[token])
		case 'a' <= letter && letter <= 'z', token == "'":
			return nil
		case token[0] == '\'' && token != "''":
			token = token[1 : len(token)-1]
			fallthrough
		default:
			parts = append(parts, literal(strings.ReplaceAll(token, "''", "'")))
		}
	}
	return parts
}

// layoutOf is a format in strftime's directives.
func layoutOf(format string) string {
	return strings.Join(translate(format, strftime, strings.NewReplacer("%", "%%").Replace), "")
}

// templateOf is a format for PostgreSQL's to_char.
func templateOf(format string) (template string) {
	literal := func(text string) string {
		if strings.Trim(text, "-/:. ") == "" {
			return text
		}
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
	}
	for _, part := range translate(format, toChar, literal) {
		if part[0] == 'D' && strings.HasSuffix(template, "D") { // DDD is another directive
			template += `""`
		}
		template += part
	}
	return template
}
