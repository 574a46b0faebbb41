package feeds

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/routing"
	"github.com/lockstep-sink/lockstep/internal/store"
	"github.com/lockstep-sink/lockstep/sink"
)

// ForReplay returns the handler for dead letters, which come one partition at a time. It
// keeps a topic out of another's table too, but leaves lockstep.feeds alone, where an old
// offset would pass for a rewind.
func (f *Feeds) ForReplay() sink.Handler { return replay{f, f.next} }

type replay struct {
	feeds *Feeds
	next  sink.Handler
}

// Prepare is called by the engine before each attempt.
func (r replay) Prepare(ctx context.Context, tx *store.Tx, records []sink.Record) (_ sink.Handler, err error) {
	r.next, err = prepare(ctx, tx, r.next, records)
	return r, err
}

// Handle implements [sink.Handler].
func (r replay) Handle(ctx context.Context, tx pgx.Tx, records []sink.Record) error {
	f := r.feeds
	id := address.Partition{Topic: records[0].Topic, Number: records[0].Partition}
	targets, err := f.selection.WritableRoutesOf(id.Topic)
	if err != nil {
		return err
	}
	targets = routing.WithChildren(targets)
	if slices.ContainsFunc(targets, func(t routing.TopicRoute) bool { return t.Origin != "" }) {
		tables := map[string]string{}
		f.addTables(tables, targets)
		if _, err := f.group.FeedsIn(ctx, tx, []address.Partition{id}, tables); err != nil {
			return err
		}
		var feeds []store.Feed
		wanted := origins(targets, tables)
		for _, target := range slices.Sorted(maps.Keys(wanted)) {
			feeds = append(feeds, store.Feed{Partition: id, Target: target, Origin: wanted[target]})
		}
		if err := f.reserve(ctx, tx, feeds, tables); err != nil {
			return err
		}
	}
	return r.next.Handle(ctx, tx, records)
}
