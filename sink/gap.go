package sink

import (
	"context"
	"fmt"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/address"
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
	high := sc.bounds[id].High
	return false, stopped("%s: the log was truncated: offsets %d to %d are stored, but Kafka no longer has them. "+
		"See to their rows, then run %s", id, high, from-1, resetCommand(id, fmt.Sprint(high)))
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

// truncations tells which partition the client means when it finds that a log
// was truncated and has grown again. Its error names only the position.
type truncations struct{ said map[string]bool }

// judge returns [ErrStopped] if the error is about a stored position, and a
// consumer before this one said the same: the client can also raise it for a
// position that a seek has just replaced.
func (t *truncations) judge(text string, views []view) error {
	if !strings.Contains(strings.ToLower(text), "truncation") {
		return nil
	}
	var suspects []address.Partition
	var position string
	for _, v := range views {
		if at := fmt.Sprintf("offset %d (leader epoch %d):", v.row.Offset, v.row.Epoch); strings.Contains(text, at) {
			suspects, position = append(suspects, v.id), at
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	if t.said == nil {
		t.said = map[string]bool{}
	}
	if !t.said[position] {
		t.said[position] = true
		return nil
	}
	where, end := suspects[0].String(), "OFFSET"
	if len(suspects) > 1 {
		where = "at least one of " + summary(suspects)
	}
	if _, rest, ok := strings.Cut(text, "broker end offset is "); ok && !strings.HasPrefix(rest, "-") {
		end, _, _ = strings.Cut(rest, " ")
	}
	return stopped("%s: the log was truncated, and other records now have offsets that are stored (%s). See to their rows, then run %s",
		where, text, resetCommand(suspects[0], end))
}
