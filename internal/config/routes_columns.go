package config

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

func readSplit(v value, r *spec.Route) *spec.Source {
	source := v.name()
	switch root := rootOf(source); {
	case source == "":
		return nil
	case root != "value" && root != "key":
		v.fail("must be value, or a part of the value or the key, such as value.lines")
	case root == "value" && r.Format == spec.Bytes:
		v.fail("cannot split a value of format bytes")
	default:
		return checkSource(v, source, r)
	}
	return &spec.Source{Text: source} // so that item and index are not reported too
}

func readRow(v value, r *spec.Route) *spec.Source {
	source := v.name()
	switch root := rootOf(source); {
	case source == "":
		return nil
	case r.Split != nil && root != "item":
		v.fail("must be item or a part of it, such as item.data, since split makes a row of each item")
	case r.Split == nil && root != "value":
		v.fail("must be value or a part of it, such as value.data")
	case r.Format.Flat():
		v.fail("needs a format that has fields, and %s has none", r.Format)
	default:
		return checkSource(v, source, r)
	}
	return nil
}

func readMatch(v value, r *spec.Route) (match []spec.Condition) {
	for source, wanted := range v.section().all() {
		condition := spec.Condition{Source: checkSource(wanted, source, r)}
		items := wanted.items()
		if !wanted.isSet() {
			items = []value{wanted} // null
		}
		refuse(wanted, source == "", "needs a source, such as value.type")
		refuse(wanted, len(items) == 0, "lists no value, so no record could match")
		for _, item := range items {
			refuse(item, item.isSet() && !item.is(yaml.ScalarNode), "must be a value, or a list of values")
			condition.Values = append(condition.Values, item.json())
		}
		if condition.Source != nil {
			match = append(match, condition)
		}
	}
	slices.SortFunc(match, func(a, b spec.Condition) int { return strings.Compare(a.Source.Text, b.Source.Text) })
	return match
}

func readColumns(v value, r *spec.Route) map[string]spec.Column {
	var columns map[string]spec.Column
	for name, item := range v.section().all() {
		before := len(v.r.problems)
		c := readColumn(item, r)
		if columns == nil {
			columns = map[string]spec.Column{}
		}
		columns[name] = c
		switch sql := r.Mode == spec.SQL; {
		case len(v.r.problems) > before:
		case name == "" || len(name) > spec.MaxName || strings.Contains(name, "\x00"):
			item.fail("must be a column's name, of 1 to %d bytes", spec.MaxName)
		case sql && slices.Contains([]string{"_topic", "_partition", "_offset"}, name):
			item.fail("is a column that batch always has; choose another name")
		case sql && c.Skip:
			item.fail("cannot be skipped under mode sql; leave it out")
		case sql && c.Type == "":
			item.fail("needs a type under mode sql, as in {from: value.n, type: bigint}")
		case !sql && c.Type != "" && !r.CreateTable && !r.AddColumns:
			item.fail("takes a type only under mode sql, create_table or unknown_fields: add_column; the table's own type holds")
		case name == r.DeletedColumn && !c.Skip && (c.From != nil || c.Const != "" || c.SQL != ""):
			item.fail("is the deleted_column, which records do not fill")
		case c.Skip && (name == r.VersionColumn || slices.Contains(r.KeyColumns, name)):
			item.fail("is the version or a part of the key, and cannot be skipped")
		}
	}
	if r.Mode == spec.SQL && len(columns) == 0 && (!v.isSet() || v.is(yaml.MappingNode)) {
		v.fail("is required under mode sql: it gives batch its columns, each with a type")
	}
	return columns
}

func readColumn(v value, r *spec.Route) spec.Column {
	if !v.is(yaml.MappingNode) {
		if !v.is(yaml.ScalarNode) {
			v.fail("must be a source such as value.a.b, skip, or a map with from or const")
			return spec.Column{}
		}
		source := v.name()
		if source == "skip" {
			return spec.Column{Skip: true}
		}
		return spec.Column{From: checkSource(v, source, r)}
	}

	s := v.section()
	from, constant, unit, layout := s.get("from"), s.get("const"), s.get("unit"), s.get("layout")
	c := spec.Column{
		From:   readSources(from, r),
		Layout: layout.name(),
		Type:   s.get("type").name(),
		SQL:    readColumnSQL(s),
	}
	if s.has("const") {
		c.Const = constant.json()
	}
	if unit.isSet() {
		c.Unit = spec.Seconds + spec.Unit(slices.Index(spec.UnitWords, unit.oneOf(spec.UnitWords...)))
	}
	encoding, scale := s.get("encoding"), s.get("scale")
	if encoding.isSet() {
		c.Encoding = cmp.Or(choice(encoding, spec.Base64, spec.Hex, spec.PlainText), spec.Base64)
	}
	if scale.isSet() {
		c.Scale = new(scale.integer(-1000, 1000))
	}
	switch {
	case (encoding.isSet() || scale.isSet()) && (unit.isSet() || layout.isSet()):
		v.fail("takes an encoding or a scale only without unit and layout")
	case from.isSet() && s.has("const"):
		v.fail("takes only one of from and const")
	case unit.isSet() && layout.isSet():
		v.fail("takes a unit, for numbers, or a layout, for text, but not both")
	}
	return c
}

// readSources reads a source, or a list of which the first that is present counts.
func readSources(v value, r *spec.Route) (first *spec.Source) {
	items := v.items()
	refuse(v, v.isSet() && len(items) == 0, "lists no source")
	next := &first
	for _, item := range items {
		if *next = checkSource(item, item.required().name(), r); *next != nil {
			next = &(*next).Else
		}
	}
	return first
}

// checkSource parses a source, and refuses one that no record of the route could have.
func checkSource(v value, source string, r *spec.Route) *spec.Source {
	if source == "" {
		return nil
	}
	parsed, err := spec.ParseSource(source)
	if err != nil {
		parsed = &spec.Source{Text: source}
	}
	hasPath := len(parsed.Path) > 0
	switch root := rootOf(source); {
	case (root == "item" || root == "index") && r.Split == nil:
		v.fail("reads %s, which needs split", root)
	case err != nil:
		v.fail("%v", err)
	case root == "value" && hasPath && r.Format.Flat():
		v.fail("reads a field, but a value of format %s has none", r.Format)
	case root == "key" && hasPath && r.KeyFormat.Flat():
		v.fail("reads a field, but a key of key_format %s has none", r.KeyFormat)
	}
	return parsed
}

func rootOf(source string) string {
	if end := strings.IndexAny(source, ".["); end >= 0 {
		return source[:end]
	}
	return source
}
