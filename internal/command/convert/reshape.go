package convert

import (
	"cmp"
	"regexp"
	"strings"
)

// reshape follows a stock transform of a key's or a value's fields. It reports
// whether it knows the kind.
func (t transform) reshape(kind string, p *part) bool {
	t.option("replace.null.with.default")
	if strings.EqualFold(t.option("field.syntax.version"), "V2") {
		return false
	}
	switch kind {
	case "ReplaceField":
		p.drop(splitList(t.option("exclude", "blacklist")))
		if include := splitList(t.option("include", "whitelist")); include != nil {
			*p = p.pick(include)
		}
		if renames := splitPairs(t.option("renames")); renames != nil {
			p.rename(renames)
			t.note(t.key, "a renamed field's column is filled only from the old name, so a record that already has the new name leaves it unfilled")
		}
	case "InsertField":
		t.insert(p)
	case "ExtractField":
		f, ok := p.find(t.option("field"))
		if !ok {
			return false
		}
		*p = part{rest: f.from, whole: f, fields: map[string]field{}, by: t.key}
	case "HoistField":
		name := t.option("field")
		if p.rest == "" || len(p.fields)+len(p.dropped) > 0 {
			return false
		}
		*p = closedPart(map[string]field{name: p.whole})
	case "Flatten":
		if p.rest == "" {
			return false
		}
		p.flatten(cmp.Or(t.option("delimiter"), "."), t.key)
	case "MaskField":
		names := splitList(t.option("fields"))
		p.drop(names)
		t.fail("MaskField has no counterpart, so these fields are skipped: %s; const gives a column a fixed value", strings.Join(names, ", "))
	case "Cast":
		t.cast(p)
	case "TimestampConverter":
		t.convertTime(p)
	default:
		return false
	}
	return true
}

func (t transform) insert(p *part) {
	add := func(option string, f field) {
		// A final ! or ? says whether the field is required.
		if name := strings.TrimRight(t.option(option), "!?"); name != "" {
			p.fields[name] = f
		}
	}
	for _, source := range []string{"partition", "offset", "timestamp"} {
		add(source+".field", field{from: source})
	}
	add("static.field", field{constant: t.option("static.value")})
	switch r := t.record; {
	case r.name == r.sample:
		add("topic.field", field{from: "topic"})
	case !hasMark(r.name):
		add("topic.field", field{constant: r.name})
	case t.option("topic.field") != "":
		add("topic.field", field{from: "topic"})
		t.fail("topic.field held the topic's name after routing, and now holds the name in Kafka")
	}
}

var castTypes = map[string]string{
	"int8": "smallint", "int16": "smallint", "int32": "integer", "int64": "bigint",
	"float32": "real", "float64": "double precision", "boolean": "boolean", "string": "text",
}

func (t transform) cast(p *part) {
	for _, pair := range splitPairs(t.option("spec")) {
		f, ok := p.find(pair[0])
		if f.typeName = castTypes[strings.ToLower(pair[1])]; f.typeName == "" || f.unit+f.layout != "" {
			t.fail("casts a whole key or value, or a converted time, which a route cannot do")
		} else if ok {
			p.fields[pair[0]] = f
		}
	}
	t.note(t.key, "a column's type does the cast; a value that does not fit, such as a fraction for an integer, is bad and is not cut")
}

var (
	timeTypes = map[string]string{"Timestamp": "timestamp", "Date": "date"}
	timeUnits = map[string]string{"seconds": "s", "milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}
	// isoFormat needs no layout. Without one, an epoch number is still read, as the transform does.
	isoFormat = regexp.MustCompile(`^yyyy-MM-dd(('T'| )HH:mm(:ss(\.S+)?)?('Z'|Z|X+)?)?$`)
	javaToken = regexp.MustCompile(`'[^']*'|y+|M+|d+|H+|h+|m+|s+|S+|E+|X+|Z+|.`)
	strftime  = map[string]string{
		"yyyy": "%Y", "yy": "%y", "MM": "%m", "MMM": "%b", "MMMM": "%B", "dd": "%d", "EEE": "%a", "EEEE": "%A",
		"HH": "%H", "hh": "%I", "a": "%p", "mm": "%M", "ss": "%S", "SSS": "%f", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z",
		"z": "%Z", "''": "'", "%": "%%",
	}
)

func (t transform) convertTime(p *part) {
	name, format := t.option("field"), t.option("format")
	f, ok := p.find(name)
	f.typeName = timeTypes[t.option("target.type")]
	if name == "" || f.typeName == "" {
		t.fail("only a field's conversion to Timestamp or Date has a counterpart")
		return
	}
	unit := timeUnits[t.choice(t.key+".unix.precision", "milliseconds", "seconds", "microseconds", "nanoseconds")]
	if format == "" || isoFormat.MatchString(format) {
		f.unit = unit
	} else if f.layout = layoutOf(format); f.layout == "" {
		t.fail("its format has no strftime counterpart: give the column a layout")
	}
	if strings.Contains(format, "SSSS") {
		t.note(t.key, "the digits after the seconds are read as a fraction, where Java counts them all as milliseconds")
	}
	hasZone := strings.ContainsAny(strings.ReplaceAll(format, "'Z'", ""), "XZz")
	if t.timeZone() != "" && (f.typeName == "date" || format != "" && !hasZone) {
		t.fail("worked in UTC, and the route reads dates, and times that name no zone, in time_zone")
	}
	if ok {
		p.fields[name] = f
	}
}

// layoutOf translates a pattern of Java's SimpleDateFormat, or returns nothing.
func layoutOf(format string) (layout string) {
	for _, token := range javaToken.FindAllString(format, -1) {
		switch directive, letter := strftime[token], token[0]|0x20; {
		case directive != "":
			layout += directive
		case 'a' <= letter && letter <= 'z':
			return ""
		default:
			layout += strings.ReplaceAll(strings.Trim(token, "'"), "%", "%%")
		}
	}
	return layout
}
