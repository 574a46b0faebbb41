package sink

import (
	"context"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/resume"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// seed stores a first offset for the partitions of the survey that have no row.
// It does a topic whole or not at all, so that StartFrom applies to one moment.
func (c *claimer) seed(ctx context.Context, sc *survey, topics []string) error {
	seeded := false
	for _, name := range topics {
		topic := sc.topics[name]
		missing := sc.rows.Lacking(topic.Partitions)
		if len(missing) == 0 || len(sc.rows.Lacking(topic.Leaderless)) > 0 {
			continue
		}
		seeds, err := c.seedsFor(ctx, name, missing)
		if err != nil {
			return err
		}
		if err := c.group.Seed(ctx, sc.log(name), seeds); err != nil {
			return err
		}
		seeded = true
	}
	if !seeded {
		return nil
	}
	var err error
	sc.rows, err = c.group.Read(ctx, topics)
	return err
}

func (c *claimer) seedsFor(ctx context.Context, topic string, missing []address.Partition) ([]store.Seed, error) {
	start := c.config.StartFrom
	if start.kind != fromEarliest {
		known, err := c.checkNotLost(ctx, topic, missing)
		if err != nil {
			return nil, err
		}
		if start = c.startOf(topic); known {
			start = Start{}
		}
	}
	bounds, err := c.cluster.Bounds(ctx, missing)
	if err != nil {
		return nil, err
	}
	first, err := c.locate(ctx, start, missing, bounds)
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
func (c *claimer) checkNotLost(ctx context.Context, topic string, missing []address.Partition) (known bool, err error) {
	copies, err := c.cluster.Committed(ctx, c.config.Group, missing)
	if err != nil {
		return false, err
	}
	// Read after the copies: a row is written before its copy is.
	rows, err := c.group.Read(ctx, []string{topic})
	if err != nil {
		return false, err
	}
	for _, id := range rows.Lacking(missing) {
		if copies[id].Marked || c.hadRow[id] {
			return false, stoppedBy(resume.Lost(id, c.config.Group))
		}
	}
	return len(rows) > 0, nil
}

// locate returns the offsets that a Start means. It leaves out partitions that
// begin at their earliest.
func (c *claimer) locate(ctx context.Context, start Start, ids []address.Partition, bounds map[address.Partition]cluster.Bounds) (map[address.Partition]int64, error) {
	offsets := map[address.Partition]int64{}
	switch start.kind {
	case fromEarliest:
	case fromStored:
		return nil, stoppedBy(resume.NoneStored(ids[0].Topic, c.config.Group))
	case fromLatest:
		for _, id := range ids {
			offsets[id] = bounds[id].Stable
		}
	case fromTime:
		found, err := c.cluster.OffsetsAt(ctx, ids, start.at)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if offsets[id] = found[id]; found[id] < 0 {
				offsets[id] = bounds[id].Stable
			}
		}
	case fromGroup:
		committed, err := c.cluster.Committed(ctx, start.group, ids)
		if err != nil {
			return nil, err
		}
		if v := resume.StartGroup(start.group, len(committed), ids, bounds); v != nil {
			return nil, stoppedBy(v)
		}
		for id, copied := range committed {
			offsets[id] = copied.Offset
		}
	}
	return offsets, nil
}
