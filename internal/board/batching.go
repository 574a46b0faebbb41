package board

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// writers is the state of the batches under way.
type writers struct {
	// inBatch outlasts an assignment, so that two batches of a partition never overlap.
	inBatch map[address.Partition]bool
	// running counts the batches, and retries those of them that are retries.
	running, retries int
	writingBytes     int
	lastWasRetry     bool
	// used is the writers' time that the topic which was served last had had.
	used time.Duration
	// database counts the failures to begin a transaction, which hold up all topics.
	database Backoff
	// halted says that the sink must write no more.
	halted bool
	// spareRecords and spareBytes may arrive before a batch could be full. They save
	// waking the writing for each record.
	spareRecords, spareBytes int
}

// NextBatch returns the next batch to write. If there is none, it returns when to ask
// again, should no wakeup come before.
func (b *Board[R]) NextBatch(now time.Time) (*Batch[R], time.Time) {
	for _, p := range b.partitions {
		if p.arrived && p.since.IsZero() {
			p.since = now
		}
	}
	wake := now.Add(time.Minute)
	b.spareRecords, b.spareBytes = math.MaxInt, math.MaxInt
	switch {
	case b.halted, b.running >= b.limits.Writers:
		return nil, wake
	case b.database.Failing() && b.running > 0: // one batch at a time tries the database
		return nil, wake
	case now.Before(b.database.RetryAt):
		return nil, b.database.RetryAt
	}

	due, wake := b.duePartitions(now, wake)
	retry, wake := b.nextRetry(now, wake)
	// A retry may sit out a lock, so retries get half of the writers at most, and take
	// turns with the others.
	if retry != nil && b.retries < max(1, b.limits.Writers/2) && (len(due) == 0 || !b.lastWasRetry) {
		return b.cut(now, []*partition[R]{retry}), wake
	}
	if len(due) == 0 {
		return nil, wake
	}
	slices.SortStableFunc(due, func(p, q *partition[R]) int {
		return cmp.Or(b.compareTurns(p.topic, q.topic), p.since.Compare(q.since))
	})
	next := due[0].topic
	due = slices.DeleteFunc(due, func(p *partition[R]) bool { return p.topic != next })
	return b.cut(now, b.share(now, due)), wake
}

func (b *Board[R]) free(p *partition[R]) bool { return p.claim == owned && !b.inBatch[p.id] }

// duePartitions returns those without a failure whose records have waited enough, and
// whose topic may have a writer. A topic's partitions become due together: when one has
// waited its time, when they fill a batch, or when the buffer is full.
func (b *Board[R]) duePartitions(now, wake time.Time) ([]*partition[R], time.Time) {
	for _, t := range b.assignedTopics {
		t.waiting.records, t.waiting.bytes, t.waiting.ripe = 0, 0, b.full()
	}
	var candidates []*partition[R]
	b.spareRecords, b.spareBytes = b.limits.MaxRecords, b.limits.MaxBytes
	for _, p := range b.partitions {
		if p.failing() || !p.pending() || !b.free(p) {
			continue
		}
		if candidates = append(candidates, p); p.due {
			continue
		}
		w, ripeAt := &p.topic.waiting, p.since.Add(b.limits.MaxWait)
		if p.caughtUp {
			ripeAt = p.since.Add(b.limits.CaughtUpWait)
		}
		if ripeAt.Before(p.topic.gatherUntil) {
			ripeAt = p.topic.gatherUntil
		}
		w.records, w.bytes = w.records+p.queue.Len(), w.bytes+p.bytes
		w.ripe = w.ripe || !ripeAt.After(now) || w.records >= b.limits.MaxRecords || w.bytes >= b.limits.MaxBytes
		b.spareRecords = min(b.spareRecords, b.limits.MaxRecords-w.records)
		b.spareBytes = min(b.spareBytes, b.limits.MaxBytes-w.bytes)
		wake = earlier(wake, ripeAt)
	}
	return slices.DeleteFunc(candidates, func(p *partition[R]) bool {
		p.due = p.due || p.topic.waiting.ripe
		return !p.due || !b.mayStart(p.topic)
	}), wake
}

// nextRetry returns the failed partition whose turn it is: one that has failed once does
// not queue behind many that keep failing. One that kept no records to try with is
// fetched again first.
func (b *Board[R]) nextRetry(now, wake time.Time) (*partition[R], time.Time) {
	var next *partition[R]
	for _, p := range b.partitions {
		switch {
		case !p.failing() || !b.free(p):
		case now.Before(p.retry.RetryAt):
			wake = earlier(wake, p.retry.RetryAt)
		case !p.pending():
			b.unpark(p)
		case !b.mayStart(p.topic):
		case next == nil || cmp.Or(cmp.Compare(p.retry.level(), next.retry.level()), p.retry.RetryAt.Compare(next.retry.RetryAt)) < 0:
			next = p
		}
	}
	return next, wake
}

// A trickle's records go in one transaction, and the next waits up to gatherFor for it to end.
const gatherFor = 20 * time.Millisecond

// share returns those of a topic's due partitions that go in the next batch. A partition
// is in one batch at a time, so it leaves some to the other writers, except in a trickle,
// where each transaction costs more than all its records.
func (b *Board[R]) share(now time.Time, due []*partition[R]) []*partition[R] {
	records := 0
	for _, p := range due {
		records += p.queue.Len()
	}
	if t := due[0].topic; t.sizer.IsTrickle(records) {
		t.gatherUntil = now.Add(gatherFor)
		return due
	}
	return due[:min(len(due), (len(b.partitions)+b.limits.Writers-1)/b.limits.Writers)]
}

// cut makes a batch from the heads of partitions of one topic.
func (b *Board[R]) cut(now time.Time, partitions []*partition[R]) *Batch[R] {
	first, t := partitions[0], partitions[0].topic
	batch := &Batch[R]{Topic: first.id.Topic, Alone: now.Before(t.aloneUntil), topic: t, began: now, retry: first.failing()}
	records, room := t.sizer.Limit, b.room(t)
	for _, p := range partitions {
		if records <= 0 || batch.bytes >= room {
			break
		}
		n, size := p.queue.Len(), p.bytes
		if n > records || size > room-batch.bytes {
			n, size = p.queue.measure(records, room-batch.bytes)
		}
		records, batch.bytes = records-n, batch.bytes+size
		span := &Span[R]{ID: p.id, Row: p.row, Records: p.queue.first(n), End: p.tail, partition: p}
		span.BadInARow = p.row.BadInARow
		p.writing, p.arrived, p.since, p.due = n, false, time.Time{}, false
		if n < p.queue.Len() { // the rest is due too, but after the other partitions
			span.End = p.queue.At(n - 1).Next
			p.arrived, p.since, p.due = true, now, true
		}
		batch.Spans = append(batch.Spans, span)
		b.inBatch[p.id] = true
	}
	b.startTurn(t)
	b.running, b.writingBytes = b.running+1, b.writingBytes+batch.bytes
	if b.lastWasRetry = batch.retry; batch.retry {
		b.retries++
	}
	return batch
}
