package mapping

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/pgtext"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// width remembers for one cell what the schema of its last value asks of the column.
type width struct {
	schema *decode.Schema
	needs  *pgtext.Widening // nil if the column is wide enough
}

// checkWidths returns a [Growth] if the route widens columns and the row's schema has outgrown
// one. If it does not, the row is bad where that would round a value.
func (f *filler) checkWidths(to *RowSet) error {
	p, r := f.plan, f.plan.route
	var widened []shape.Widened
	for cell, column := range p.finalColumns() {
		v := f.values[cell]
		if v == nil || v.Schema == nil {
			continue
		}
		known := &f.slots[cell].width
		if known.schema != v.Schema {
			*known = width{v.Schema, p.wideningFor(cell, v.Schema)}
		}
		w, widens := known.needs, r.Widen && !column.Domain
		if w == nil {
			continue
		}
		switch misfit := f.converters[cell].Misfit(w, v); {
		case widens && (w.Stated || misfit != pgtext.Fits):
			widened = append(widened, shape.Widened{Name: column.Name, Widening: w})
		case misfit == pgtext.Rounded:
			remedy := "set widen: true, or run"
			if column.Domain {
				remedy = "its type is a domain, which is never widened: run"
			}
			err := &shape.ValueError{Column: column, Cause: fmt.Errorf("the record's schema has more digits, so the value would be rounded: %s %s",
				remedy, shape.WidenSQL(p.Table.Name, shape.Widened{Name: column.Name, Widening: w}))}
			if r.Where == "" || slices.Contains(p.computing.decisive, cell) {
				return err
			}
			to.noteFlaw(to.Rows.Len(), err) // the row may never be written
		}
	}
	if widened == nil {
		return nil
	}
	return &Growth{Route: r, Table: p.Table, Widened: widened, plan: p}
}

// wideningFor returns nil also where the config makes something else of a value than its schema says.
func (p *Plan) wideningFor(cell int, schema *decode.Schema) *pgtext.Widening {
	column := p.columns[cell]
	if rule := p.route.rules[column.Name]; rule.sql != "" || rule.scale != nil || rule.encoding != "" || rule.unit != spec.NoUnit || rule.layout != "" {
		return nil
	}
	return pgtext.WideningFor(cmp.Or(column.BaseType, column.TypeName), schema)
}
