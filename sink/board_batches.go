package sink

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// take returns the next batch to write. If there is none, it returns when to
// ask again, should nothing change before.
func (b *board) take(now time.Time) (*batch, time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	wake := now.Add(time.Minute)
	b.spareRecords, b.spareBytes = math.MaxInt, math.MaxInt
	if b.halted || b.running >= b.writers {
		return nil, wake
	}
	if b.database.failures > 0 { // one batch at a time tries the database
		if b.running > 0 {
			return nil, wake
		}
		if now.Before(b.database.retryAt) {
			return nil, b.database.retryAt
		}
	}

	due, wake := b.due(now, wake)
	retry, wake := b.nextRetry(now, wake)
	// A retry may sit out a lock, so retries get half of the writers at most,
	// and take turns with the others.
	if retry != nil && b.retries < max(1, b.writers/2) && (len(due) == 0 || !b.lastWasRetry) {
		return b.cut(now, []*partition{retry}), wake
	}
	if len(due) == 0 {
		return nil, wake
	}
	slices.SortFunc(due, func(p, q *partition) int {
		return cmp.Or(p.since.Compare(q.since), address.Compare(p.id, q.id))
	})
	oldest := due[0].topic
	due = slices.DeleteFunc(due, func(p *partition) bool { return p.topic != oldest })
	return b.cut(now, b.share(now, due)), wake
}

// Records that fill less than one in trickle parts of a batch go in one transaction,
// and the next waits up to gatherFor for it to end.
const trickle, gatherFor = 100, 20 * time.Millisecond

// share returns those of a topic's due partitions that go in the next batch. A
// partition is in one batch at a time, so it leaves some to the other writers,
// except in a trickle, where each transaction costs more than all its records.
func (b *board) share(now time.Time, due []*partition) []*partition {
	records := 0
	for _, p := range due {
		records += p.queue.len
	}
	if t := due[0].topic; records <= t.limit/trickle {
		t.gatherUntil = now.Add(gatherFor)
		return due
	}
	return due[:min(len(due), (len(b.partitions)+b.writers-1)/b.writers)]
}

func (b *board) free(p *partition) bool { return p.claim == owned && !b.busy[p.id] }

// due returns the partitions without a failure whose records have waited enough.
func (b *board) due(now, wake time.Time) ([]*partition, time.Time) {
	for _, t := range b.topics {
		t.records, t.bytes, t.ripe = 0, 0, b.bytes >= b.capacity()
	}
	var candidates []*partition
	b.spareRecords, b.spareBytes = b.limits.MaxRecords, b.limits.MaxBytes
	for _, p := range b.partitions {
		if p.failures > 0 || !p.pending() || !b.free(p) {
			continue
		}
		candidates = append(candidates, p)
		if p.due {
			continue
		}
		t, ripeAt := p.topic, p.since.Add(b.limits.MaxWait)
		if ripeAt.Before(t.gatherUntil) {
			ripeAt = t.gatherUntil
		}
		t.records += p.queue.len
		t.bytes += p.bytes
		t.ripe = t.ripe || !ripeAt.After(now) || t.records >= b.limits.MaxRecords || t.bytes >= b.limits.MaxBytes
		b.spareRecords = min(b.spareRecords, b.limits.MaxRecords-t.records)
		b.spareBytes = min(b.spareBytes, b.limits.MaxBytes-t.bytes)
		wake = earlier(wake, ripeAt)
	}
	return slices.DeleteFunc(candidates, func(p *partition) bool {
		p.due = p.due || p.topic.ripe
		return !p.due
	}), wake
}

// nextRetry returns the failed partition whose turn it is: one that has failed
// once does not queue behind many that keep failing. One that kept no records to
// try with is read again first.
func (b *board) nextRetry(now, wake time.Time) (*partition, time.Time) {
	var next *partition
	for _, p := range b.partitions {
		switch {
		case p.failures == 0 || !b.free(p):
		case now.Before(p.retryAt):
			wake = earlier(wake, p.retryAt)
		case !p.pending():
			b.unpark(p)
		case next == nil || cmp.Or(cmp.Compare(p.level(), next.level()), p.retryAt.Compare(next.retryAt)) < 0:
			next = p
		}
	}
	return next, wake
}

