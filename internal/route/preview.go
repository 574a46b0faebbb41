package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/table"
	"github.com/lockstep-sink/lockstep/sink"
)

// maxPreviewed is the most rows of one record that a preview tries and returns.
const maxPreviewed = 100

// Outcome is what one record would do. With no rows and no error it is passed over.
type Outcome struct {
	Rows []PreviewRow
	// LeftOut is the number of its further rows.
	LeftOut int
	// Growth is what it would add to the database.
	Growth []PreviewGrowth
	// Err says why it is bad, or with Stops why the sink would stop at it.
	Err   error
	Stops bool
}

// PreviewRow is one write.
type PreviewRow struct {
	// Table is as in the config, and empty under mode sql.
	Table string
	// Action is the route's mode, or delete, mark or truncate.
	Action string
	Cells  []table.Cell
}

// PreviewGrowth is a table that would be created, or columns that would be added.
type PreviewGrowth struct {
	Table   string
	Created bool
	Columns []table.NewColumn
}

// preview takes records as a call does, but by plans of its own, for which nothing
// is locked and no table has to grow.
type preview struct {
	tx   pgx.Tx
	call *call
	// shapes holds the tables as the records so far would leave them, and nil for
	// one that is still to be created.
	shapes map[spec.Name]*table.Shape
}

// Preview returns what each of the records would do, in a read-only transaction.
// It knows the tables' definitions and not their rows. Its error wraps
// [ErrMismatch] if a route does not fit its table.
func (r *Router) Preview(ctx context.Context, records []sink.Record) ([]Outcome, error) {
	tx, err := r.begin(ctx, pgx.TxOptions{AccessMode: pgx.ReadOnly})
	if err != nil {
		return nil, fmt.Errorf("cannot use PostgreSQL: %w", err)
	}
	defer tx.Rollback(ctx)
	p := &preview{tx: tx, call: newCall(), shapes: map[spec.Name]*table.Shape{}}
	outcomes := make([]Outcome, len(records))
	for i := range records {
		topic := records[i].Topic
		if p.call.lanes[topic] == nil {
			s, err := r.streamOf(topic)
			if err != nil {
				return nil, mismatch(topic, err)
			}
			p.call.addLane(s)
		}
		before := maps.Clone(p.shapes)
		if outcomes[i], err = p.take(ctx, p.call.lanes[topic], &records[i]); isUnfit(err) {
			return nil, mismatch(topic, err)
		} else if err != nil {
			return nil, err
		}
		if outcomes[i].Err != nil { // a bad record makes no table grow
			outcomes[i] = Outcome{Err: outcomes[i].Err, Stops: outcomes[i].Stops}
			p.shapes = before
		}
	}
	return outcomes, nil
}

func (p *preview) take(ctx context.Context, l *lane, record *sink.Record) (o Outcome, err error) {
	for {
		p.call.dropPieces()
		for _, r := range l.routes {
			if err := p.plan(ctx, l, r); err != nil {
				return o, err
			}
		}
		o.Err = p.call.take(ctx, p.tx, l, record)
		g, grows := errors.AsType[*growth](o.Err)
		switch {
		case Waits(o.Err):
			return o, o.Err
		case o.Err == nil:
			err = p.try(ctx, l, &o)
			return o, err
		case !grows:
			o.Stops = errors.Is(o.Err, errTruncate)
			return o, nil
		}
		r := g.plan.route
		if p.shapes[r.name], err = table.Imagine(ctx, p.tx, r.name, g.plan.shape, g.columns, g.key); err != nil {
			return o, err
		}
		o.Growth = append(o.Growth, PreviewGrowth{r.Table, g.plan.shape == nil, g.columns})
	}
}

// plan gives the route a mapper for its table's shape, so that the call looks for none.
func (p *preview) plan(ctx context.Context, l *lane, r *route) (err error) {
	m := l.mappers[r.place]
	shape, known := p.shapes[r.name]
	if m != nil && (r.batch != nil || known && m.plan.shape == shape) {
		return nil
	}
	if err := table.CheckZone(ctx, p.tx, r.zone); err != nil {
		return err
	}
	switch {
	case r.batch != nil:
		shape, err = r.batch.Imagine(ctx, p.tx)
	case !known || shape == nil && !r.CreateTable:
		if shape, err = r.describeIfThere(ctx, p.tx); err == nil {
			p.shapes[r.name] = shape
		}
	}
	if err != nil {
		return err
	}
	plan := planCreation(r)
	if shape != nil {
		if plan, err = compile(r, shape); err != nil {
			return unfitError{err}
		}
	}
	if m == nil {
		m = new(mapper)
		p.call.mappers, l.mappers[r.place] = append(p.call.mappers, m), m
	}
	m.reset(plan)
	return nil
}

// describeIfThere returns nil for a table that the route is yet to create.
func (r *route) describeIfThere(ctx context.Context, tx pgx.Tx) (*table.Shape, error) {
	if r.CreateTable {
		var missing bool
		if err := tx.QueryRow(ctx, "select to_regclass($1) is null", r.name.String()).Scan(&missing); err != nil || missing {
			return nil, err
		}
	}
	return table.Describe(ctx, tx, r.name)
}

// try has PostgreSQL read the rows that the call has taken.
func (p *preview) try(ctx context.Context, l *lane, o *Outcome) error {
	for _, piece := range p.call.pieces {
		r := piece.mapper.plan.route
		if piece.truncate {
			o.Rows = append(o.Rows, PreviewRow{Table: r.Table, Action: "truncate"})
		}
		for row := range piece.rows.Len() {
			if len(o.Rows) >= maxPreviewed {
				o.LeftOut++
				continue
			}
			action, w := string(r.mode), piece.writer()
			cells, err := piece.rows.Try(ctx, p.tx, row, r.zone)
			if piece.sweep || piece.rows.IsDelete(row) {
				action = cmp.Or(string(r.OnDelete), "delete")
			} else if err == nil && w != nil {
				err = w.CheckNulls(&piece.rows, row)
			}
			if _, refused := errors.AsType[*table.ValueError](err); refused {
				o.Err = l.blame(r, err)
				return nil
			} else if err != nil {
				return err
			}
			if r.batch != nil {
				cells = cells[:len(cells)-len(positionColumns)]
			}
			o.Rows = append(o.Rows, PreviewRow{r.Table, action, cells})
		}
	}
	return nil
}
