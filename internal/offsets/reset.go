// Package offsets changes a group's stored offsets for an operator.
package offsets

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// Place is where a reset goes. The zero Place is the earliest record.
type Place struct {
	Latest bool
	Offset *int64
	Time   time.Time
}

// RequestError is a change that cannot be made as it was asked for.
type RequestError struct{ error }

func refuse(format string, args ...any) error { return RequestError{fmt.Errorf(format, args...)} }

// Change is one partition's part of a [Plan].
type Change struct {
	store.Target
	// Before is the stored offset, or nil if there is none.
	Before *int64
	// SameLog says that Before points into the log that the brokers have.
	SameLog bool
	// Earliest is the first offset that Kafka still has.
	Earliest int64
}

// Rewound is how many offsets are read a second time.
func (c Change) Rewound() int64 {
	if c.Before == nil || !c.SameLog {
		return 0
	}
	return max(0, *c.Before-c.Offset)
}

// Skipped is how many offsets that Kafka still has are never read.
func (c Change) Skipped() int64 {
	if c.Before == nil || !c.SameLog {
		return c.Offset - c.Earliest
	}
	return max(0, c.Offset-max(*c.Before, c.Earliest))
}

// Plan is a change to stored offsets that is yet to be made.
type Plan struct {
	Changes []Change
	group   *store.Group
	gone    []address.Partition // rows of partitions that the topics no longer have
}

// PlanReset works out what it means to set the topics' partitions to a place:
// those with the given numbers, or all if there are none.
func PlanReset(ctx context.Context, kafka *cluster.Client, group *store.Group, topics []string, numbers []int32, to Place) (*Plan, error) {
	clusterID, err := kafka.ID(ctx)
	if err != nil {
		return nil, err
	}
	described, err := kafka.Describe(ctx, topics)
	if err != nil {
		return nil, err
	}
	ids, err := choose(described, numbers)
	if err != nil {
		return nil, err
	}
	rows, err := group.Read(ctx, topics)
	if err != nil {
		return nil, err
	}
	bounds, err := kafka.Bounds(ctx, ids)
	if err != nil {
		return nil, err
	}
	var atTime map[address.Partition]int64
	if !to.Time.IsZero() {
		if atTime, err = kafka.OffsetsAt(ctx, ids, to.Time); err != nil {
			return nil, err
		}
	}

	plan := &Plan{group: group}
	for _, id := range ids {
		b := bounds[id]
		log := store.Log{ClusterID: clusterID, TopicID: described[id.Topic].ID}
		c := Change{Target: store.Target{Partition: id, Offset: b.Earliest, Log: log}, Earliest: b.Earliest}
		switch {
		case to.Offset != nil && (*to.Offset < b.Earliest || *to.Offset > b.High):
			return nil, refuse("%s: offset %d is not in the log, which goes from %d to %d", id, *to.Offset, b.Earliest, b.High)
		case to.Offset != nil:
			c.Offset = *to.Offset
		case to.Latest, atTime[id] < 0:
			c.Offset = b.Stable
		case atTime != nil:
			c.Offset = atTime[id]
		}
		if row, ok := rows[id]; ok {
			c.Before, c.SameLog = &row.Offset, row.Log == log || row.Log == store.Log{}
		}
		delete(rows, id)
		plan.Changes = append(plan.Changes, c)
	}
	if len(numbers) == 0 {
		plan.gone = address.Sorted(maps.Keys(rows))
	}
	return plan, nil
}

func choose(topics map[string]cluster.Topic, numbers []int32) ([]address.Partition, error) {
	var ids []address.Partition
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		topic := topics[name]
		if topic.Err != nil {
			return nil, RequestError{topic.Err}
		}
		all := slices.Concat(topic.Partitions, topic.Leaderless)
		for _, n := range numbers {
			if !slices.Contains(all, address.Partition{Topic: name, Number: n}) {
				return nil, refuse("topic %q has no partition %d, but %d from 0", name, n, len(all))
			}
		}
		for _, id := range all {
			if len(numbers) > 0 && !slices.Contains(numbers, id.Number) {
				continue
			}
			if slices.Contains(topic.Leaderless, id) {
				return nil, fmt.Errorf("%s has no leader; try again when it has one", id)
			}
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, address.Compare)
	return ids, nil
}

// Apply makes the change in one transaction. A running sink may have moved on
// since the plan was made, so it brings each Before up to date.
func (p *Plan) Apply(ctx context.Context) error {
	targets := make([]store.Target, len(p.Changes))
	for i, c := range p.Changes {
		targets[i] = c.Target
	}
	replaced, err := p.group.Reset(ctx, targets, p.gone)
	if err != nil {
		return err
	}
	for i, c := range p.Changes {
		if before, ok := replaced[c.Partition]; ok {
			p.Changes[i].Before = &before
		}
	}
	return nil
}
