package rebalance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
)

// Reclaim drops all partitions and claims them again, so that reading goes on
// from what the database says. Call it when a transaction has failed, or when
// its outcome is not known.
func (l *Listener) Reclaim() {
	if l.closed || len(l.partitions) == 0 {
		return
	}
	l.store.Drop(l.all())
	for _, p := range l.partitions {
		p.claimed = false
	}
	l.unsteered = true
	l.claimAt = time.Now().Add(firstClaimDelay) // a failure that repeats must not spin
}

const firstClaimDelay, lastClaimDelay = 100 * time.Millisecond, 5 * time.Second

func (l *Listener) claim(ctx context.Context) error {
	var err error
	if wanted := l.unclaimed(); len(wanted) > 0 {
		ctx, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		var claimed []kafka.TopicPartition
		claimed, err = l.store.Claim(ctx, cluster.TopicPartitions(wanted))
		// A partition that is running must not be rewound by a generous answer.
		claimed = slices.DeleteFunc(slices.Clone(claimed), func(tp kafka.TopicPartition) bool {
			p := l.partitions[cluster.PartitionOf(tp)]
			return p == nil || p.claimed
		})
		err = errors.Join(err, l.Seek(claimed))
	}
	left := l.unclaimed()
	if len(left) == 0 {
		l.claimAt, l.claimDelay = time.Time{}, 0
		return err
	}
	l.claimDelay = min(max(firstClaimDelay, 2*l.claimDelay), lastClaimDelay)
	l.claimAt = time.Now().Add(l.claimDelay)
	if err == nil {
		err = errors.New("the store gave no offset; return kafka.OffsetBeginning for a new partition")
	}
	return fmt.Errorf("claim %s: %w", left[0], err)
}

func (l *Listener) unclaimed() []address.Partition {
	var ids []address.Partition
	for id, p := range l.partitions {
		if !p.claimed {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, address.Compare)
	return ids
}
