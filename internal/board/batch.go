package board

import (
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// Batch is what one transaction tries to commit: spans of the partitions of one topic.
// A topic that waits therefore holds up no other.
//
// From NextBatch until Finished it belongs to its writer, who may use it without
// holding the board's lock.
type Batch[R any] struct {
	Topic string
	Spans []*Span[R]
	// Alone says that it must run while no other batch of the group does.
	Alone bool

	// The writer sets the rest. Handled counts the records that are written or dead
	// letters, and Handling is the time of the attempts that succeeded.
	Handled  int
	Handling time.Duration
	// Announce is handed back in [Findings] if the batch turns out to have committed
	// after its COMMIT had no answer.
	Announce func()

	topic *topic
	began time.Time
	bytes int
	retry bool // its one partition has failed before
}

// Span is the records of one partition in a batch. They are the head of its queue.
type Span[R any] struct {
	ID address.Partition
	// Row is the offset row as the batch must find it.
	Row     Row
	Records Queue[R]
	// End is the position after the span, which may lie past its last record.
	End address.Position
	Progress

	partition *partition[R]
}

// Progress is how far a transaction has got with a span.
type Progress struct {
	// Done counts the records that are written or dead letters, and Dead the latter.
	Done, Dead int
	BadInARow  int64
	// Held is why the record after those has failed, if it may not become a dead
	// letter. The span then ends before it, and the partition waits.
	Held error
}

// Reached is the position that goes with the span's progress.
func (s *Span[R]) Reached() address.Position {
	switch s.Done {
	case s.Records.Len():
		return s.End
	case 0:
		return s.Row.Position
	}
	return s.Records.At(s.Done - 1).Next
}
