package board

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// All topics' records come through one queue in the Kafka client, and into one buffer.
// If a slow topic could fill the buffer, the poller would take records only as fast as
// that topic writes them, and every other topic's would wait in line. So a slow topic is
// paused before the buffer is full, which also clears its records out of the client's queue.
//
// A topic that is fast is never paused for this. Holding the poller costs less, and
// the line behind a fast topic is short.

// patience is the time in which a topic must write what it has, or count as slow.
const patience = 500 * time.Millisecond

// bufferShare is how a topic stands with the buffer.
type bufferShare struct {
	// flowing is the bytes of its partitions that have not failed. Those that have are
	// parked, with few records.
	flowing int
	// owed is what flowing was at measuredAt, and freed how much has left the buffer since.
	owed, freed int
	measuredAt  time.Time
	slow        bool

	// throttled says that it is paused, until flowing is down to resumeAt.
	throttled bool
	resumeAt  int
}

// crowded is the part of the buffer that slow topics and parked partitions may take.
func (b *Board[R]) crowded() int { return b.limits.capacity() * 3 / 4 }

func (b *Board[R]) mustThrottle(t *topic) bool {
	return t.slow && !t.throttled && b.bytes >= b.crowded()
}

// shareBuffer finds the slow topics and throttles them. It returns when it could next
// find another.
func (b *Board[R]) shareBuffer(now time.Time) (remeasure time.Time) {
	for _, t := range b.assignedTopics {
		t.flowing = 0
	}
	for _, p := range b.partitions {
		if !p.failing() {
			p.topic.flowing += p.bytes
		}
	}
	remeasure = now.Add(patience)
	for _, t := range b.assignedTopics {
		if !now.Before(t.measuredAt.Add(patience)) {
			t.slow = t.freed < t.owed
			t.owed, t.freed, t.measuredAt = t.flowing, 0, now
		}
		// A topic that is alone, or that has little, is in nobody's way.
		if len(b.assignedTopics) == 1 || t.flowing <= b.limits.capacity()/64 {
			t.slow = false
		} else {
			remeasure = earlier(remeasure, t.measuredAt.Add(patience))
		}
	}
	for _, t := range b.assignedTopics {
		if b.mustThrottle(t) {
			t.throttled, t.resumeAt = true, t.flowing/2
		} else if !t.slow || t.flowing <= t.resumeAt {
			t.throttled = false
		}
	}
	if b.full() {
		b.trimSlowTopics()
	}
	return remeasure
}

// trimSlowTopics makes room in a buffer that a topic filled before it was known to be
// slow. The longest queues lose their ends, which are fetched again later.
func (b *Board[R]) trimSlowTopics() {
	excess := -b.crowded()
	var slow []*partition[R]
	for _, p := range b.partitions {
		if p.failing() {
			excess += p.bytes
		} else if p.topic.slow {
			excess, slow = excess+p.bytes, append(slow, p)
		}
	}
	slices.SortStableFunc(slow, func(p, q *partition[R]) int { return cmp.Compare(q.bytes, p.bytes) })
	for _, p := range slow {
		keep, before := max(p.writing, p.queue.within(math.MaxInt, p.bytes-excess)), p.bytes
		if excess <= 0 || keep == p.queue.Len() {
			continue
		}
		b.trim(p, keep)
		excess -= before - p.bytes
	}
}
