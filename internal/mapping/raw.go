package mapping

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/shape"
)

// This file fills the raw rows of a route with expressions.

// appendRaw adds all the cells to the row set's rows.
func (f *filler) appendRaw(to *RowSet) error {
	c := f.plan.computing
	for input, twin := range c.twins {
		f.values[input] = f.values[twin]
	}
	for {
		err := to.Rows.Append(f.values, f.converters)
		refused, ok := errors.AsType[*shape.ValueError](err)
		if !ok || c.where == nil {
			return err
		}
		cell := slices.Index(f.plan.columns, refused.Column)
		if slices.Contains(c.decisive, cell) {
			return err
		}
		to.noteFlaw(to.Rows.Len(), err)
		f.values[cell] = nil
	}
}

// unlessLeftOut returns why the last row is bad. If the route has a where, the row may never
// be written, so the error is kept until that is known.
func (s *RowSet) unlessLeftOut(err error) error {
	if s.Route.Where == "" {
		return err
	}
	s.noteFlaw(s.Rows.Len()-1, err)
	return nil
}

func (s *RowSet) noteFlaw(row int, err error) {
	if s.flaws == nil {
		s.flaws = map[int]error{}
	}
	if s.flaws[row] == nil {
		s.flaws[row] = err
	}
}

// checkRaw returns why the write that was just added is bad, if that shows before any expression has run.
func (f *filler) checkRaw(to *RowSet) error {
	p, c, row := f.plan, f.plan.computing, to.Rows.Len()-1
	for i := 0; c.where != nil && i < len(c.where.cells); i++ {
		if f.values[c.where.cells[i]] == nil && p.route.Mode.Traits().Deletes && f.misreads(c.where) == nil {
			return fmt.Errorf("where: the record lacks %s, so it cannot be told whether its row is to be written or deleted: "+
				"send the field, if only as null", c.where.Uses[i])
		}
	}
	if err := f.misreads(c.where); err != nil {
		return err
	}
	fills := p.needsNoCell()
	for cell, e := range c.byCell[:p.ownCells] {
		if e == nil {
			fills = fills || f.values[cell] != nil
			continue
		}
		if !e.appliesTo(&to.Rows, row) {
			continue
		}
		fills = true
		if err := f.misreads(e); err != nil && (identifies(p.Target, cell) || to.unlessLeftOut(err) != nil) {
			return err
		}
	}
	if !fills && to.unlessLeftOut(errNoColumn) != nil {
		return errNoColumn
	}
	if version := p.Target.VersionCell; p.computesKey() || p.computesTime() || version >= 0 && c.byCell[version] != nil {
		return nil // only the final row can be checked
	}
	return p.Target.Check(&to.Rows)
}

// appliesTo is false for a row that lacks all that the expression names.
func (e *formula) appliesTo(raw *shape.Rows, row int) bool {
	for _, cell := range e.cells {
		if len(raw.Cell(row, cell)) > 0 {
			return true
		}
	}
	return len(e.cells) == 0
}

// misreads returns an error if the formula, which may be nil, would take NULL for a value that
// the event leaves out because it did not change.
func (f *filler) misreads(e *formula) error {
	for i := 0; e != nil && i < len(e.origins); i++ {
		switch cell := e.origins[i]; {
		case f.values[cell] != nil:
		case len(f.held) > 0 && f.held[cell] == 1:
			return fmt.Errorf("%s: %s holds Debezium's placeholder for a value that did not change, which would be read as NULL: "+
				"set REPLICA IDENTITY FULL on the source table", e, e.Uses[i])
		case f.in.Partial:
			return fmt.Errorf("%s: %s is absent: %w", e, e.Uses[i], envelope.ErrPartial)
		}
	}
	return nil
}

// keepComputed turns kept, which marks the placeholders of the raw row, into the cells of the
// final row that keep their stored values. It reports whether there are any, and whether others are absent.
func (f *filler) keepComputed() (keeps, resets bool) {
	p := f.plan
	f.held, f.kept, f.unavailable = append(f.held[:0], f.kept...), f.kept[:len(p.computing.byCell)], nil
	for cell, e := range p.computing.byCell {
		filled, lost := f.values[cell] != nil, f.held[cell] == 1 && !p.isKey(cell)
		if e != nil {
			filled = len(e.origins) == 0 || slices.ContainsFunc(e.origins, func(origin int) bool { return f.values[origin] != nil })
			lost = slices.ContainsFunc(e.origins, func(origin int) bool { return f.held[origin] == 1 && !p.isKey(origin) })
		}
		if f.kept[cell] = 0; lost {
			f.kept[cell], keeps = 1, true
			if f.unavailable == nil {
				f.unavailable = p.columns[cell]
			}
		}
		resets = resets || !filled && !lost
	}
	return keeps, resets
}
