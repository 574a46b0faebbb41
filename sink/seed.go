package sink

import (
	"context"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/resume"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// seed stores a first offset for the partitions of the scene that have no row.
// It does a topic whole or not at all, so that StartFrom applies to one moment.
func (k *keeper) seed(ctx context.Context, sc *scene, topics []string) error {
	seeded := false
	for _, name := range topics {
		topic := sc.topics[name]
		missing := sc.rows.Lacking(topic.Partitions)
		if len(missing) == 0 || len(sc.rows.Lacking(topic.Leaderless)) > 0 {
			continue
		}
		seeds, err := k.seedsFor(ctx, name, missing)
		if err != nil {
			return err
		}
		if err := k.group.Seed(ctx, sc.log(name), seeds); err != nil {
			return err
		}
		seeded = true
	}
	if !seeded {
		return nil
	}
	var err error
	sc.rows, err = k.group.Read(ctx, topics)
	return err
}

func (k *keeper) seedsFor(ctx context.Context, topic string, missing []address.Partition) ([]store.Seed, error) {
	start := k.config.StartFrom
	if start.kind != fromEarliest {
		known, err := k.checkNotLost(ctx, topic, missing)
		if err != nil {
			return nil, err
		}
		if start = k.startOf(topic); known {
			start = Start{}
		}
	}
	bounds, err := k.cluster.Bounds(ctx, missing)
	if err != nil {
		return nil, err
	}
	first, err := k.locate(ctx, start, missing, bounds)
	if err != nil {
		return nil, err
	}
	seeds := make([]store.Seed, len(missing))
	for i, id := range missing {
		seeds[i] = store.Seed{Partition: id, First: bounds[id].Earliest, Later: bounds[id].Earliest}
		if offset, ok := first[id]; ok {
			seeds[i].First = offset
		}
	}
	return seeds, nil
}

// checkNotLost returns [ErrStopped] if a partition has had a row and has none:
// any start but the earliest would now skip records. It also reports whether
// the group knows the topic, so that the partitions are new ones.
func (k *keeper) checkNotLost(ctx context.Context, topic string, missing []address.Partition) (known bool, err error) {
	copies, err := k.cluster.Committed(ctx, k.config.Group, missing)
	if err != nil {
		return false, err
	}
	// Read after the copies: a row is written before its copy is.
	rows, err := k.group.Read(ctx, []string{topic})
	if err != nil {
		return false, err
	}
	for _, id := range rows.Lacking(missing) {
		if copies[id].Marked || k.seen[id] {
			return false, stoppedBy(resume.Lost(id, k.config.Group))
		}
	}
	return len(rows) > 0, nil
}

// locate returns the offsets that a Start means. It leaves out partitions that
// begin at their earliest.
func (k *keeper) locate(ctx context.Context, start Start, ids []address.Partition, bounds map[address.Partition]cluster.Bounds) (map[address.Partition]int64, error) {
	offsets := map[address.Partition]int64{}
	switch start.kind {
	case fromEarliest:
	case fromStored:
		return nil, stoppedBy(resume.NoneStored(ids[0].Topic, k.config.Group))
	case fromLatest:
		for _, id := range ids {
			offsets[id] = bounds[id].Stable
		}
	case fromTime:
		found, err := k.cluster.OffsetsAt(ctx, ids, start.at)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if offsets[id] = found[id]; found[id] < 0 {
				offsets[id] = bounds[id].Stable
			}
		}
	case fromGroup:
		committed, err := k.cluster.Committed(ctx, start.group, ids)
		if err != nil {
			return nil, err
		}
		if v := resume.StartGroup(start.group, len(committed), ids, bounds); v != nil {
			return nil, stoppedBy(v)
		}
		for id, c := range committed {
			offsets[id] = c.Offset
		}
	}
	return offsets, nil
}
