package monitor

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/sink"
)

// ends keeps the end offsets of the assigned partitions. It asks the brokers for them.
// The consumer knows them too, but not while it is paused, which is just when lag grows.
type ends struct{ latest atomic.Pointer[endOffsets] }

type endOffsets struct {
	stable map[address.Partition]int64
	// copies stand in for the stored offsets of partitions that have no claim,
	// as after a rebalance while the database is away.
	copies map[address.Partition]cluster.Committed
}

// ask replaces the end offsets. Those that Kafka does not give are forgotten, because
// showing no lag is better than showing one that seems to stand still. The sink's waits
// already tell the operator why Kafka is silent.
func (e *ends) ask(ctx context.Context, kafka *cluster.Client, group string, assigned []sink.PartitionStatus) {
	var found endOffsets
	defer e.latest.Store(&found)
	var ids, unclaimed []address.Partition
	for _, p := range assigned {
		id := address.Partition{Topic: p.Topic, Number: p.Partition}
		if ids = append(ids, id); p.NextOffset < 0 {
			unclaimed = append(unclaimed, id)
		}
	}
	topics, err := kafka.Describe(ctx, address.Topics(ids))
	if err != nil {
		return
	}
	// One partition without a leader would hold up the answer for all.
	found.stable, _ = kafka.StableEnds(ctx, slices.DeleteFunc(ids, func(id address.Partition) bool {
		return topics[id.Topic].Err != nil || slices.Contains(topics[id.Topic].Leaderless, id)
	}))
	if len(unclaimed) > 0 {
		found.copies, _ = kafka.Committed(ctx, group, unclaimed)
	}
}

// lag returns how many offsets a partition is behind, if that is known.
func (e *ends) lag(p sink.PartitionStatus) (lag int64, known bool) {
	latest, id, next := e.latest.Load(), address.Partition{Topic: p.Topic, Number: p.Partition}, p.NextOffset
	if latest == nil {
		return 0, false
	}
	if copied := latest.copies[id]; next < 0 && copied.Marked {
		next = copied.Offset
	}
	end, ok := latest.stable[id]
	if !ok || next < 0 {
		return 0, false
	}
	// The end offset is a moment old, so the buffer may already hold records past it.
	return max(end-next, int64(p.Buffered)), true
}
