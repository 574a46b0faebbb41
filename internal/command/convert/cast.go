package convert

import "strings"

var castTypes = map[string]string{
	"int8": "smallint", "int16": "smallint", "int32": "integer", "int64": "bigint",
	"float32": "real", "float64": "double precision", "boolean": "boolean", "string": "text",
}

// cast follows Cast, whose spec is field:type pairs, or one type for the whole.
func (t transform) cast(p *part) {
	for _, pair := range splitPairs(t.option("spec")) {
		name, to := pair[0], strings.ToLower(pair[1])
		if to == "" {
			name, to = "", strings.ToLower(pair[0])
		}
		if castTypes[to] == "" {
			t.fail("its spec has a type that Cast does not know, and that field was left as it is")
			continue
		}
		t.edit(p, name, func(f *field) { t.castField(f, to) })
	}
}

func (t transform) castField(f *field, to string) {
	typeName := castTypes[to]
	switch {
	case f.masked && f.typeName == "", f.isTime() && (f.typeName != "timestamp" || to != "int64"):
		t.fail("casts a converted time, or a masked field of unknown type, and that field was left as it is: give its column sql")
		return
	case f.isTime():
		f.sql = epochOf(f.operand(""), "milliseconds")
	case to == "string":
		if f.changed() {
			f.sql = f.operand("") + "::text"
		}
		t.note(t.key, "as a string, a float or a time may be spelled otherwise than by Java, which writes 1.0E10 and 2031-03-09T04:05:06.000Z")
	case to == "boolean":
		f.sql = t.truthOf(f)
	default:
		f.sql = t.numberOf(f, to)
	}
	f.typeName = typeName
}

// numberOf is the field as a number. Java takes a boolean for 1 or 0, and cuts a fraction off.
func (t transform) numberOf(f *field, to string) string {
	text := textOperand(f)
	read := "trunc(" + text + "::numeric)"
	if strings.HasPrefix(to, "float") {
		read = text + "::" + castTypes[to]
	}
	sql := "(case " + text + " when 'true' then 1 when 'false' then 0 else " + read + " end)"
	t.note(t.key, "a number that is too large for the type is bad, where Java wrapped it around, and so is a field that its schema calls a time")
	switch to {
	case "int8": // PostgreSQL has no such type, and this fails outside its range
		return "(" + sql + " * 256)::smallint / 256"
	case "float64":
		t.note(t.key, "a float32 keeps its digits as a float64, where Java made 0.10000000149011612 of 0.1")
	}
	return sql + "::" + castTypes[to]
}

// truthOf is the field as a boolean. Of strings Java takes only true for true, so "1" is false where 1 is not.
func (t transform) truthOf(f *field) string {
	switch {
	case f.typeName == "text", f.typeName == "boolean":
		return "lower(" + textOperand(f) + ") = 'true'"
	case f.changed():
		return "trunc(" + textOperand(f) + "::numeric) <> 0"
	case !t.keepsKind(f):
		t.note(t.key, "as a boolean, a string of digits counts as a number, where Java took it for false")
		text := textOperand(f)
		return "case when " + text + " ~ '^-?[0-9][0-9.eE+-]*$' then trunc(" + text + "::numeric) <> 0 else lower(" + text + ") = 'true' end"
	}
	json := f.operand("jsonb")
	return "case jsonb_typeof(" + json + ") when 'number' then trunc(" + json + "::numeric) <> 0 else lower(" + json + " #>> '{}') = 'true' end"
}

func textOperand(f *field) string {
	if f.sql != "" {
		return f.operand("") + "::text"
	}
	return f.operand("text")
}
