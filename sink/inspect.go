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

// survey is what both servers say of some topics.
type survey struct {
	clusterID string
	topics    map[string]cluster.Topic
	rows      store.Rows
	// bounds has the partitions that have a row and a leader. They were asked
	// for after the rows, so no row is ahead of them but by a truncation.
	bounds map[address.Partition]cluster.Bounds
	// boundsErr is why a leader gave none. It holds up no other partition.
	boundsErr error
}

func (sc *survey) log(topic string) store.Log {
	return store.Log{ClusterID: sc.clusterID, TopicID: sc.topics[topic].ID}
}

// survey gives each of the topics' partitions a row, and describes them.
func (c *claimer) survey(ctx context.Context, topics []string) (*survey, error) {
	var sc survey
	var err error
	if sc.clusterID, err = c.cluster.ID(ctx); err != nil {
		return nil, err
	}
	if sc.topics, err = c.cluster.Describe(ctx, topics); err != nil {
		return nil, err
	}
	if sc.rows, err = c.group.Read(ctx, topics); err != nil {
		return nil, err
	}
	for _, id := range address.Sorted(maps.Keys(sc.rows)) {
		if err := stoppedBy(resume.OtherCluster(id, sc.rows[id], sc.clusterID, c.config.Group)); err != nil {
			return nil, err
		}
	}
	if err := c.seed(ctx, &sc, topics); err != nil {
		return nil, err
	}
	var readable []address.Partition
	for _, topic := range sc.topics {
		for _, id := range topic.Partitions {
			if _, ok := sc.rows[id]; ok {
				c.hadRow[id] = true
				readable = append(readable, id)
			}
		}
	}
	if sc.bounds, sc.boundsErr = c.cluster.Bounds(ctx, readable); sc.boundsErr != nil && len(sc.bounds) == 0 {
		return nil, sc.boundsErr
	}
	if c.config.UntilCaughtUp {
		c.board.do(func(b *recordBoard) {
			for id, bounds := range sc.bounds {
				b.SetGoal(id, bounds.Stable)
			}
		})
	}
	return &sc, nil
}

// checkTopics makes sure that each topic is the one that its offsets point into,
// whoever owns its partitions. A topic that is missing holds up no other, and is
// checked later.
func (c *claimer) checkTopics(ctx context.Context) error {
	if err := c.matchAtStart(ctx); err != nil {
		return err
	}
	all := c.subscription.topics()
	c.keepOnly(all)
	topics := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return c.checked[name] })
	if len(topics) == 0 {
		c.goalsSet.Store(true)
		return nil
	}
	sc, err := c.survey(ctx, topics)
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
				crossed, err := c.cross(ctx, sc, gap)
				if err != nil {
					return err
				}
				ok = ok && crossed
			}
		}
		c.checked[name], complete = ok, complete && ok
	}
	c.goalsSet.Store(complete)
	return nil
}

// inspect returns the partitions whose stored offset is in the log, and those
// whose row must be free before that can be so.
func (c *claimer) inspect(ctx context.Context, ids []address.Partition) (fit map[address.Partition]store.Log, held []address.Partition, err error) {
	sc, err := c.survey(ctx, address.Topics(ids))
	if err != nil {
		return nil, nil, err
	}
	fit = map[address.Partition]store.Log{}
	for _, id := range ids {
		if _, ok := sc.bounds[id]; !ok {
			c.waits.begin(id.String(), cmp.Or(sc.topics[id.Topic].Err, sc.boundsErr, errors.New("a partition of the topic has no leader")))
			continue
		}
		if gap := sc.gap(id); gap != nil {
			if crossed, err := c.cross(ctx, sc, gap); err != nil {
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
