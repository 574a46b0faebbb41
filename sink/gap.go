package sink

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/resume"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// stoppedBy returns [ErrStopped] for a verdict, and nil for none.
func stoppedBy(v *resume.Stop) error {
	if v == nil {
		return nil
	}
	return stopped("%s. %s%s", v.Problem, strings.ToUpper(v.Remedy[:1]), v.Remedy[1:])
}

// gap returns what lies between a partition's row and its log, or nil.
func (sc *survey) gap(id address.Partition) *store.Gap {
	bounds, ok := sc.bounds[id]
	if !ok {
		return nil
	}
	return resume.Gap(id, sc.rows[id], sc.topics[id.Topic].ID, bounds)
}

// cross skips a gap if that is allowed, and otherwise returns [ErrStopped]. It
// reports false if the row is on the move, and must be looked at again.
func (c *claimer) cross(ctx context.Context, sc *survey, gap *store.Gap) (bool, error) {
	id, from := gap.Partition, gap.From.Offset
	if c.config.SkipGaps && resume.Skippable(gap) {
		skipped, err := c.group.Skip(ctx, *gap)
		if skipped {
			c.config.Logger.Warn("skipped a gap; see lockstep.gaps", "partition", id.String(), "from", from, "to", gap.To, "reason", gap.Reason)
		}
		return skipped, err
	}
	// An earlier owner may have committed since the row was read, and a broker
	// may have answered for a topic that was being replaced.
	rows, err := c.group.Read(ctx, []string{id.Topic})
	if err != nil || rows[id].Offset != from || rows[id].TopicID != gap.From.TopicID {
		return false, err
	}
	if topics, err := c.cluster.Describe(ctx, []string{id.Topic}); err != nil || !topics[id.Topic].Is(gap.TopicID) {
		return false, err
	}
	if resume.Skippable(gap) {
		return false, stoppedBy(resume.Unskipped(gap, sc.bounds[id]))
	}
	// The row is past the log's end. Ask where the two part: the log may have grown again
	// since it was cut, and the end may have come from a leader that was already replaced.
	intact, err := c.cluster.Divergence(ctx, id, gap.From.Position)
	if err != nil || intact >= from {
		return false, err
	}
	return false, stoppedBy(resume.Truncation(id, from, intact, sc.bounds[id]))
}

// findTruncation returns [ErrStopped] if the client's error is about a log that was
// truncated below a stored offset.
//
// The error names a position and no partition. It may be about records that were only
// buffered, whose loss does no harm. So each partition whose stored offset is at that
// position is compared with its log. If that cannot be done now, the next consumer
// raises the same error, and this is tried again.
func (s *Sink) findTruncation(ctx context.Context, cause kafka.Error) error {
	if !cluster.SaysTruncated(cause) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	views := s.board.owned()
	rand.Shuffle(len(views), func(i, j int) { views[i], views[j] = views[j], views[i] }) // so that a try which runs out of time does not always miss the same ones
	for _, v := range views {
		if !strings.Contains(cause.Error(), fmt.Sprintf("offset %d (leader epoch %d):", v.Row.Offset, v.Row.Epoch)) {
			continue
		}
		intact, err := s.cluster.Divergence(ctx, v.ID, v.Row.Position)
		if err != nil || intact >= v.Row.Offset {
			continue
		}
		bounds, err := s.cluster.Bounds(ctx, []address.Partition{v.ID})
		if err != nil {
			continue
		}
		// A topic that was created again looks the same, and is the next claim's to judge.
		if topics, err := s.cluster.Describe(ctx, []string{v.ID.Topic}); err == nil && topics[v.ID.Topic].Is(v.Row.TopicID) {
			return stoppedBy(resume.Truncation(v.ID, v.Row.Offset, intact, bounds[v.ID]))
		}
	}
	return nil
}
