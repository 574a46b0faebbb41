// Package offsets resets, exports and imports a group's stored offsets for an
// operator.
package offsets

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// Place is where a reset goes. The zero Place is the earliest record.
type Place struct {
	Latest bool
	Offset *int64
	Time   time.Time
}

// PlanReset works out what it means to set the topics' partitions to a place:
// those with the given numbers, or all if there are none.
func PlanReset(ctx context.Context, kafka *cluster.Client, group *store.Group, topics []string, numbers []int32, to Place) (*Plan, error) {
	found, err := newSurvey(ctx, kafka, group, topics)
	if err != nil {
		return nil, err
	}
	ids, err := choose(found.topics, numbers)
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
		c := found.change(id, b)
		switch {
		case to.Offset != nil && (*to.Offset < b.Earliest || *to.Offset > b.High):
			return nil, command.BadInputf("%s: offset %d is not in the log, which goes from %d to %d", id, *to.Offset, b.Earliest, b.High)
		case to.Offset != nil:
			c.Offset = *to.Offset
		case to.Latest, atTime[id] < 0:
			// A running sink may pass this end before the change is made, and must not be rewound to it.
			c.Offset, c.OrLater = b.Stable, c.Before == nil || c.SameLog && *c.Before <= b.Stable
		case atTime != nil:
			c.Offset = atTime[id]
		}
		plan.Changes = append(plan.Changes, c)
	}
	for _, id := range address.Sorted(maps.Keys(found.stored)) {
		if _, exists := bounds[id]; !exists && len(numbers) == 0 && slices.Contains(topics, id.Topic) {
			plan.gone = append(plan.gone, id)
			plan.warn("%s no longer exists, so its stored offset is removed", id)
		}
	}
	// start_from applies only to a topic that has no stored offset at all.
	for _, name := range topics {
		topic := found.topics[name]
		for _, id := range address.Sorted(slices.Values(slices.Concat(topic.Partitions, topic.Leaderless))) {
			_, chosen := bounds[id]
			if _, stored := found.stored[id]; !stored && !chosen {
				plan.warn("%s has no stored offset, and will start at its earliest record, whatever start_from says", id)
			}
		}
	}
	return plan, nil
}

func choose(topics map[string]cluster.Topic, numbers []int32) ([]address.Partition, error) {
	var ids []address.Partition
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		topic := topics[name]
		if topic.Err != nil {
			return nil, command.BadInput(topic.Err)
		}
		all := slices.Concat(topic.Partitions, topic.Leaderless)
		for _, n := range numbers {
			if !slices.Contains(all, address.Partition{Topic: name, Number: n}) {
				return nil, command.BadInputf("topic %q has no partition %d, but %d from 0", name, n, len(all))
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
