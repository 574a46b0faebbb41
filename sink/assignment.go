package sink

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
)

// errClaiming tells the listener that there are no offsets yet. They come later, by a
// seek, once the claimer has written its tokens.
var errClaiming = errors.New("the claim is under way")

// Claim hands the partitions to the claimer, so that the poller never waits for
// the database. With Commit and Drop it makes a member a [rebalance.Store].
func (m *member) Claim(_ context.Context, partitions []kafka.TopicPartition) ([]kafka.TopicPartition, error) {
	m.waits.end(subjectGroup)
	added := ask(m.board, func(b *recordBoard) []address.Partition { return b.Assign(partitionsOf(partitions)) })
	if len(added) > 0 {
		m.config.Logger.Info("assigned", "partitions", summary(added))
	}
	return nil, errClaiming
}

// Commit never fails: what it cannot commit, the next owner reads again.
func (m *member) Commit(_ context.Context, revoked []kafka.TopicPartition) error {
	if !m.retired {
		ids := partitionsOf(revoked)
		m.flush(ids)
		m.letGo(ids)
		m.config.Logger.Info("revoked", "partitions", summary(ids))
	}
	return nil
}

func (m *member) Drop(lost []kafka.TopicPartition) {
	if !m.retired {
		ids := partitionsOf(lost)
		m.letGo(ids)
		m.config.Logger.Warn("lost the assignment, and dropped its buffered records", "partitions", summary(ids))
	}
}

// flush waits until the partitions' records are committed, or cannot be.
func (m *member) flush(ids []address.Partition) {
	ctx, cancel := context.WithTimeout(m.flushing, min(flushTimeout, m.config.pollInterval()/2))
	defer cancel()
	flushed := func(b *recordBoard) bool { return b.Flush(ids) }
	for !ask(m.board, flushed) && m.board.fetching.wait(ctx, 10*time.Millisecond) {
	}
}

func (m *member) letGo(ids []address.Partition) {
	m.board.do(func(b *recordBoard) { b.Revoke(ids) })
	m.waits.keepOnly(m.board.assigned())
}

// retire lets go of everything before the consumer closes, which may take long.
func (m *member) retire() {
	m.letGo(m.board.assigned())
	m.retired = true
}

func partitionsOf(list []kafka.TopicPartition) []address.Partition {
	ids := make([]address.Partition, len(list))
	for i, tp := range list {
		ids[i] = cluster.PartitionOf(tp)
	}
	return ids
}

// summary names partitions in a line of bounded length.
func summary(ids []address.Partition) string {
	const most = 16
	names := make([]string, 0, most+1)
	for _, id := range ids[:min(most, len(ids))] {
		names = append(names, id.String())
	}
	if len(ids) > most {
		names = append(names, fmt.Sprintf("and %d more", len(ids)-most))
	}
	return strings.Join(names, " ")
}
