package route

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/decode"
	"github.com/lockstep-sink/lockstep/internal/table"
)

// plan is how one route fills one shape of its table. Calls share it, and it
// never changes. A cell is an index into columns and converters.
type plan struct {
	route   *route
	shape   *table.Shape
	version table.Version

	columns    []*table.Column // those that can be written
	converters []*table.Converter
	names      names
	ruled      []ruledCell
	// keyCells are the primary key's cells that are filled by name.
	keyCells []int
	// scalarKeyCell is the cell that a key with no fields fills, or noCell.
	scalarKeyCell int
	// pathFields are the value's fields that a source reads. readsAll is set
	// if one reads the whole value.
	pathFields map[string]bool
	readsAll   bool
}

// ruledCell is a cell with a source or a constant.
type ruledCell struct {
	rule
	cell int
}

// compile returns an error, which says how to mend it, if r does not fit shape.
func compile(r *route, shape *table.Shape) (*plan, error) {
	p := &plan{route: r, shape: shape, names: newNames(), scalarKeyCell: noCell, pathFields: map[string]bool{}}
	var problems []error
	var all []string
	keyColumns := 0
	for i := range shape.Columns {
		column := &shape.Columns[i]
		all = append(all, column.Name)
		if column.PrimaryKey {
			keyColumns++
		}
		if err := p.add(column, r.rules[column.Name]); err != nil {
			problems = append(problems, fmt.Errorf("table %s: %w", shape.Name, err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.rules)) {
		if !slices.Contains(all, name) {
			problems = append(problems, fmt.Errorf("table %s has no column %q: add it to the table, or in columns name one of %s",
				shape.Name, name, strings.Join(all, ", ")))
		}
	}
	if len(problems) == 0 && len(p.columns) == 0 {
		problems = append(problems, fmt.Errorf("table %s has no column that can be written: add one", shape.Name))
	}
	// A key that the table makes itself, as a log's bigserial, is not Kafka's.
	if keyColumns == 1 && len(p.keyCells) == 1 && p.columns[p.keyCells[0]].Default == "" {
		p.scalarKeyCell = p.keyCells[0]
	}
	return p, errors.Join(problems...)
}

func (p *plan) add(column *table.Column, r rule) error {
	ruled := r.source != nil || r.constant != nil
	if column.Generated && ruled {
		return fmt.Errorf("%s is generated, and cannot be written: remove it from columns", column)
	}
	if column.Generated || r.skip {
		p.names.add(column.Name, skipped)
		return nil
	}
	converter, err := table.NewConverter(column.Type, table.Options{
		Zone: p.route.zone, Unit: r.unit, Layout: r.layout, ReplaceInvalidText: p.route.ReplaceInvalidText,
	})
	if err != nil {
		return fmt.Errorf("%s: %w", column, err)
	}
	cell := len(p.columns)
	p.columns, p.converters = append(p.columns, column), append(p.converters, converter)
	if !ruled {
		p.names.add(column.Name, cell)
		if column.PrimaryKey {
			p.keyCells = append(p.keyCells, cell)
		}
		return nil
	}
	p.names.add(column.Name, noCell)
	p.ruled = append(p.ruled, ruledCell{r, cell})
	switch {
	case r.constant != nil:
		var trial table.Rows
		trial.Reset(p.columns[cell:])
		if err := trial.Append([]*decode.Value{r.constant}, p.converters[cell:]); err != nil {
			return fmt.Errorf("change the const of %w", err)
		}
	case r.source.Root != decode.RootValue:
	case len(r.source.Path) == 0:
		p.readsAll = true
	case r.source.Path[0].Index < 0:
		p.pathFields[r.source.Path[0].Name] = true
	}
	return nil
}
