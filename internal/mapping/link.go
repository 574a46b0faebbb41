package mapping

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/pgtext"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// link finds which columns of a child hold which of its parent's. above is the parent as a
// child in its turn, or nil.
func (f *family) link(child *shape.Child, m, parent Member, above *shape.Child) error {
	table, parentTable, pairs := m.Plan.Table, parent.Plan.Table, m.Plan.route.Link
	var keys []map[string]string
	for _, key := range m.Ties.ForeignKeys {
		if key.Parent == parent.Ties.OID {
			keys = append(keys, map[string]string{})
			for i, name := range key.Columns {
				keys[len(keys)-1][name] = key.ParentColumns[i]
			}
		}
	}
	if len(pairs) == 0 && len(keys) != 1 {
		return fmt.Errorf("table %s has %d foreign keys to table %s, so its link is not known: set link, as in {order_id: id}", table.Name, len(keys), parentTable.Name)
	} else if len(pairs) == 0 {
		pairs = keys[0]
	}
	enforced := slices.ContainsFunc(keys, func(key map[string]string) bool { return maps.Equal(key, pairs) })
	if enforced {
		f.links++
	}
	child.Plain = len(m.Ties.ForeignKeys) == 0 || enforced && len(m.Ties.ForeignKeys) == 1
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		l := shape.LinkColumn{Column: table.Column(name), Parent: parentTable.Column(pairs[name]), Equals: parentTable.Equals(pairs[name])}
		_, ruled := m.Plan.route.Columns[name]
		switch {
		case l.Column == nil:
			return fmt.Errorf("link: table %s has no column %q", table.Name, name)
		case l.Parent == nil:
			return fmt.Errorf("link: table %s has no column %q", parentTable.Name, pairs[name])
		case l.Column.Generated || ruled:
			return fmt.Errorf("table %s: %s is its link, which only the parent's row may fill: remove it from columns, or set link to another", table.Name, l.Column)
		case !enforced && l.Column.TypeOID != l.Parent.TypeOID && l.Column.BaseType != l.Parent.BaseType && (l.Column.Equality == "" || l.Column.Equality != l.Parent.Equality):
			return fmt.Errorf("link: %s of table %s cannot be compared with %s of table %s: give them one type", l.Column, table.Name, l.Parent, parentTable.Name)
		case pgtext.Rounds(cmp.Or(l.Parent.BaseType, l.Parent.TypeName), cmp.Or(l.Column.BaseType, l.Column.TypeName)):
			return fmt.Errorf("link: %s of table %s would round %s of table %s, and so give rows to another parent: give them one type", l.Column, table.Name, l.Parent, parentTable.Name)
		}
		child.Link = append(child.Link, l)
	}
	return f.checkLinked(child, parent.Plan, above, enforced)
}

// checkLinked refuses a link by which a child could not be told its parent, or could lose it.
// enforced says that a foreign key sees to that.
func (f *family) checkLinked(child *shape.Child, parent *Plan, above *shape.Child, enforced bool) error {
	key := parent.Target.Index.Columns
	if above != nil {
		key = above.Key
	}
	var linked []string
	numbered := false // by a column that stands for the key
	for _, l := range child.Link {
		c := l.Parent
		linked = append(linked, c.Name)
		surrogate := c.Default != "" && slices.Equal(parent.Table.KeyColumns(nil), []string{c.Name})
		numbered = numbered || surrogate
		switch {
		case len(key) == 0 && (c.Generated || parent.route.rules[c.Name].skip):
			return fmt.Errorf("table %s is linked to %s of table %s, which is generated or skipped, and no key finds the row to read it from: set link to another",
				child.Table.Name, c, parent.Table.Name)
		case len(key) > 0 && !enforced && !surrogate && !slices.Contains(key, c.Name):
			return fmt.Errorf("link: %s is not part of the key of table %s, so a write could change it and lose the rows of table %s: set link to the key, or add a foreign key",
				c, parent.Table.Name, child.Table.Name)
		}
	}
	if len(key) == 0 && above != nil { // such rows are removed together, so they need not be told apart
		key = above.LinkNames()
	}
	if !enforced && !numbered && f.top.route.Mode != spec.Insert && !shape.Covers(linked, key) {
		return fmt.Errorf("link: table %s does not hold all of %s of table %s, so one parent would remove another's rows: add them to link",
			child.Table.Name, quoteAll(key), parent.Table.Name)
	}
	return nil
}