func (b *board) unpark(p *partition) {
	if p.parked {
		p.parked = false
		b.stale.Store(true)
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// cut makes a batch from the heads of partitions of one topic.
func (b *board) cut(now time.Time, partitions []*partition) *batch {
	first := partitions[0]
	bt := &batch{topic: first.id.Topic, began: now, alone: now.Before(first.topic.aloneUntil), retry: first.failures > 0}
	records, bytes := first.topic.limit, b.limits.MaxBytes
	for _, p := range partitions {
		if records <= 0 || bytes <= 0 {
			break
		}
		n, size := p.queue.len, p.bytes
		if n > records || size > bytes {
			n, size = p.queue.measure(records, bytes)
		}
		records, bytes = records-n, bytes-size
		pc := &piece{batch: bt, partition: p, id: p.id, row: p.row, records: p.queue.first(n), end: p.tail}
		pc.badInARow = p.row.BadInARow
		p.since, p.due = time.Time{}, false
		if n < p.queue.len {
			pc.end = p.queue.at(n - 1).after()
			p.since, p.due = now, true // and behind the others
		}
		bt.pieces = append(bt.pieces, pc)
		b.busy[p.id] = true
	}
	b.running++
	if b.lastWasRetry = bt.retry; bt.retry {
		b.retries++
	}
	return bt
}

// outcome is how a batch ended.
type outcome int

const (
	committed   outcome = iota // as far as its pieces' progress says
	unreachable                // no transaction could begin
	conflicted                 // a deadlock or a serialization failure
	failed                     // rolled back for another reason
	tooSlow                    // given up at the timeout
	unsettled                  // an offset row had changed, or was held
	unanswered                 // COMMIT failed, or may have
	broken                     // the sink must write no more
)

// aloneFor is long enough that deadlocks, at a second each, stay a small share
// of the time.
const aloneFor = 15 * time.Second

// finish takes a batch back.
func (b *board) finish(now time.Time, bt *batch, how outcome) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.work.raise()
	b.running--
	if bt.retry {
		b.retries--
	}
	if how != unreachable {
		b.database = backoff{}
	} else if !now.Before(b.database.retryAt) { // batches that fail together count once
		b.database.fail(now)
	}
	t := bt.pieces[0].partition.topic // which the board may have forgotten meanwhile
	t.gatherUntil = time.Time{}
	switch how {
	case committed:
		t.measured(bt.handled, bt.handling)
		// The tries of a partition that is held commit too, and are no progress.
		if slices.ContainsFunc(bt.pieces, func(pc *piece) bool { return pc.reached().Offset > pc.row.Offset }) {
			b.batches, b.batchTime, b.lastCommit = b.batches+1, b.batchTime+now.Sub(bt.began), now
		}
	case conflicted:
		t.aloneUntil = now.Add(aloneFor)
	case tooSlow:
		t.timedOut()
	case broken:
		b.halted = true
	}

	for _, pc := range bt.pieces {
		delete(b.busy, pc.id)
		if how == committed {
			b.count(pc)
		}
		p := pc.partition
		if b.partitions[pc.id] != p {
			b.unsettled.raise() // it may have come back, and wait for this batch
			continue
		}
		switch how {
		case committed:
			b.consume(now, p, pc)
		case conflicted:
			if p.due = true; bt.alone { // with someone who is no member
				b.park(now, p)
			}
		case failed, tooSlow:
			b.park(now, p)
		case unanswered:
			p.unanswered = pc
			b.park(now, p)
			b.doubt(p)
		case unsettled:
			b.doubt(p)
		default:
			p.due = true
		}
	}
}

// rest reports whether there is nothing to write, and then forgets the failures
// to begin a transaction, since no batch would find out that they are over.
func (b *board) rest() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.partitions {
		if p.pending() {
			return false
		}
	}
	b.database = backoff{}
	return true
}

func (b *board) count(pc *piece) {
	b.records += int64(pc.done)
	b.deadLetters += int64(pc.dead)
}

// consume takes what a piece has committed off its partition.
func (b *board) consume(now time.Time, p *partition, pc *piece) {
	_, bytes := p.queue.measure(pc.done, math.MaxInt)
	b.release(p, bytes)
	p.row.Position, p.row.BadInARow = pc.reached(), pc.badInARow
	p.queue.pop(pc.done)
	p.version++
	p.due = p.pending() && (p.due || pc.done < pc.records.len)
	if pc.held != nil {
		b.park(now, p)
		return
	}
	p.backoff = backoff{}
	b.unpark(p)
}

// park makes a partition wait. It keeps a few records to try again with, so few
// that partitions that wait cannot crowd the others out of the buffer.
func (b *board) park(now time.Time, p *partition) {
	share := b.capacity() / 4 / len(b.partitions)
	n, bytes := p.queue.measure(64, share)
	if bytes > share {
		n--
		bytes -= p.queue.at(n).size()
	}
	b.trim(p, n, bytes)
	p.parked = true
	p.fail(now)
}
