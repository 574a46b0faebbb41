package sink

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// Why a stored offset is not in the log. The first two are stored in
// lockstep.gaps.
const (
	reasonRetention = "retention"
	reasonRecreated = "topic_recreated"
	reasonTruncated = "truncated"
)

// gap returns what lies between a partition's row and its log, or nil.
func (sc *scene) gap(id address.Partition) *store.Gap {
	bounds, ok := sc.bounds[id]
	gap := &store.Gap{Partition: id, From: sc.rows[id], To: bounds.Earliest, TopicID: sc.topics[id.Topic].ID}
	switch {
	case !ok:
		return nil
	case gap.From.TopicID != "" && gap.From.TopicID != gap.TopicID:
		gap.Reason = reasonRecreated
	case gap.From.Offset > bounds.High:
		gap.Reason = reasonTruncated
	case gap.From.Offset < bounds.Earliest:
		gap.Reason = reasonRetention
	default:
		return nil
	}
	return gap
}

// cross skips a gap if that is allowed, and otherwise returns [ErrStopped]. It
// reports false if the row is on the move, and must be looked at again.
func (k *keeper) cross(ctx context.Context, sc *scene, gap *store.Gap) (bool, error) {
	id, from := gap.Partition, gap.From.Offset
	if k.config.SkipGaps && gap.Reason != reasonTruncated {
		skipped, err := k.group.Skip(ctx, *gap)
		if skipped {
			k.config.Logger.Warn("skipped a gap; see lockstep.gaps", "partition", id.String(), "from", from, "to", gap.To, "reason", gap.Reason)
		}
		return skipped, err
	}
	// An earlier owner may have committed since the row was read, and a broker
	// may have answered for a topic that was being replaced.
	rows, err := k.group.Read(ctx, []string{id.Topic})
	if err != nil || rows[id].Offset != from || rows[id].TopicID != gap.From.TopicID {
		return false, err
	}
	if topics, err := k.cluster.Describe(ctx, []string{id.Topic}); err != nil || topics[id.Topic].ID != gap.TopicID {
		return false, err
	}
	const orSkip = ", or set on_gap to skip"
	switch gap.Reason {
	case reasonRetention:
		return false, stopped("%s: offsets %d to %d were deleted from Kafka before they were stored. To go on without them, run %s"+orSkip,
			id, from, gap.To-1, resetCommand(id, "earliest"))
	case reasonRecreated:
		return false, stopped("%s: the topic was deleted and re-created, so the stored offset %d is not one of its offsets %d to %d. "+
			"To read the new topic from its start, run %s"+orSkip, id, from, gap.To, sc.bounds[id].High, restartCommand(id.Topic))
	}
	// The log may have grown again, so its end need not be where it was cut. And
	// the end may have come from a leader that was already replaced.
	intact, err := k.cluster.Divergence(ctx, id, gap.From.Position)
	if err != nil || intact >= from {
		return false, err
	}
	return false, truncated(id, from, intact, sc.bounds[id])
}

// truncated is the error for a log that differs from what is stored, from the
// offset intact on.
func truncated(id address.Partition, stored, intact int64, bounds cluster.Bounds) error {
	intact = min(intact, bounds.High)
	return stopped("%s: the log was truncated: the records at offsets %d to %d are stored, but Kafka no longer has them, "+
		"and gives their offsets to others. See to their rows, then run %s",
		id, intact, stored-1, resetCommand(id, fmt.Sprint(max(intact, bounds.Earliest))))
}

func resetCommand(id address.Partition, to string) string {
	return fmt.Sprintf("`sink offsets reset --topic %s --partition %d --to %s` with this config", id.Topic, id.Number, to)
}

func restartCommand(topic string) string {
	return fmt.Sprintf("`sink offsets reset --topic %s --to earliest` with this config", topic)
}

func checkCluster(id address.Partition, row store.Row, clusterID, group string) error {
	if row.ClusterID == "" || row.ClusterID == clusterID {
		return nil
	}
	return stopped("%s: the offset %d of group %q was stored for the Kafka cluster %s, but the brokers are of another cluster, %s. "+
		"Mend the brokers, take another group, or run %s", id, row.Offset, group, row.ClusterID, clusterID, restartCommand(id.Topic))
}

// findTruncation returns [ErrStopped] if the client's error is about a log that
// was truncated below a stored offset. The error names only a position, which
// may be a buffered one, or one that a seek has just replaced, so each partition
// that is stored there is looked into. If that fails, the next consumer raises
// the error again.
func (s *Sink) findTruncation(ctx context.Context, cause kafka.Error) error {
	if !cluster.SaysTruncated(cause) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	views := s.board.views(owned)
	rand.Shuffle(len(views), func(i, j int) { views[i], views[j] = views[j], views[i] }) // should time run out
	for _, v := range views {
		if !strings.Contains(cause.Error(), fmt.Sprintf("offset %d (leader epoch %d):", v.row.Offset, v.row.Epoch)) {
			continue
		}
		intact, err := s.cluster.Divergence(ctx, v.id, v.row.Position)
		if err != nil || intact >= v.row.Offset {
			continue
		}
		bounds, err := s.cluster.Bounds(ctx, []address.Partition{v.id})
		if err != nil {
			continue
		}
		// A topic that was created again looks the same, and is the next claim's to judge.
		if topics, err := s.cluster.Describe(ctx, []string{v.id.Topic}); err == nil && topics[v.id.Topic].ID == v.row.TopicID {
			return truncated(v.id, v.row.Offset, intact, bounds[v.id])
		}
	}
	return nil
}
