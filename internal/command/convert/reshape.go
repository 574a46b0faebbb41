package convert

import (
	"cmp"
	"strings"
)

// reshape follows a stock transform of a key's or a value's fields. It reports
// whether it knows the kind.
func (t transform) reshape(kind string, p *part) bool {
	t.replacesNulls()
	if strings.EqualFold(t.option("field.syntax.version"), "V2") {
		if kind == "MaskField" { // what can be hidden still is
			t.mask(p)
		}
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
		// A field that a transform has changed, or that was flattened, has none of its own.
		*p = part{rest: f.from, whole: f, flat: f.changed() || p.delimiter != "", fields: map[string]field{}, by: t.key}
	case "HoistField":
		name := t.option("field")
		if p.rest == "" || len(p.fields)+len(p.dropped) > 0 {
			return false
		}
		*p = closedPart(map[string]field{name: p.whole})
	case "Flatten":
		return t.flatten(p)
	case "MaskField":
		t.mask(p)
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

// flatten follows Flatten, and reports whether it can.
func (t transform) flatten(p *part) bool {
	delimiter := cmp.Or(t.option("delimiter"), ".")
	if p.rest == "" || t.connector.has(t.key+".delimiter") && t.option("delimiter") == "" {
		return false
	}
	for _, name := range p.names() {
		if f := p.fields[name]; p.nested == nil && f.byName != "" && f.byName != name && !f.changed() {
			t.note(t.key, "%s was renamed before it was flattened; if it is an object, give each of its fields a column with a source", name)
		}
	}
	p.flatten(delimiter, t.key)
	return true
}

// replacesNulls says what a transform that copies a record's fields did to the null ones.
func (t transform) replacesNulls() {
	if !strings.EqualFold(t.option("replace.null.with.default"), "false") {
		t.note("replace.null.with.default", nullsStay)
	}
}
