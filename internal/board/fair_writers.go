package board

import (
	"cmp"
	"slices"
	"time"
)

// A batch may keep its writer for seconds, as when it waits for a locked table. So the
// topics share the writers by these rules, none of which holds back a topic that is alone.

// writerShare is how a topic stands with the writers.
type writerShare struct {
	running int  // its batches under way
	failed  bool // its last batch did not commit
	// used grows by the time that its batches take. It is brought up to the board's own
	// count when it has fallen behind, so that an idle topic saves up no credit.
	used time.Duration
}

// mayStart reports whether a topic may have another writer. While some other topic has
// none, the last one is only for a topic's first batch, so a topic never waits behind
// one other. Nor is it for a failing topic, if only failing ones have the rest.
func (b *Board[R]) mayStart(t *topic) bool {
	switch {
	case b.room(t) <= 0:
		return false
	case b.running < b.limits.Writers-1, b.running == 0:
		return true
	case !slices.ContainsFunc(b.assignedTopics, func(other *topic) bool { return other != t && other.running == 0 }):
		return true
	}
	healthy := func(other *topic) bool { return other.running > 0 && !other.failed }
	return t.running == 0 && (!t.failed || slices.ContainsFunc(b.assignedTopics, healthy))
}

// room returns how many bytes a topic's next batch may have. The records of a batch
// under way cannot be trimmed, so beside other topics they may not fill the buffer:
// with a quarter of it for parked partitions, an eighth is always left. The topic's
// batches share the rest evenly, so that one large batch does not idle the other writers.
func (b *Board[R]) room(t *topic) int {
	if len(b.assignedTopics) == 1 {
		return b.limits.MaxBytes
	}
	forBatches := b.limits.capacity() * 5 / 8
	room := min(b.limits.MaxBytes, max(1, forBatches/max(1, min(b.limits.Writers-1, t.partitions))))
	if t.running == 0 {
		return room
	}
	return min(room, forBatches-b.writingBytes)
}

// compareTurns puts first the topic that has fewer writers, and then the one that has
// had less of their time.
func (b *Board[R]) compareTurns(t, u *topic) int {
	return cmp.Or(cmp.Compare(t.running, u.running), cmp.Compare(max(t.used, b.used), max(u.used, b.used)))
}

func (b *Board[R]) startTurn(t *topic) {
	b.used = max(b.used, t.used)
	t.used = b.used
	t.running++
}

func (t *topic) endTurn(took time.Duration, committed bool) {
	t.running--
	t.used, t.failed = t.used+took, !committed
}
