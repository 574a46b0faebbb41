package route

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/store"
	"github.com/lockstep-sink/lockstep/sink"
)

// HandleReplayed is [Feeds.Handle] for dead letters, which come one partition at
// a time. It keeps a topic out of another's table too, but leaves lockstep.feeds
// alone, where an old offset would pass for a rewind.
func (f *Feeds) HandleReplayed(ctx context.Context, tx pgx.Tx, records []sink.Record) error {
	id := address.Partition{Topic: records[0].Topic, Number: records[0].Partition}
	targets, err := f.topics.targetsOf(id.Topic)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(targets, func(t config.Target) bool { return t.Origin != "" }) {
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
	return f.next.Handle(ctx, tx, records)
}
