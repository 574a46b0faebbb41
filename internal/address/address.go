// Package address names partitions and positions in them.
package address

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// IsTopic reports whether name has the letters and the length of a topic's name.
func IsTopic(name string) bool { return topicName.MatchString(name) }

// Partition is one partition of a topic. Unlike the Kafka client's own type,
// it can be a map's key.
type Partition struct {
	Topic  string
	Number int32
}

func (p Partition) String() string { return fmt.Sprintf("%s[%d]", p.Topic, p.Number) }

// Compare orders partitions by topic, then by number.
func Compare(a, b Partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number))
}

// Sorted collects partitions in the order of [Compare].
func Sorted(partitions iter.Seq[Partition]) []Partition {
	return slices.SortedFunc(partitions, Compare)
}

// Topics returns the partitions' topics, sorted and once each.
func Topics(partitions []Partition) []string {
	topics := make([]string, len(partitions))
	for i, p := range partitions {
		topics[i] = p.Topic
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// NoEpoch stands for a leader epoch that is not known.
const NoEpoch int32 = -1

// Position is the next offset to read, with the leader epoch of the record
// before it. The broker can tell from the pair whether its log was truncated.
type Position struct {
	Offset int64
	Epoch  int32
}

// At returns the position for an offset and an epoch that may be nil.
func At(offset int64, epoch *int32) Position {
	if epoch == nil {
		return Position{offset, NoEpoch}
	}
	return Position{offset, *epoch}
}

// KnownEpoch returns the epoch, or nil if it is not known.
func (p Position) KnownEpoch() *int32 {
	if p.Epoch < 0 {
		return nil
	}
	return &p.Epoch
}
