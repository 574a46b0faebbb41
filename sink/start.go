package sink

import "time"

// Start is where a group begins in a topic that it meets for the first time.
// It is worked out once and stored for all the topic's partitions; partitions
// that are added later begin at their earliest record. The zero Start is the
// earliest record.
type Start struct {
	kind  startKind
	at    time.Time
	group string
}

type startKind int

const (
	fromEarliest startKind = iota
	fromLatest
	fromStored
	fromTime
	fromGroup
)

// FromLatest begins after the records that are already in the topic.
func FromLatest() Start { return Start{kind: fromLatest} }

// FromStored only resumes: [Sink.Run] returns [ErrStopped] unless the database
// already has offsets for the topic. It is "start_from: none" in a config file.
func FromStored() Start { return Start{kind: fromStored} }

// FromTime begins at the first record whose timestamp is t or later.
func FromTime(t time.Time) Start { return Start{kind: fromTime, at: t} }

// FromGroup begins at the offsets that another consumer group has committed in
// Kafka, and leaves that group as it is. A partition for which it has none
// begins at its earliest record. If it has none at all for a topic that holds
// records, the name is likely wrong, and [Sink.Run] returns [ErrStopped].
func FromGroup(name string) Start { return Start{kind: fromGroup, group: name} }
