package sink

import (
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// claim is how an assigned partition stands with its offset row.
//
//	unclaimed → owned ⇄ doubted → fenced → unclaimed
type claim int

const (
	// unclaimed: the keeper is to write a token.
	unclaimed claim = iota
	// owned: the row is believed to be as last seen. Only these are read.
	owned
	// doubted: the keeper is to read the row once no transaction holds it.
	doubted
	// fenced: the row has another token. The coordinator is to confirm the
	// assignment first, or two members would take the row from each other.
	fenced
)

// partition is an assigned partition. The board's lock guards it.
type partition struct {
	id    address.Partition
	topic *topic
	claim claim
	row   store.Row
	// version counts the changes of claim and row, so that an answer to an
	// earlier question can be told to be out of date.
	version int
	// unanswered is the piece whose COMMIT had no answer.
	unanswered *piece

	// queue holds the records from row's offset up to tail, those of a batch
	// under way included.
	queue queue
	bytes int
	tail  address.Position
	goal  int64     // where reading ends
	since time.Time // when the oldest record that is in no batch came
	due   bool      // it waits for no more records

	// After a failure the partition goes in batches of its own. It is parked,
	// and not read, while it has records to try with or time to wait.
	backoff
	parked bool

	seek   bool  // the poller has yet to seek to tail
	paused bool  // as the poller was last told
	copied int64 // the offset that Kafka's copy has
}

func (p *partition) pending() bool { return p.tail.Offset > p.row.Offset }

// topic is what the partitions of one topic have learnt together.
type topic struct {
	sizer
	// aloneUntil is until when its batches run alone, after a deadlock.
	aloneUntil time.Time
	// gatherUntil is until when few records wait for the batch that is under way.
	gatherUntil time.Time

	// Sums over the partitions that are free for a batch, redone by each take.
	records, bytes int
	ripe           bool
}

// size is about what a record costs in memory, its copies in a batch included.
func (r *Record) size() int {
	n := 256 + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		n += 48 + len(h.Key) + len(h.Value)
	}
	return n
}

// after is the position that follows the record.
func (r *Record) after() address.Position {
	return address.Position{Offset: r.Offset + 1, Epoch: r.epoch}
}
