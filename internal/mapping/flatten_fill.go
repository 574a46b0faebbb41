package mapping

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// flatFill is a filler's memory under flatten.
type flatFill struct {
	flattener
	cells []flatCell
}

// flatCell is what the row at hand has said of one cell.
type flatCell struct {
	// path is that of the field that filled it.
	path []byte
	// claim is the length of the longest name that it lies under. If that is a null's or a placeholder's,
	// instead is what the cell gets for lack of a field. So ship: null leaves ship_to_name to an object called ship_to.
	claim   int
	instead *decode.Value
}

// fillFlat is fillByName under flatten.
func (f *filler) fillFlat(row *decode.Value) error {
	if f.flat == nil {
		f.flat = new(flatFill)
	}
	cells := slices.Grow(f.flat.cells[:0], len(f.values))[:len(f.values)]
	for i := range cells {
		cells[i] = flatCell{path: cells[i].path}
	}
	f.flat.cells = cells
	if err := f.flat.walk(f.plan, row, f.takeFlat); err != nil {
		return err
	}
	for cell := range cells {
		if f.values[cell] == nil && !f.plan.isKey(cell) {
			f.values[cell] = cells[cell].instead
		}
	}
	return nil
}

func (f *filler) takeFlat(field *flatField) error {
	r, cells := f.plan.route, f.flat.cells
	var instead *decode.Value
	if field.unchanged {
		instead = new(*field.value) // which outlives the visit
	} else if f.flat.endsAt(field) {
		instead = &null
	}
	for _, cell := range field.under {
		if c := &cells[cell]; len(field.name) > c.claim || len(field.name) == c.claim && instead == nil {
			c.claim, c.instead = len(field.name), instead
		}
	}
	switch cell := field.cell; {
	case cell >= 0 && field.implied:
		cells[cell].claim, cells[cell].instead = maxFieldName+1, &null
	case cell >= 0 && f.values[cell] != nil:
		return fmt.Errorf("%s: fields %q and %q both match it: say in columns which fills it", f.plan.columns[cell], shown(cells[cell].path), shown(field.path))
	case cell >= 0:
		f.set(cell, field.value)
		cells[cell].path = append(cells[cell].path[:0], field.path...)
	case cell == ambiguous:
		return fmt.Errorf("field %q matches more than one column: say in columns which it fills", shown(field.path))
	case field.opens, field.settled:
	case r.AddColumns:
		f.mayGrow = f.mayGrow || TypeFor(field.value) != ""
	case field.used, field.implied, len(field.under) > 0, !f.plan.noteUnknown(field.path):
	case r.RejectUnknown:
		return fmt.Errorf("field %q has no column: add one, or set unknown_fields: ignore", shown(field.path))
	default:
		f.unknown++
	}
	return nil
}

// checkNestedKey refuses an object in which two fields reach one of the cells.
func (f *filler) checkNestedKey(object *decode.Value, cells ...ruledCell) error {
	for i := 0; f.plan.route.Flatten && i < len(cells); i++ {
		column := f.plan.columns[cells[i].cell]
		if _, found := findNested(object, column.Name, f.plan.names.delimiter); found > 1 && cells[i].byName() {
			return fmt.Errorf("%s: %d fields match it: say in columns which fills it", column, found)
		}
	}
	return nil
}

// addFlatFields proposes columns for the row's fields at all depths, and stops past room of them.
func (g *Growth) addFlatFields(row *decode.Value, room int) error {
	return new(flattener).walk(g.plan, row, func(field *flatField) error {
		switch {
		case field.cell == skipped:
			g.keepPlace(field.name)
		case field.cell == noCell && !field.opens && !field.settled && len(g.Columns) <= room:
			return g.propose(field.name, field.path, field.value)
		}
		return nil
	})
}

// flatKey returns a Kafka key with its nested fields under their columns' names, if the route flattens.
func (p *Plan) flatKey(key *decode.Value) *decode.Value {
	if !p.route.Flatten || key == nil || key.Kind != decode.Object {
		return key
	}
	nested, members := false, key.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		nested = nested || m.Value.Kind == decode.Object
	}
	if !nested {
		return key
	}
	var b decode.Builder
	b.Object(nil)
	err := new(flattener).walk(p, key, func(field *flatField) error {
		if field.cell >= 0 || !field.opens && !field.used {
			b.Name(bytes.Clone(field.name))
			b.Add(field.value)
		}
		return b.Err()
	})
	b.End()
	if flat, unbuilt := b.Value(); err == nil && unbuilt == nil {
		return &flat
	}
	return key
}
