package route

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/store"
	"github.com/lockstep-sink/lockstep/sink"
)

// Feeds stands before a [Router]. It keeps lockstep.feeds true, and holds back a
// topic whose name leads to another topic's table.
//
// Members with other routes may own a partition in between. So wherever a
// partition's records do not follow straight on from the last that this process
// committed, its feeds are compared with the routes, in the records' transaction.
type Feeds struct {
	next   sink.Handler
	topics *topics
	group  *store.Group
	log    *slog.Logger
	// begun tells the [Upkeep] that a change of feeds has committed.
	begun atomic.Bool

	mu sync.Mutex
	// after holds the offset after the last one that this process committed.
	after map[address.Partition]int64
}

// NewFeeds returns a handler that passes records on to next. It does no I/O.
func NewFeeds(next sink.Handler, group string, routes []spec.Route, pool *pgxpool.Pool, log *slog.Logger) (*Feeds, error) {
	topics, err := newTopics(routes)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	return &Feeds{next: next, topics: topics, group: store.NewGroup(pool, group), log: log, after: map[address.Partition]int64{}}, nil
}

// Handle implements [sink.Handler].
func (f *Feeds) Handle(ctx context.Context, tx pgx.Tx, records []sink.Record) error {
	first, after := spans(records)
	f.mu.Lock()
	maps.DeleteFunc(first, func(id address.Partition, offset int64) bool {
		expected, known := f.after[id]
		_, compared := store.Recall(ctx, id.String())
		return compared || known && offset == expected
	})
	f.mu.Unlock()
	if len(first) > 0 {
		if err := f.compare(ctx, tx, first); err != nil {
			return err
		}
	}
	if err := f.next.Handle(ctx, tx, records); err != nil {
		return err
	}
	sink.AfterCommit(ctx, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		maps.Copy(f.after, after)
	})
	return nil
}

// spans returns each partition's first offset, and the one after its last.
func spans(records []sink.Record) (first, after map[address.Partition]int64) {
	first, after = map[address.Partition]int64{}, map[address.Partition]int64{}
	for start, end := 0, 0; start < len(records); start = end {
		id := address.Partition{Topic: records[start].Topic, Number: records[start].Partition}
		for end < len(records) && records[end].Partition == id.Number && records[end].Topic == id.Topic {
			end++
		}
		if _, met := first[id]; !met {
			first[id] = records[start].Offset
		}
		after[id] = records[end-1].Offset + 1
	}
	return first, after
}

// compare brings the partitions' feeds in line with the routes, from the offsets
// given on.
func (f *Feeds) compare(ctx context.Context, tx pgx.Tx, offsets map[address.Partition]int64) error {
	ids := address.Sorted(maps.Keys(offsets))
	targets, tables := map[string][]config.Target{}, map[string]string{}
	for _, topic := range address.Topics(ids) {
		var err error
		if targets[topic], err = f.topics.targetsOf(topic); err != nil {
			return err
		}
		f.addTables(tables, targets[topic])
	}
	stored, err := f.group.FeedsIn(ctx, tx, ids, tables)
	if err != nil {
		return err
	}
	var changed []store.Feed
	var names []string
	for _, id := range ids {
		names = append(names, id.String())
		old := slices.DeleteFunc(slices.Clone(stored), func(feed store.Feed) bool { return feed.Partition != id })
		changes := revise(old, origins(targets[id.Topic], tables), id, offsets[id])
		if len(changes) > 0 && len(old) > 0 {
			sink.AfterCommit(ctx, func() { f.announce(old, changes) })
		}
		changed = append(changed, changes...)
	}
	if len(changed) > 0 {
		if err := f.reserve(ctx, tx, changed, tables); err != nil {
			return err
		}
		if err := f.group.SetFeeds(ctx, tx, changed); err != nil {
			return err
		}
		sink.AfterCommit(ctx, func() { f.begun.Store(true) })
	}
	return store.Retain(ctx, "", names...)
}

// addTables adds the names that the database must qualify for the targets.
func (f *Feeds) addTables(tables map[string]string, targets []config.Target) {
	for _, t := range targets {
		if name, err := spec.ParseName(t.Table); err == nil {
			tables[name.String()] = ""
		}
		if t.Origin != "" {
			for name := range f.topics.fixed {
				tables[name.String()] = ""
			}
		}
	}
}

// origins returns the origin of each target, by its name in lockstep.feeds.
func origins(targets []config.Target, tables map[string]string) map[string]string {
	all := make(map[string]string, len(targets))
	for _, t := range targets {
		if name, err := spec.ParseName(t.Table); err == nil {
			all[tables[name.String()]] = t.Origin
		} else {
			sum := sha256.Sum256([]byte(strings.Join(strings.Fields(t.SQL), " ")))
			all[fmt.Sprintf("sql %x", sum[:4])] = ""
		}
	}
	return all
}

// revise returns the feeds of a partition that change if, from offset on, it
// fills the targets that are wanted and no others.
func revise(old []store.Feed, wanted map[string]string, id address.Partition, offset int64) (changes []store.Feed) {
	for _, feed := range old {
		if _, ok := wanted[feed.Target]; !ok && feed.Until == nil {
			feed.Until = new(max(offset, feed.From))
			changes = append(changes, feed)
		}
	}
	for _, target := range slices.Sorted(maps.Keys(wanted)) {
		feed := store.Feed{Partition: id, Target: target, Origin: wanted[target], From: offset}
		was, found := feedOf(old, target)
		if found && (was.Until == nil || *was.Until >= offset) { // it has missed nothing
			feed.From = min(was.From, offset)
		}
		if !found || feed != was {
			changes = append(changes, feed)
		}
	}
	return changes
}

func feedOf(feeds []store.Feed, target string) (store.Feed, bool) {
	if i := slices.IndexFunc(feeds, func(feed store.Feed) bool { return feed.Target == target }); i >= 0 {
		return feeds[i], true
	}
	return store.Feed{}, false
}

// reserve fails if a topic's name has led to a table that is another topic's.
func (f *Feeds) reserve(ctx context.Context, tx pgx.Tx, feeds []store.Feed, tables map[string]string) error {
	done := map[[2]string]bool{}
	for _, feed := range feeds {
		topic := feed.Partition.Topic
		if feed.Origin == "" || feed.Until != nil || done[[2]string{topic, feed.Target}] {
			continue
		}
		done[[2]string{topic, feed.Target}] = true
		for name, other := range f.topics.fixed {
			if tables[name.String()] == feed.Target {
				return nameClash(topic, feed.Target, other)
			}
		}
		if rival, err := f.group.ReserveTable(ctx, tx, topic, feed.Target, feed.Origin); err != nil {
			return err
		} else if rival != "" {
			return nameClash(topic, feed.Target, rival)
		}
	}
	return nil
}
