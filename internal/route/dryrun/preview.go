package dryrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/mapping"
	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/write"
	"github.com/lockstep-sink/lockstep/sink"
)

// maxPreviewed is the most rows of one record that a preview tries and returns.
const maxPreviewed = 100

// Outcome is what one record would do. With no rows and no error it is passed over.
type Outcome struct {
	Rows []PreviewRow
	// LeftOut is the number of its further rows.
	LeftOut int
	// Deletes says what each route does with its deletes, and with what fails where.
	Deletes []mapping.Fate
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
	// Action is the route's mode, or delete, mark, move or truncate.
	Action string
	Cells  []write.Cell
	// OldKey names the stored row that a move gives the key in Cells.
	OldKey []write.Cell
}

// preview maps records as an attempt does, but by plans of its own, for which nothing
// is locked and no table has to grow.
type preview struct {
	tx pgx.Tx
	// topic and mapper are for the record at hand.
	topic  *route.Topic
	mapper *mapping.Mapper
	// shapes holds the tables as the records so far would leave them, and nil for
	// one that is still to be created.
	shapes map[spec.Name]*shape.Table
	// planned holds the shape that each route's plan is for.
	planned map[*route.Route]*shape.Table
	// partitions holds those that they would make.
	partitions map[spec.Name][]shape.NewPartition
}

// Preview returns what each of the records would do, in a read-only transaction.
// It knows the tables' definitions and not their rows. Its error wraps
// [route.ErrMismatch] if a route does not fit its table.
func Preview(ctx context.Context, router *route.Router, records []sink.Record) ([]Outcome, error) {
	tx, err := router.Begin(ctx, pgx.ReadOnly)
	if err != nil {
		return nil, fmt.Errorf("cannot use PostgreSQL: %w", err)
	}
	defer tx.Rollback(ctx)
	p := &preview{tx: tx, shapes: map[spec.Name]*shape.Table{}, planned: map[*route.Route]*shape.Table{}, partitions: map[spec.Name][]shape.NewPartition{}}
	mappers := map[string]*mapping.Mapper{}
	outcomes := make([]Outcome, len(records))
	for i := range records {
		topic := records[i].Topic
		if p.topic, err = router.Topic(topic); err != nil {
			return nil, route.Mismatch(topic, err)
		}
		if p.mapper = mappers[topic]; p.mapper == nil {
			p.mapper = new(mapping.Mapper)
			p.mapper.Reset(p.topic.Mapping, router.Schemas.Within(ctx))
			mappers[topic] = p.mapper
		}
		shapes, partitions := maps.Clone(p.shapes), maps.Clone(p.partitions)
		if outcomes[i], err = p.take(ctx, &records[i]); shape.IsUnfit(err) {
			return nil, route.Mismatch(topic, err)
		} else if err != nil {
			return nil, err
		}
		if outcomes[i].Err != nil { // a bad record makes no table grow
			outcomes[i] = Outcome{Err: outcomes[i].Err, Stops: outcomes[i].Stops}
			p.shapes, p.partitions = shapes, partitions
		}
	}
	return outcomes, nil
}

func (p *preview) take(ctx context.Context, kafka *sink.Record) (o Outcome, err error) {
	defer p.topic.LogUnknownFields()
	var view record.Record
	route.View(&view, kafka)
	for {
		p.mapper.Clear()
		for _, r := range p.topic.Routes {
			if err := p.plan(ctx, r); err != nil {
				return o, err
			}
		}
		_, o.Err = p.mapper.Map(&view) // every route has its plan
		g, grows := errors.AsType[*mapping.Growth](o.Err)
		switch {
		case record.Waits(o.Err):
			return o, o.Err
		case o.Err == nil:
			err = p.try(ctx, &o)
			o.Deletes = append(o.Deletes, p.mapper.DeleteFates(&view)...)
			return o, err
		case !grows:
			o.Stops = errors.Is(o.Err, mapping.ErrTruncate)
			return o, nil
		}
		if err := p.grow(ctx, g, &o); err != nil {
			return o, err
		}
	}
}

