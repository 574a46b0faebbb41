package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

func readSplit(v value, r *spec.Route) string {
	source := v.name()
	switch root := rootOf(source); {
	case source == "":
	case root != "value" && root != "key":
		v.fail("must be value, or a part of the value or the key, such as value.lines")
	case root == "value" && r.Format == "bytes":
		v.fail("cannot split a value of format bytes")
	default:
		checkSource(v, source, r)
	}
	return source
}

func readMatch(v value, r *spec.Route) map[string][]string {
	var match map[string][]string
	for source, wanted := range v.section().all() {
		checkSource(wanted, source, r)
		items := wanted.items()
		if !wanted.isSet() {
			items = []value{wanted} // null
		}
		refuse(wanted, source == "", "needs a source, such as value.type")
		refuse(wanted, len(items) == 0, "lists no value, so no record could match")
		if match == nil {
			match = map[string][]string{}
		}
		for _, item := range items {
			refuse(item, item.isSet() && !item.is(yaml.ScalarNode), "must be a value, or a list of values")
			match[source] = append(match[source], item.json())
		}
	}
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
		switch sql := r.Mode == ModeSQL; {
		case len(v.r.problems) > before:
		case name == "" || len(name) > maxIdentifier || strings.Contains(name, "\x00"):
			item.fail("must be a column's name, of 1 to %d bytes", maxIdentifier)
		case sql && slices.Contains([]string{"_topic", "_partition", "_offset"}, name):
			item.fail("is a column that batch always has; choose another name")
		case sql && c.Skip:
			item.fail("cannot be skipped under mode sql; leave it out")
		case sql && c.Type == "":
			item.fail("needs a type under mode sql, as in {from: value.n, type: bigint}")
		case !sql && c.Type != "" && !r.CreateTable && !r.AddColumns:
			item.fail("takes a type only under mode sql, create_table or unknown_fields: add_column; the table's own type holds")
		case name == r.DeletedColumn && !c.Skip && (c.From != "" || c.Const != ""):
			item.fail("is the deleted_column, which records do not fill")
		case c.Skip && (name == r.VersionColumn || slices.Contains(r.KeyColumns, name)):
			item.fail("is the version or a part of the key, and cannot be skipped")
		}
	}
	if r.Mode == ModeSQL && len(columns) == 0 && (!v.isSet() || v.is(yaml.MappingNode)) {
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
		From:   checkSource(from, from.name(), r),
		Layout: layout.name(),
		Type:   s.get("type").name(),
	}
	if s.has("const") {
		c.Const = constant.json()
	}
	if unit.isSet() {
		c.Unit = unit.oneOf("s", "ms", "us", "ns", "days")
	}
	encoding, scale := s.get("encoding"), s.get("scale")
	if encoding.isSet() {
		c.Encoding = encoding.oneOf("base64", "hex", "text")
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

// checkSource refuses a source that no record of the route could have.
func checkSource(v value, source string, r *spec.Route) string {
	if source == "" {
		return ""
	}
	parsed, err := decode.ParseSource(source)
	hasPath := len(parsed.Path) > 0
	switch root := rootOf(source); {
	case (root == "item" || root == "index") && r.Split == "":
		v.fail("reads %s, which needs split", root)
	case err != nil:
		v.fail("%v", err)
	case root == "value" && hasPath && (r.Format == "text" || r.Format == "bytes"):
		v.fail("reads a field, but a value of format %s has none", r.Format)
	case root == "key" && hasPath && r.KeyFormat != "" && r.KeyFormat != "json" && !hasSchema(r.KeyFormat):
		v.fail("reads a field, but a key of key_format %s has none", r.KeyFormat)
	}
	return source
}

func rootOf(source string) string {
	if end := strings.IndexAny(source, ".["); end >= 0 {
		return source[:end]
	}
	return source
}
