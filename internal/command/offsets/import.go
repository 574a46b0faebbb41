package offsets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// maxProblems bounds the partitions that one refusal names.
const maxProblems = 20

// Source is offsets that were kept elsewhere.
type Source struct {
	// name says in messages where they are from.
	name    string
	offsets map[address.Partition]position
	// unread are further topics, whose offsets were not asked for.
	unread   []string
	warnings []string
}

// position is the next offset to read. An id of its log that is not known is empty.
type position struct {
	offset int64
	log    store.Log
}

// readGroup returns the offsets that a group has in Kafka, and leaves the group
// as it is.
func readGroup(ctx context.Context, kafka *cluster.Client, group string) (*Source, error) {
	committed, err := kafka.Committed(ctx, group, nil)
	if err != nil {
		return nil, err
	}
	if len(committed) == 0 {
		return nil, command.BadInputf("group %q has no offsets in Kafka; check its name. That of a Kafka Connect sink is connect-NAME", group)
	}
	s := &Source{name: fmt.Sprintf("group %q", group), offsets: map[address.Partition]position{}}
	copied := false
	for id, c := range committed {
		s.offsets[id], copied = position{offset: c.Offset}, copied || c.Marked
	}
	if copied {
		s.warnings = append(s.warnings, s.name+" is Lockstep's, and its offsets in Kafka are a copy that may be behind; sink offsets export gives the stored ones")
	}
	if live, err := kafka.Membership(ctx, group); err != nil {
		s.warnings = append(s.warnings, fmt.Sprintf("%s may have live members: %v", s.name, err))
	} else if live.Members > 0 {
		s.warnings = append(s.warnings, fmt.Sprintf("%s has live members (%d), and what they read from now on is read here too; stop them first", s.name, live.Members))
	}
	return s, nil
}

// Import says which of a source's offsets to take.
type Import struct {
	// Wants reports whether a topic's offsets are to be imported. Expected are
	// the topics for which the source should have some.
	Wants    func(topic string) bool
	Expected []string
	// SkipGaps lets an offset lie before the earliest record.
	SkipGaps bool
}

// planImport works out what it means to store a source's offsets. If one of them
// does not fit the log, it refuses all.
func planImport(ctx context.Context, kafka *cluster.Client, group *store.Group, source *Source, how Import) (*Plan, error) {
	plan := &Plan{group: group, Warnings: slices.Clone(source.warnings)}
	ids := address.Sorted(maps.Keys(source.offsets))
	others := slices.Concat(slices.DeleteFunc(address.Topics(ids), how.Wants), source.unread)
	if ids = slices.DeleteFunc(ids, func(id address.Partition) bool { return !how.Wants(id.Topic) }); len(ids) == 0 {
		return nil, command.BadInputf("%s has no offsets for %s, only for %s", source.name, listNames(how.Expected), listNames(others))
	}
	if len(others) > 0 {
		plan.warn("the offsets of %s are left out, since the config or --topic does not name them", listNames(others))
	}
	topics := address.Topics(ids)
	found, err := newSurvey(ctx, kafka, group, topics)
	if err != nil {
		return nil, err
	}
	existing, err := choose(found.topics, nil)
	if err != nil {
		return nil, err
	}
	bounds, err := kafka.Bounds(ctx, existing)
	if err != nil {
		return nil, err
	}

	var problems []error
	for _, id := range ids {
		b, exists := bounds[id]
		c, at := found.change(id, b), source.offsets[id]
		if !exists {
			problems = append(problems, fmt.Errorf("%s has an offset for %s, and the topic has no such partition", source.name, id))
		} else if err := at.fits(c.Log, b, how.SkipGaps); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", id, err))
		} else if at.offset < b.Earliest {
			plan.warn("%s: Kafka has deleted offsets %d to %d, which the sink will skip", id, at.offset, b.Earliest-1)
		}
		c.Offset = at.offset
		plan.Changes = append(plan.Changes, c)
	}
	if more := len(problems) - maxProblems; more > 0 {
		problems = append(problems[:maxProblems], fmt.Errorf("and %d more", more))
	}
	if len(problems) > 0 {
		return nil, command.BadInput(errors.Join(problems...))
	}

	for _, id := range existing {
		if _, given := source.offsets[id]; given {
			continue
		}
		if _, stored := found.stored[id]; stored {
			plan.warn("%s has no offset for %s, which keeps its stored one", source.name, id)
		} else {
			plan.warn("%s has no offset for %s, which will start at its earliest record", source.name, id)
		}
	}
	for _, topic := range how.Expected {
		if !slices.Contains(topics, topic) {
			plan.warn("%s has no offsets for topic %q, which keeps its stored ones, or else begins at start_from", source.name, topic)
		}
	}
	return plan, nil
}

func listNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return cmp.Or(strings.Join(quoted, ", "), "nothing")
}

func (p position) fits(log store.Log, b cluster.Bounds, skipGaps bool) error {
	const remedy = "If its records have the same offsets here, remove cluster_id and topic_id from the file"
	switch {
	case p.log.ClusterID != "" && p.log.ClusterID != log.ClusterID:
		return fmt.Errorf("the offset is of another cluster, %q, and the brokers are of %q. %s", p.log.ClusterID, log.ClusterID, remedy)
	case address.OtherTopic(p.log.TopicID, log.TopicID):
		return fmt.Errorf("the topic was deleted and re-created after the offset was stored. %s", remedy)
	case p.offset > b.High:
		return fmt.Errorf("offset %d is past the end of the log, which goes from %d to %d. Check that it is of this cluster and topic", p.offset, b.Earliest, b.High)
	case p.offset < b.Earliest && !skipGaps:
		return fmt.Errorf("offsets %d to %d were deleted from Kafka before they were read. To go on without them, set kafka.on_gap to skip", p.offset, b.Earliest-1)
	}
	return nil
}
