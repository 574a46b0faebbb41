package route

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/table"
)

// plan is how one route fills one shape of its table. Calls share it, and it
// never changes. A cell is an index into columns and converters.
type plan struct {
	route   *route
	shape   *table.Shape // nil while the table is still to be created
	version table.Version
	writer  *table.Writer // nil under mode sql
	ties    ties
	// traceable says that rows with different keys cannot tell their order.
	traceable bool

	columns    []*table.Column // those that can be written
	converters []*table.Converter
	// ownCells is the number of cells, without the positionColumns.
	ownCells int
	names    names
	ruled    []ruledCell
	key      []ruledCell
	writeKey keyFill
	deletion deletion
	// awaited are the columns that the config names and the table is yet to get.
	awaited []string
	// unchanged is what Debezium sends for a value that is to be kept.
	unchanged *envelope.Placeholder
}

// ruledCell is a cell with its entry of columns.
type ruledCell struct {
	rule
	cell int
}

// lock returns the plan for the table as it is, and will be until tx ends. A plan
// for a change that was rolled back is never used again, since its version is gone.
func (r *route) lock(ctx context.Context, tx pgx.Tx) (*plan, error) {
	known := r.plan.Load()
	var version table.Version
	var err error
	if r.batch == nil {
		var last *table.Shape
		if known != nil {
			last = known.shape
		}
		if version, err = table.Lock(ctx, tx, r.name, last); err != nil {
			return nil, err
		}
	}
	if known != nil && known.version == version {
		return known, nil
	}
	shape, err := r.describe(ctx, tx)
	if err != nil {
		return nil, err
	}
	p, err := compile(r, shape)
	if err == nil && r.shared && r.batch == nil {
		p.ties, err = readTies(ctx, tx, r.name, shape.KeyColumns(r.KeyColumns))
	}
	if err != nil {
		return nil, err
	}
	p.version = version
	p.traceable = r.shared && len(p.key) > 0 && !shape.Triggered && !shape.RowSecurity &&
		!p.ties.counts && !p.ties.collated && !p.ties.rewrites && !slices.Contains(p.ties.parents, p.ties.table)
	r.plan.Store(p)
	return p, nil
}

// prepare makes the temporary table that a write passes through, if any.
func (p *plan) prepare(ctx context.Context, tx pgx.Tx) error {
	if p.route.batch != nil {
		return p.route.batch.Prepare(ctx, tx)
	}
	return p.writer.Prepare(ctx, tx)
}

func (r *route) describe(ctx context.Context, tx pgx.Tx) (*table.Shape, error) {
	if err := table.CheckZone(ctx, tx, r.zone); err != nil {
		return nil, err
	}
	if r.batch != nil {
		return r.batch.Describe(ctx, tx)
	}
	return table.Describe(ctx, tx, r.name)
}

// compile returns an error, which says how to mend it, if r does not fit shape.
func compile(r *route, shape *table.Shape) (*plan, error) {
	p := &plan{route: r, shape: shape, names: newNames()}
	var problems []error
	var err error
	if p.unchanged, err = envelope.NewPlaceholder(r.Placeholder); err != nil {
		return nil, err
	}
	var all []string
	for i := range shape.Columns {
		column := &shape.Columns[i]
		all = append(all, column.Name)
		if err := p.add(column); err != nil {
			problems = append(problems, fmt.Errorf("table %s: %w", shape.Name, err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.rules)) {
		switch {
		case slices.Contains(all, name):
		case r.Grows() || r.batch != nil:
			p.await(name)
		default:
			problems = append(problems, fmt.Errorf("table %s has no column %q: add it to the table, or in columns name one of %s",
				shape.Name, name, strings.Join(all, ", ")))
		}
	}
	if len(problems) == 0 && len(p.columns) == 0 && !r.AddColumns {
		problems = append(problems, fmt.Errorf("table %s has no column that can be written: add one", shape.Name))
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	if p.ownCells = len(p.columns); r.batch != nil {
		p.ownCells -= len(positionColumns)
		return p, nil
	}
	return p, p.planWrites()
}

func (p *plan) add(column *table.Column) error {
	r := p.route.rules[column.Name]
	if column.Generated && !r.byName() {
		return fmt.Errorf("%s is generated, and cannot be written: remove it from columns", column)
	}
	if column.Generated || r.skip || column.Name == p.route.Mark() {
		p.names.add(column.Name, skipped)
		return nil
	}
	converter, err := table.NewConverter(column.Type, p.route.optionsFor(column.Name))
	if err != nil {
		return fmt.Errorf("%s: %w", column, err)
	}
	cell := len(p.columns)
	p.columns, p.converters = append(p.columns, column), append(p.converters, converter)
	if r.byName() {
		p.names.add(column.Name, cell)
		return nil
	}
	p.names.addSourced(column.Name, p.route.AddColumns)
	p.ruled = append(p.ruled, ruledCell{r, cell})
	if r.constant != nil {
		var trial table.Rows
		trial.Reset(p.columns[cell:])
		if err := trial.Append([]*decode.Value{r.constant}, p.converters[cell:]); err != nil {
			return fmt.Errorf("change the const of %w", err)
		}
	}
	return nil
}

func (p *plan) planWrites() (err error) {
	r := p.route
	p.writer, err = table.NewWriter(p.shape, p.columns, table.Rules{
		Mode: r.mode, Key: r.KeyColumns, Version: r.VersionColumn, Mark: r.Mark(), Zone: r.zone, RefusesMerge: &r.refusesMerge,
	})
	if err != nil {
		return err
	}
	var key []ruledCell
	for _, name := range p.shape.KeyColumns(r.KeyColumns) {
		if p.column(name) == nil {
			return fmt.Errorf("key_columns: table %s has no column %q", p.shape.Name, name)
		}
		if cell := slices.Index(p.columns, p.column(name)); cell >= 0 {
			key = append(key, ruledCell{r.rules[name], cell})
		}
	}
	p.key, p.writeKey = key, newKeyFill(key)
	// A key that the table makes itself, as a log's bigserial, is not Kafka's.
	if k := &p.writeKey; k.scalar && r.mode == spec.Insert && len(r.KeyColumns) == 0 {
		k.scalar = p.columns[k.open[0].cell].Default == ""
	}
	return p.planDeletes(key)
}

// column returns the table's column of that name, or nil.
func (p *plan) column(name string) *table.Column {
	if i := slices.IndexFunc(p.shape.Columns, func(c table.Column) bool { return c.Name == name }); i >= 0 {
		return &p.shape.Columns[i]
	}
	return nil
}
