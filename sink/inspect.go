package sink

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/resume"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// scene is what both servers say of some topics.
type scene struct {
	clusterID string
	topics    map[string]cluster.Topic
	rows      store.Rows
	// bounds has the partitions that have a row and a leader. They were asked
	// for after the rows, so no row is ahead of them but by a truncation.
	bounds map[address.Partition]cluster.Bounds
	// boundsErr is why a leader gave none. It holds up no other partition.
	boundsErr error
}

func (sc *scene) log(topic string) store.Log {
	return store.Log{ClusterID: sc.clusterID, TopicID: sc.topics[topic].ID}
}

// look gives each of the topics' partitions a row, and describes them.
func (k *keeper) look(ctx context.Context, topics []string) (*scene, error) {
	var sc scene
	var err error
	if sc.clusterID, err = k.cluster.ID(ctx); err != nil {
		return nil, err
	}
	if sc.topics, err = k.cluster.Describe(ctx, topics); err != nil {
		return nil, err
	}
	if sc.rows, err = k.group.Read(ctx, topics); err != nil {
		return nil, err
	}
	for _, id := range address.Sorted(maps.Keys(sc.rows)) {
		if err := stoppedBy(resume.OtherCluster(id, sc.rows[id], sc.clusterID, k.config.Group)); err != nil {
			return nil, err
		}
	}
	if err := k.seed(ctx, &sc, topics); err != nil {
		return nil, err
	}
	var readable []address.Partition
	for _, topic := range sc.topics {
		for _, id := range topic.Partitions {
			if _, ok := sc.rows[id]; ok {
				k.seen[id] = true
				readable = append(readable, id)
			}
		}
	}
	if sc.bounds, sc.boundsErr = k.cluster.Bounds(ctx, readable); sc.boundsErr != nil && len(sc.bounds) == 0 {
		return nil, sc.boundsErr
	}
	if k.config.UntilCaughtUp {
		for id, bounds := range sc.bounds {
			k.board.aim(id, bounds.Stable)
		}
	}
	return &sc, nil
}

// survey makes sure that each topic is the one that its offsets point into,
// whoever owns its partitions. A topic that is missing holds up no other, and is
// surveyed later.
func (k *keeper) survey(ctx context.Context) error {
	if err := k.matchAtStart(ctx); err != nil {
		return err
	}
	all := k.subscription.topics()
	k.keepOnly(all)
	topics := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return k.surveyed[name] })
	if len(topics) == 0 {
		k.aimed.Store(true)
		return nil
	}
	sc, err := k.look(ctx, topics)
	if err != nil {
		return err
	}
	complete := true
	for _, name := range topics {
		topic := sc.topics[name]
		ok := topic.Err == nil && len(topic.Leaderless) == 0
		// Whether retention has passed an offset is for the partition's owner to
		// say, since it may have those records in its buffer.
		for _, id := range topic.Partitions {
			_, answered := sc.bounds[id]
			ok = ok && answered
			if gap := sc.gap(id); gap != nil && gap.Reason != resume.Retention {
				crossed, err := k.cross(ctx, sc, gap)
				if err != nil {
					return err
				}
				ok = ok && crossed
			}
		}
		k.surveyed[name], complete = ok, complete && ok
	}
	k.aimed.Store(complete)
	return nil
}

// inspect returns the partitions whose stored offset is in the log, and those
// whose row must be free before that can be so.
func (k *keeper) inspect(ctx context.Context, ids []address.Partition) (fit map[address.Partition]store.Log, held []address.Partition, err error) {
	sc, err := k.look(ctx, address.Topics(ids))
	if err != nil {
		return nil, nil, err
	}
	fit = map[address.Partition]store.Log{}
	for _, id := range ids {
		if _, ok := sc.bounds[id]; !ok {
			k.waits.begin(id.String(), cmp.Or(sc.topics[id.Topic].Err, sc.boundsErr, errors.New("a partition of the topic has no leader")))
			continue
		}
		if gap := sc.gap(id); gap != nil {
			if crossed, err := k.cross(ctx, sc, gap); err != nil {
				return nil, nil, err
			} else if !crossed {
				held = append(held, id)
				continue
			}
		}
		fit[id] = sc.log(id.Topic)
	}
	return fit, held, nil
}

// watchTopics names a Kafka that is away and topics that are missing, follows the
// patterns, and notices a topic that was created again while it was idle.
func (s *Sink) watchTopics(ctx context.Context) {
	for {
		views := s.board.views(owned)
		prepared := s.isPrepared()
		topics, err := s.cluster.Describe(ctx, s.subscription.topics())
		if err == nil && prepared {
			err = s.matchNew(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		s.waits.set(subjectKafka, err)
		s.reviewRefusal(ctx)
		for name, topic := range topics {
			if !topic.Missing() || slices.Contains(s.config.Topics, name) {
				s.waits.set("topic "+name, topic.Err)
			}
		}
		if prepared {
			s.dropDeleted(topics)
		}
		for _, v := range views {
			if topic, ok := topics[v.id.Topic]; ok && topic.Err == nil {
				s.compareID(v.row, topic)
			}
		}
		sleep(ctx, auditEvery)
	}
}

// compareID reports whether a row may point into a topic that exists. It has the
// partitions claimed anew if not, for the claim to decide, and also if the broker
// has gained an id that the row lacks: only a claim stores it, and until then a
// re-creation would not show.
func (s *Sink) compareID(row store.Row, topic cluster.Topic) (fits bool) {
	fits = topic.Is(row.TopicID)
	if !fits || row.TopicID == "" && topic.ID != "" {
		s.restart.Store(true)
	}
	return fits
}
