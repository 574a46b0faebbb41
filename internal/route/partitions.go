package route

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/catalog"
	"github.com/lockstep-sink/lockstep/internal/mapping"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/write"
)

// This file is create_partitions.

var errTooManyPartitions = fmt.Errorf("its partition would take the table past %d, where the sink stops creating them: drop old ones, or create it by hand", shape.MaxPartitions)

// attached is a partition that an attempt has made.
type attached struct {
	route     *Route
	partition shape.NewPartition
}

// createPartitions makes those that the set's rows lack. As in [attempt.grow], an attempt
// that needs a stronger lock for that starts over, so that it waits with no lock that the holder needs.
func (a *attempt) createPartitions(ctx context.Context, r *Route, set *mapping.RowSet) error {
	table := set.Target.Table
	strays, err := r.Strays(ctx, a.tx, set, table.Timeline)
	if err != nil || len(strays) == 0 {
		return err
	}
	timeline, held := table.Timeline, slices.Contains(a.attaching, r.Name)
	if held { // the plan may be older than a partition that this attempt has made
		if timeline, err = catalog.ReadTimeline(ctx, a.tx, table); err != nil {
			return err
		}
	}
	missing, err := r.MissingPartitions(ctx, a.tx, timeline, strays, nil)
	if err != nil || len(missing) == 0 {
		return err
	}
	if !held {
		a.attaching = append(a.attaching, r.Name)
		return errStartOver
	}
	for i := range missing {
		if err := write.CreatePartition(ctx, a.tx, &missing[i]); err != nil {
			return err
		}
		a.done.attached = append(a.done.attached, attached{r, missing[i]})
	}
	return nil
}

// Strays returns the times of the rows that a set may insert, and for which the timeline has no range.
func (r *Route) Strays(ctx context.Context, tx pgx.Tx, set *mapping.RowSet, timeline *shape.Timeline) ([]shape.Moment, error) {
	if timeline == nil || set.Action != mapping.Move && (set.Action != mapping.Apply || !r.Mode.Traits().Inserts) {
		return nil, nil
	}
	return write.Strays(ctx, tx, timeline, &set.Rows, r.TimeZone)
}

// MissingPartitions returns the partitions that some times need, beside the timeline's and
// those that are planned. It only reads. A time that may have none gives a [shape.ValueError].
func (r *Route) MissingPartitions(ctx context.Context, tx pgx.Tx, t *shape.Timeline, times []shape.Moment, planned []shape.NewPartition) ([]shape.NewPartition, error) {
	all, now := slices.Clone(planned), time.Now()
	for _, at := range times {
		if slices.ContainsFunc(all, func(p shape.NewPartition) bool { return p.Holds(at) }) {
			continue
		}
		p, err := t.Needs(at, r.CreatePartitions, r.TimeZone, now)
		if err != nil {
			return nil, pgerr.Blame(pgerr.OfRecord, r.Blame(err))
		} else if p == nil {
			continue
		}
		switch occupied, err := r.inDefault(ctx, tx, t, p, now); {
		case err != nil:
			return nil, err
		case occupied:
			continue
		case t.Count+len(all) >= shape.MaxPartitions:
			return nil, pgerr.Blame(pgerr.OfRecord, r.Blame(&shape.ValueError{Column: t.Column, Cause: errTooManyPartitions}))
		}
		if err := write.NamePartition(ctx, tx, t, p, all); err != nil {
			return nil, err
		}
		all = append(all, *p)
	}
	return all[len(planned):], nil
}

// occupiedFor is how long a range is taken to have rows in the DEFAULT partition, since a look may read all of that.
const occupiedFor = time.Minute

// occupiedRanges remembers when each such range was seen. It has at most [shape.MaxPartitions].
type occupiedRanges struct {
	sync.Mutex
	seen map[shape.Range]time.Time
}

// inDefault reports whether p cannot be made, since the DEFAULT partition has rows in its range.
func (r *Route) inDefault(ctx context.Context, tx pgx.Tx, t *shape.Timeline, p *shape.NewPartition, now time.Time) (bool, error) {
	o := &r.occupied
	o.Lock()
	at, known := o.seen[p.Range]
	o.Unlock()
	if known && p.Parent.Default != nil && now.Sub(at) < occupiedFor {
		return true, nil
	}
	occupied, err := write.InDefault(ctx, tx, t, p)
	if !occupied {
		return false, err
	}
	if !known {
		r.log.Warn("no partition is created for a range that has rows in the DEFAULT partition, so its new rows go there too: move them out to have one",
			"from", p.Lower, "to", p.Upper)
	}
	o.Lock()
	defer o.Unlock()
	if o.seen == nil || len(o.seen) == shape.MaxPartitions {
		o.seen = map[shape.Range]time.Time{}
	}
	o.seen[p.Range] = now
	return true, nil
}

// WithTimeline adds its partitions to a shape that has just been read, if the route creates them.
func (r *Route) WithTimeline(ctx context.Context, tx pgx.Tx, table *shape.Table) (_ *shape.Table, err error) {
	if r.CreatePartitions == "" {
		return table, nil
	}
	if table.Timeline, err = catalog.ReadTimeline(ctx, tx, table); err != nil {
		return nil, err
	}
	// Any other column of a version may come from the stored rows, which the records do not show.
	if name := table.Timeline.Column.Name; r.Period.From != "" && name != r.Period.From && !slices.Contains(r.KeyColumns, name) {
		return nil, shape.Unfit("create_partitions needs the history %s to be partitioned by %q or by a key column, and not by %q: "+
			"change the table, or remove create_partitions", table.Name, r.Period.From, name)
	}
	return table, nil
}
