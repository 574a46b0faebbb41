package convert

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/command/yamltext"
)

// spellColumns returns the route's columns, and adds the inputs that they need.
func (r *route) spellColumns() (m yamltext.Map) {
	taken := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(r.columns)) {
		f, column := r.columns[name], r.stored(name)
		if taken[column] || column == "" {
			r.unconverted("transforms", "the field %q has no column of its own", name)
			continue
		}
		taken[column] = true
		var how yamltext.Map
		if f.sql != "" && f.from == "" && f.inputType == "" { // a column takes only one of const and sql
			f.inputType = "text"
		}
		if f.sql == "" || f.inputType == "" {
			how = r.spellSource(f, f.byName == name && len(name) <= maxName && (r.flattens || f.others == nil && f.from == "value"+pathSegment(name)))
		}
		if f.sql != "" {
			how.Set("sql", yamltext.Literal(r.expression(column, f)))
		}
		if r.creates || r.adds {
			if f.sql != "" && f.typeName == "" {
				f.typeName = "text"
				r.note(r.growthKey(), "the masked column %s is text if the sink creates it, and a time in it is '': in columns, give it its field's type", column)
			}
			how.Set("type", f.typeName)
		}
		if len(how) == 1 && how[0].Key() == "from" && f.others == nil {
			m.Add(column, how[0].Value())
		} else {
			m.Nest(column, how)
		}
	}
	return append(m, r.spellSkips(taken)...)
}

func (r *route) spellSource(f field, byName bool) (how yamltext.Map) {
	switch {
	case byName:
	case f.from == "":
		how.Add("const", yamltext.Scalar(yamltext.Literal(f.constant)))
	case f.others == nil:
		how.Set("from", yamltext.Literal(f.from))
	case len(f.others) >= maxSources:
		r.unconverted(r.value.by, "the name %s may stand for too many paths: give its column or input the one source that it has", f.byName)
		how.Set("from", yamltext.Literal(f.from))
	default:
		how.Add("from", yamltext.Literals(f.sources()))
	}
	how.Set("unit", f.unit)
	how.Set("layout", yamltext.Literal(f.layout))
	return how
}

// expression fills the holes of a column's SQL.
func (r *route) expression(column string, f field) string {
	name, json, headers := quoteName(column), "", ""
	if f.inputType != "" {
		name = r.input(column, f)
	}
	if strings.Contains(f.sql, jsonHole) {
		f.inputType = "jsonb"
		json = r.input(column, f)
	}
	if strings.Contains(f.sql, headersHole) {
		r.note("predicates", "the headers are read as JSON, so a record with one that is not text is bad")
		headers = r.input("headers", field{from: "headers", inputType: "jsonb"})
	}
	return strings.NewReplacer(hole, name, jsonHole, json, headersHole, headers).Replace(f.sql)
}

// input adds an input for a field, and returns its name, which needs no quotes.
func (r *route) input(column string, f field) string {
	word := strings.ToLower(notInWord.ReplaceAllString(column, "_"))
	stem := "as_sent_" + word[:min(len(word), 40)]
	name := stem
	for n := 2; slices.ContainsFunc(r.inputs, func(e yamltext.Entry) bool { return e.Key() == name }); n++ {
		if f.from == "headers" && column == "headers" {
			return name
		}
		name = fmt.Sprint(stem, "_", n)
	}
	how := r.spellSource(f, false)
	how.Set("type", f.inputType)
	r.inputs.Add(name, how)
	return name
}

// spellSkips keeps the fields that the connector did not store under their own names from filling columns.
func (r *route) spellSkips(taken map[string]bool) (m yamltext.Map) {
	grows := r.creates || r.adds
	skip := func(name string) bool {
		column := r.stored(name)
		if taken[column] || slices.Contains(r.keyNames, name) {
			return false
		}
		taken[column] = true
		m.Set(column, "skip")
		return true
	}
	droppedBy := "transforms"
	if r.dialect == debezium && r.connector.has("field.exclude.list") {
		droppedBy = "field.exclude.list"
	}
	// A masked field that has another name now, or none, would fill a column of its old one unmasked.
	for _, name := range slices.Concat(r.value.dropped, r.masked) {
		if skip(name) && !grows {
			r.note(droppedBy, "%s is skipped; if the table has no such column, remove that entry from columns", name)
		}
	}
	for _, name := range r.value.moved {
		if grows {
			skip(name)
		} else if !taken[r.stored(name)] {
			r.note("transforms", "%s was renamed; if the table also has a column of that name, skip it in columns", name)
		}
	}
	return m
}
