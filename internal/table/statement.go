package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// statement returns the SQL that applies one step. In it t is the table, and s
// the stage, which a scan reads in the order in which it was loaded.
func (s *staging) statement(number int, st step) string {
	source := fmt.Sprintf("(select * from %s where %s = %d) s", s.stage.name, s.step, number)
	if !s.Mode.Deletes() {
		names, values := s.inserted()
		sql := fmt.Sprintf("insert into %s (%s) overriding system value select %s from %s", s.shape.Name, names, values, source)
		if s.Mode == spec.InsertIgnore {
			sql += " on conflict " + s.conflictTarget() + " do nothing"
		}
		return sql
	}

	// MERGE and not ON CONFLICT, which would hold a partial update to the
	// constraints of an insert, and draw defaults and fire triggers for it.
	sql := fmt.Sprintf("merge into %s t using %s on %s", s.shape.Name, source, s.join())
	deletes, writes := " and s."+s.deletes, " and not s."+s.deletes
	if st.deletes > 0 && s.Mark != "" {
		sql += fmt.Sprintf(" when matched%s then update set %s = %s", deletes, spec.QuoteName(s.Mark), s.marked)
	} else if st.deletes > 0 {
		sql += " when matched" + deletes + " then delete"
	}
	if st.writes > 0 {
		sql += " when matched" + writes + s.notOlder() + " then " + s.matchedAction()
	}
	// A clause for inserts also keeps the stage on the outside of the join, and
	// so the rows in order, which a trigger can tell.
	if s.Mode == spec.Update {
		writes = " and false"
	}
	if s.Mode != spec.Update && st.writes > 0 || s.shape.Triggered && s.shape.mayInsert {
		names, values := s.inserted()
		sql += fmt.Sprintf(" when not matched%s then insert (%s) overriding system value values (%s)", writes, names, values)
	}
	return sql
}

func (s *staging) conflictTarget() string {
	if s.index.Exclusion != "" { // which PostgreSQL does not find by its columns
		return "on constraint " + spec.QuoteName(s.index.Exclusion)
	}
	var key []string
	for _, cell := range s.key {
		key = append(key, spec.QuoteName(s.columns[cell].Name))
	}
	return "(" + strings.Join(key, ", ") + ")"
}

// join matches the key by its index's own equality. Where the order of the rows
// can show, in a trigger or a serial column, it spells that so that no hash or
// merge join can reorder them.
func (s *staging) join() string {
	ordered := s.shape.Triggered
	for i := range s.shape.Columns {
		c := &s.shape.Columns[i]
		cell := slices.Index(s.columns, c)
		ordered = ordered || c.Default != "" && (cell < 0 || s.bit[cell] != always)
	}
	terms := make([]string, len(s.key))
	for i, cell := range s.key {
		c := s.columns[cell]
		if name := spec.QuoteName(c.Name); ordered && c.Type.family != familyArray {
			terms[i] = fmt.Sprintf("t.%s %s any (array[s.%[1]s])", name, s.index.Equals[i])
		} else {
			terms[i] = fmt.Sprintf("t.%s %s s.%[1]s", name, s.index.Equals[i])
		}
	}
	return strings.Join(terms, " and ")
}

func (s *staging) notOlder() string {
	if s.version < 0 {
		return ""
	}
	return fmt.Sprintf(" and (s.%s < t.%[1]s) is not true", spec.QuoteName(s.columns[s.version].Name))
}

// value is the SQL for a cell, or for otherwise where a line lacks it.
func (s *staging) value(cell int, otherwise string) string {
	name := "s." + spec.QuoteName(s.columns[cell].Name)
	if s.bit[cell] == always || otherwise == "" { // an absent cell is NULL in the stage
		return name
	}
	return fmt.Sprintf("case when get_bit(s.%s, %d) = 1 then %s else %s end", s.has, s.bit[cell], name, otherwise)
}

func (s *staging) inserted() (names, values string) {
	var n, v []string
	for cell, c := range s.columns {
		if s.bit[cell] != never {
			n, v = append(n, spec.QuoteName(c.Name)), append(v, s.value(cell, c.Default))
		}
	}
	if s.Mark != "" {
		n, v = append(n, spec.QuoteName(s.Mark)), append(v, s.unmarked)
	}
	return strings.Join(n, ", "), strings.Join(v, ", ")
}

func (s *staging) matchedAction() string {
	if sets := s.assignments(); sets != "" {
		return "update set " + sets
	}
	return "do nothing"
}

// assignments is the SET list for a write to a stored row. It may be empty.
func (s *staging) assignments() string {
	var sets []string
	for cell, c := range s.columns {
		name := spec.QuoteName(c.Name)
		keeps := s.Mode != spec.Replace || c.PrimaryKey // a default would give the row a new identity
		switch {
		case slices.Contains(s.key, cell), c.alwaysIdentity: // PostgreSQL refuses to update the latter
		case keeps && s.bit[cell] == never:
		case keeps:
			sets = append(sets, name+" = "+s.value(cell, "t."+name))
		case s.bit[cell] == never:
			sets = append(sets, name+" = default")
		default:
			sets = append(sets, name+" = "+s.value(cell, c.Default))
		}
	}
	if s.Mark != "" {
		sets = append(sets, spec.QuoteName(s.Mark)+" = "+s.unmarked)
	}
	if len(sets) == 0 && s.shape.Triggered {
		// A record of nothing but the key updates the row in a batch with others,
		// so it must do so alone too.
		for _, c := range s.columns {
			if !c.alwaysIdentity && len(sets) == 0 {
				sets = append(sets, fmt.Sprintf("%s = t.%[1]s", spec.QuoteName(c.Name)))
			}
		}
	}
	return strings.Join(sets, ", ")
}