// plan gives the mapper the route's plan for its tables as the records so far would leave them.
func (p *preview) plan(ctx context.Context, r *route.Route) error {
	outdated := func(member *route.Route) bool {
		table, known := p.shapes[member.Name]
		return member.Mode.HasTable() && (!known || p.planned[member] != table)
	}
	if p.mapper.Plan(r.Route) != nil && !slices.ContainsFunc(r.Family(), outdated) {
		return nil
	}
	if err := write.CheckZone(ctx, p.tx, r.TimeZone); err != nil {
		return err
	}
	plan, err := r.Plan(ctx, p.tx, func(member *route.Route) (*mapping.Plan, error) { return p.ownPlan(ctx, member) })
	if err == nil {
		p.mapper.SetPlan(plan)
	}
	return err
}

// ownPlan returns the plan of a route or a child for its own table.
func (p *preview) ownPlan(ctx context.Context, r *route.Route) (_ *mapping.Plan, err error) {
	table, known := p.shapes[r.Name]
	if !known || table == nil && !r.CreateTable {
		if table, err = inspect(ctx, p.tx, r); err != nil {
			return nil, err
		}
		if r.Mode.HasTable() {
			p.shapes[r.Name] = table
		}
	}
	p.planned[r] = table
	return r.NewPlan(ctx, p.tx, table, shape.Dependencies{})
}

// try has PostgreSQL read the rows that the mapper has made.
func (p *preview) try(ctx context.Context, o *Outcome) error {
	for _, raw := range p.mapper.RowSets() {
		set, refusal, err := p.compute(ctx, raw)
		if o.Err = refusal; refusal != nil || err != nil {
			return err
		}
		r := set.Route
		if set.Filtered > 0 {
			o.Deletes = append(o.Deletes, set.Fate())
		}
		if set.Action == mapping.Truncate {
			o.Rows = append(o.Rows, PreviewRow{Table: r.Table, Action: "truncate"})
		}
		var oldKey []write.Cell
		for row := range set.Rows.Len() {
			isOldKey := set.Action == mapping.Move && row == 0
			if len(o.Rows) >= maxPreviewed {
				if !isOldKey {
					o.LeftOut++
				}
				continue
			}
			action := string(r.Mode)
			cells, err := write.Try(ctx, p.tx, &set.Rows, row, r.TimeZone)
			if set.Action == mapping.Sweep || set.Rows.IsDelete(row) {
				action = cmp.Or(string(r.OnDelete), "delete")
			} else if err == nil {
				err = set.Target.CheckNulls(&set.Rows, row)
			}
			if _, refused := errors.AsType[*shape.ValueError](err); refused {
				o.Err = r.Blame(err)
				return nil
			} else if err != nil {
				return err
			}
			if !r.Mode.HasTable() {
				cells = cells[:len(cells)-mapping.PositionColumns]
			}
			if isOldKey {
				oldKey = slices.DeleteFunc(cells, func(c write.Cell) bool {
					return !slices.ContainsFunc(set.Target.KeyCells, func(cell int) bool { return set.Target.Columns[cell].Name == c.Column.Name })
				})
				continue
			} else if set.Action == mapping.Move {
				action = "move"
			}
			o.Rows = append(o.Rows, PreviewRow{r.Table, action, cells, oldKey})
		}
		if err := p.partition(ctx, p.topic.Of(r), set.RowSet, o); err != nil || o.Err != nil {
			return err
		}
		if parent := p.topic.Of(r); len(r.Children) > 0 && set.Action != mapping.Sweep {
			if err := p.tryFamily(ctx, o, parent, parent.Parents(p.tx, set)); err != nil || o.Err != nil {
				return err
			}
		}
	}
	return nil
}
