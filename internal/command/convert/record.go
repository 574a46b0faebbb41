package convert

import (
	"maps"
	"slices"
	"strings"
)

// record stands for a topic's records on their way through the transforms: it
// says where each of their parts comes from in the records that Kafka holds.
type record struct {
	subscription
	// name is the topic as the routers have left it.
	name       string
	key, value part
	// unwrapped says that the values were Debezium's events, and are now their rows.
	unwrapped bool
	// reshaped says that a transform has read or changed the value.
	reshaped bool
	// tombstones says that null values still arrive.
	tombstones bool
	// without are the headers for which a record is dropped.
	without []string
}

// part is a key or a value.
type part struct {
	// rest is the source of the fields that no transform has named, or of the
	// whole. It is empty if there are no other fields.
	rest string
	// flat says that the part has no fields, and is whole.
	flat  bool
	whole field
	// fields are those that transforms have named.
	fields map[string]field
	// dropped were taken out of rest, and moved were given other names.
	dropped, moved []string
	// delimiter joins the names of nested fields, if they were flattened.
	delimiter string
	// nested is the part as it was before it was flattened.
	nested *part
	// by is the transform that last took rest away from the top level.
	by string
}

// field is how a column is filled: from a source, or else with a constant.
type field struct {
	from, constant         string
	unit, layout, typeName string
}

func newPart(root, format string) part {
	return part{rest: root, flat: isFlat(format), whole: field{from: root}, fields: map[string]field{}}
}

func closedPart(fields map[string]field) part { return part{fields: fields} }

// pathSegment is a field's name as a source spells it.
func pathSegment(name string) string {
	if name == "" || strings.ContainsAny(name, `.[]" `) {
		return `."` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return "." + name
}

// find returns a field, unless the part is known to lack it.
func (p *part) find(name string) (field, bool) {
	if f, ok := p.fields[name]; ok {
		return f, true
	}
	if p.flat || p.rest == "" || slices.Contains(p.dropped, name) || slices.Contains(p.moved, name) {
		return field{}, false
	}
	if p.delimiter == "" || !strings.Contains(name, p.delimiter) {
		return field{from: p.rest + pathSegment(name)}, true
	}
	// The outer field may have been renamed or dropped before it was flattened.
	path := strings.Split(name, p.delimiter)
	f, _ := p.nested.find(path[0])
	if f.from == "" {
		return field{}, false
	}
	for _, name := range path[1:] {
		f = field{from: f.from + pathSegment(name)}
	}
	return f, true
}

// flatten finds nothing to do in a part that it has flattened before.
func (p *part) flatten(delimiter, by string) {
	if p.nested != nil {
		return
	}
	nested := *p
	nested.fields, nested.dropped, nested.moved = maps.Clone(p.fields), slices.Clone(p.dropped), slices.Clone(p.moved)
	p.nested, p.delimiter, p.by = &nested, delimiter, by
}

func (p *part) names() []string { return slices.Sorted(maps.Keys(p.fields)) }

func (p *part) drop(names []string) {
	for _, name := range names {
		// A field that a transform made is in no record, so no column needs to skip it.
		if f, named := p.fields[name]; !named || f.from == "value"+pathSegment(name) {
			p.dropped = append(p.dropped, name)
		}
		delete(p.fields, name)
	}
}

// pick returns a part of only these fields.
func (p *part) pick(names []string) part {
	picked := part{fields: map[string]field{}, delimiter: p.delimiter, by: p.by}
	for _, name := range names {
		if f, ok := p.find(name); ok {
			picked.fields[name] = f
		} else if slices.Contains(p.dropped, name) {
			picked.dropped = append(picked.dropped, name)
		}
	}
	return picked
}

// rename changes all names at once, so that two fields can swap theirs.
func (p *part) rename(pairs [][2]string) {
	renamed := map[string]field{}
	for _, pair := range pairs {
		if f, ok := p.find(pair[0]); ok {
			renamed[pair[1]] = f
		}
	}
	for _, pair := range pairs {
		if f, ok := p.find(pair[0]); ok && f.from == "value"+pathSegment(pair[0]) {
			p.moved = append(p.moved, pair[0])
		}
		delete(p.fields, pair[0])
	}
	maps.Copy(p.fields, renamed)
}

// splitPairs reads a list such as a:b,c:d. An item without a colon has an empty second half.
func splitPairs(text string) (pairs [][2]string) {
	for _, item := range splitList(text) {
		first, second, _ := strings.Cut(item, ":")
		pairs = append(pairs, [2]string{strings.TrimSpace(first), strings.TrimSpace(second)})
	}
	return pairs
}
