package dryrun

import (
	"context"
	"errors"

	"github.com/lockstep-sink/lockstep/internal/catalog"
	"github.com/lockstep-sink/lockstep/internal/mapping"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/internal/shape"
)

// PreviewGrowth is a table that would be created, columns that would be added or widened, or a partition.
type PreviewGrowth struct {
	Table            string
	Created, Widened bool
	Columns          []shape.NewColumn
	Partition        *shape.NewPartition
}

// grow gives the table the shape that g asks for.
func (p *preview) grow(ctx context.Context, g *mapping.Growth, o *Outcome) (err error) {
	shown := PreviewGrowth{Table: g.Route.Table, Created: g.Table == nil, Widened: g.Widened != nil, Columns: g.Columns}
	for _, c := range g.Widened {
		shown.Columns = append(shown.Columns, shape.NewColumn{Name: c.Name, Type: c.Type})
	}
	if o.Growth = append(o.Growth, shown); shown.Widened {
		p.shapes[g.Route.Name], err = catalog.PredictWidened(ctx, p.tx, g.Table, g.Widened)
	} else {
		p.shapes[g.Route.Name], err = catalog.Predict(ctx, p.tx, g.Route.Name, g.Table, g.Columns, g.Key)
	}
	return err
}

// partition adds to o the partitions that the set's rows need, or why the record is bad.
func (p *preview) partition(ctx context.Context, r *route.Route, set *mapping.RowSet, o *Outcome) (err error) {
	if r.CreatePartitions == "" {
		return nil
	}
	table := *set.Target.Table
	if table.Timeline == nil { // the shape is another route's
		if _, err := r.WithTimeline(ctx, p.tx, &table); err != nil {
			return err
		}
	}
	if _, err := p.tx.Exec(ctx, "savepoint lockstep_partition"); err != nil {
		return err
	}
	var missing []shape.NewPartition
	strays, err := r.Strays(ctx, p.tx, set, table.Timeline)
	if err == nil {
		missing, err = r.MissingPartitions(ctx, p.tx, table.Timeline, strays, p.partitions[r.Name])
	}
	if pgerr.FaultOf(err) == pgerr.OfRecord {
		o.Err, err = err, nil
	}
	for i := range missing {
		o.Growth = append(o.Growth, PreviewGrowth{Table: r.Table, Partition: &missing[i]})
	}
	p.partitions[r.Name] = append(p.partitions[r.Name], missing...)
	return errors.Join(err, p.tx.Conn().PgConn().Exec(ctx, "rollback to lockstep_partition; release lockstep_partition").Close())
}
