package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/table"
)

// deletion is how a plan deletes.
type deletion struct {
	// key are the cells that name the rows. With none, deletes are passed over.
	key  []ruledCell
	fill keyFill
	// sweep is set where they are only a part of the table's key: a record that is
	// split has many rows, and its delete removes them all.
	sweep *table.Batch
}

func (p *plan) planDeletes(key []ruledCell) error {
	r := p.route
	if !r.Deletes() {
		return nil
	}
	owner := key
	if r.split != nil {
		owner = ownerCells(key, r.reading.lines)
	}
	p.deletion = deletion{key: owner, fill: newKeyFill(owner)}
	if len(owner) == 0 || len(owner) == len(key) {
		return nil
	}
	var columns []table.BatchColumn
	var terms []string
	for cell, c := range p.columns {
		column := table.BatchColumn{Name: c.Name, Type: "text"} // a domain might refuse the NULL
		if slices.ContainsFunc(owner, func(o ruledCell) bool { return o.cell == cell }) {
			column.Type = c.TypeName
			terms = append(terms, fmt.Sprintf("t.%s = b.%[1]s", pgx.Identifier{c.Name}.Sanitize()))
		}
		columns = append(columns, column)
	}
	sql := fmt.Sprintf("delete from %s t using batch b", r.name)
	if mark := p.column(r.Mark()); mark != nil {
		name, value := pgx.Identifier{mark.Name}.Sanitize(), "true"
		if strings.HasPrefix(mark.TypeName, "timestamp") {
			value = "coalesce(t." + name + ", now())"
		}
		sql = fmt.Sprintf("update %s t set %s = %s from batch b", r.name, name, value)
	}
	var err error
	p.deletion.sweep, err = table.NewBatch(columns, sql+" where "+strings.Join(terms, " and "))
	return err
}

// ownerCells returns the cells of key that tell which record a split row is from,
// or none if that is in doubt. whole says that the items are the value itself.
func ownerCells(key []ruledCell, whole bool) []ruledCell {
	shared := slices.DeleteFunc(slices.Clone(key), func(c ruledCell) bool { return c.from(spec.RootItem) || c.from(spec.RootIndex) })
	ruled := slices.DeleteFunc(slices.Clone(shared), func(c ruledCell) bool { return c.byName() })
	switch {
	case slices.ContainsFunc(ruled, func(c ruledCell) bool { return c.from(spec.RootValue) || c.from(spec.RootKey) }):
		return ruled
	case len(shared) > len(ruled) && (whole || len(shared) < len(key)):
		return shared
	}
	return nil
}

// fillDelete reads into the cells what names the rows to delete.
func (m *mapper) fillDelete(in *input) error {
	p := m.plan
	clear(m.values)
	for i := range p.deletion.key {
		if c := &p.deletion.key[i]; !c.byName() && !c.from(spec.RootValue) {
			if err := m.follow(in, c); err != nil {
				return err
			}
		}
	}
	if err := m.fillFromKey(in, &p.deletion.fill); err != nil {
		return err
	}
	for _, c := range p.deletion.key {
		if m.values[c.cell] == nil && in.event.Before.Kind == decode.Object && (c.byName() || c.from(spec.RootValue)) {
			v := fieldOfKey(&in.event.Before, p.columns[c.cell].Name, c.source)
			m.set(c.cell, &v)
		}
		switch v := m.values[c.cell]; {
		case v != nil && v.Kind > decode.Null:
		case in.event.Change == envelope.Delete:
			return fmt.Errorf("a delete needs a key: %s is part of the table's, and neither the record's key nor before fills it: "+
				"set REPLICA IDENTITY FULL on the source table", p.columns[c.cell])
		case in.isDebezium():
			return errEchoed
		default:
			return fmt.Errorf("a tombstone needs a key: %s is part of the table's, and the record's key does not fill it", p.columns[c.cell])
		}
	}
	return nil
}

// addDelete adds what fillDelete has read to a piece, or adds nothing and says why.
func (m *mapper) addDelete(to *piece) error {
	p, rows := m.plan, &to.rows
	if err := m.appendRow(to); err != nil || p.deletion.sweep != nil {
		return err
	}
	rows.MarkDelete()
	err := to.writer().Check(rows)
	if err != nil {
		rows.Truncate(rows.Len() - 1)
	}
	return err
}
