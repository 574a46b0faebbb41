package config

import (
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// maxChildren bounds a route's children at all depths. A YAML alias could make them endless.
const maxChildren = 32

// readChildren reads the children of a route, whose other keys have been read.
func readChildren(s *section, r *spec.Route) {
	v, room := s.get("children"), maxChildren
	if r.Children = readChildList(v, r, &room); len(r.Children) == 0 {
		return
	}
	refuse(v, room < 0, "has more than 32 tables, with those that are nested")
	refuse(v, !r.Mode.Traits().HasChildren, "needs mode "+modesThat(func(m *spec.ModeTraits) bool { return m.HasChildren }))
	refuse(v, r.Format.Flat(), "needs a format that has arrays, and "+string(r.Format)+" has none")
	refuse(v, r.CreateTable, "cannot stand beside create_table, since no record tells the keys that tie the tables together; create them yourself")
}

func readChildList(v value, parent *spec.Route, room *int) (children []spec.Route) {
	for _, item := range v.list() {
		if *room--; *room < 0 {
			break
		}
		s, child := item.section(), parent.Child(spec.Route{})
		table := s.get("table")
		child.Table = table.required().name()
		checkTableOf(table, &child)
		child.Split = readChildSplit(s.get("split"), parent)
		child.KeyColumns = readKeyColumns(s.get("key_columns"))
		for name, column := range s.get("link").section().all() {
			if child.Link == nil {
				child.Link = map[string]string{}
			}
			child.Link[name] = column.required().name()
		}
		readCells(s, &child)
		for name := range child.Link {
			_, filled := child.Columns[name]
			refuse(s.get("link"), filled, "names a column that is also in columns; the parent's row fills it")
		}
		child.Children = readChildList(s.get("children"), &child, room)
		children = append(children, child)
	}
	return children
}

func readChildSplit(v value, parent *spec.Route) *spec.Source {
	switch source := v.required().name(); {
	case source == "":
	case parent.Split != nil && rootOf(source) != "item":
		v.fail("must be item or a part of it, such as item.options, since each parent row is an item")
	case parent.Split == nil && rootOf(source) != "value":
		v.fail("must be a part of the value, such as value.lines")
	default:
		return checkSource(v, source, parent)
	}
	return &spec.Source{} // so that item and index are not reported too
}
