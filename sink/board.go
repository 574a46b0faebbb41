package sink

import (
	"maps"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// board holds the assigned partitions and their buffered records, and makes the
// decisions about them. It does no I/O. The poller fills it (this file), the
// writers empty it (board_batches.go), and the keeper and the copier see to its
// claims (board_claims.go).
type board struct {
	writers int
	limits  Batch

	work, room, unsettled signal      // for the dispatcher, the poller and the keeper
	stale                 atomic.Bool // the poller should ask for orders

	mu         sync.Mutex
	partitions map[address.Partition]*partition
	latest     *partition // of the last record, which the next likely shares
	topics     map[string]*topic
	goals      map[address.Partition]int64
	bytes      int
	stalled    bool // the buffer has been full for long, and all is paused

	// busy outlasts an assignment, so that calls for a partition never overlap.
	busy             map[address.Partition]bool
	running, retries int // batches under way, and those of them that are retries
	lastWasRetry     bool
	database         backoff // of failures to begin a transaction, which hold all
	halted           bool
	// spare is how much may arrive before a batch could be full. It saves
	// waking the dispatcher for each record.
	spareRecords, spareBytes int

	records, deadLetters, batches int64
	batchTime                     time.Duration
	lastCommit                    time.Time
}

func newBoard(writers int, limits Batch) *board {
	return &board{
		writers: writers, limits: limits,
		work: newSignal(), room: newSignal(), unsettled: newSignal(),
		partitions: map[address.Partition]*partition{},
		topics:     map[string]*topic{},
		goals:      map[address.Partition]int64{},
		busy:       map[address.Partition]bool{},
	}
}

// capacity lets one batch fill while another is written.
func (b *board) capacity() int { return 2 * b.limits.MaxBytes }

// assign adds the partitions that are new, and returns them.
func (b *board) assign(ids []address.Partition) (added []address.Partition) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range ids {
		if b.partitions[id] != nil {
			continue
		}
		if b.topics[id.Topic] == nil {
			b.topics[id.Topic] = &topic{sizer: newSizer(b.limits)}
		}
		b.partitions[id] = &partition{id: id, topic: b.topics[id.Topic], goal: math.MaxInt64, copied: -1}
		added = append(added, id)
		b.unsettled.raise()
	}
	return added
}

func (b *board) assigned() []address.Partition {
	b.mu.Lock()
	defer b.mu.Unlock()
	return address.Sorted(maps.Keys(b.partitions))
}

// drop forgets partitions and their records. A batch under way goes on: it
// commits only if no new owner has claimed them.
func (b *board) drop(ids []address.Partition) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, id := range ids {
		if p := b.partitions[id]; p != nil {
			b.trim(p, 0, 0)
			delete(b.partitions, id)
		}
	}
	b.latest = nil
}

// trim keeps the first n records, of the given size, and has the rest read
// again.
func (b *board) trim(p *partition, n, bytes int) {
	b.release(p, p.bytes-bytes)
	p.queue, p.tail = p.queue.clone(n), p.row.Position
	if n > 0 {
		p.tail = p.queue.at(n - 1).after()
	}
	p.since, p.due, p.seek = time.Time{}, n > 0, true
	b.stale.Store(true)
}

func (b *board) release(p *partition, bytes int) {
	p.bytes -= bytes
	b.bytes -= bytes
	if b.stalled && b.bytes <= b.capacity()/2 {
		b.stalled = false
		b.stale.Store(true)
	}
	b.room.raise()
}

// reading returns the partition if what the poller delivers follows its tail.
func (b *board) reading(id address.Partition) *partition {
	if b.latest == nil || b.latest.id != id {
		b.latest = b.partitions[id]
	}
	if p := b.latest; p != nil && p.claim == owned && !p.seek {
		return p
	}
	return nil
}

// add buffers a record, and reports whether the buffer is now full.
func (b *board) add(r *Record) (full bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.reading(address.Partition{Topic: r.Topic, Number: r.Partition})
	if p == nil {
		return false
	}
	if r.Offset < p.goal {
		size := r.size()
		p.queue.push(r)
		p.bytes += size
		b.bytes += size
		b.spareRecords--
		b.spareBytes -= size
	}
	b.advance(p, r.after())
	full = b.bytes >= b.capacity()
	if full || b.spareRecords <= 0 || b.spareBytes <= 0 {
		b.work.raise()
	}
	return full
}

// reach notes that a partition has no further record before the position.
func (b *board) reach(id address.Partition, position address.Position) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.reading(id); p != nil {
		b.advance(p, position)
	}
}

func (b *board) advance(p *partition, to address.Position) {
	if to.Offset > p.goal {
		to = address.At(p.goal, nil)
	}
	if to.Offset <= p.tail.Offset {
		return
	}
	p.tail = to
	if p.since.IsZero() {
		p.since = time.Now()
		b.work.raise()
	}
	if to.Offset == p.goal {
		p.due = true
		b.work.raise()
		b.stale.Store(true)
	}
}

// stall reports whether the buffer is full. If it is, and pause is set, all
// partitions are paused until it has room.
func (b *board) stall(pause bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	full := b.bytes >= b.capacity()
	if full && pause {
		b.stalled = true
		b.stale.Store(true)
	}
	return full
}

// orders are what the poller must do before it polls again.
type orders struct {
	seek          map[address.Partition]address.Position
	pause, resume []address.Partition
}

func (b *board) orders() orders {
	b.mu.Lock()
	defer b.mu.Unlock()
	o := orders{seek: map[address.Partition]address.Position{}}
	for id, p := range b.partitions {
		if p.seek && p.claim == owned {
			o.seek[id], p.seek = p.tail, false
		}
		paused := p.claim != owned || p.parked || b.stalled || p.tail.Offset >= p.goal
		if paused && !p.paused {
			o.pause = append(o.pause, id)
		} else if !paused && p.paused {
			o.resume = append(o.resume, id)
		}
		p.paused = paused
	}
	return o
}

// flush makes the partitions' records due, and reports whether nothing more can
// be committed for them, because all is or because they wait.
func (b *board) flush(ids []address.Partition) (done bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	done = true
	for _, id := range ids {
		p := b.partitions[id]
		if p == nil || p.claim != owned || !p.pending() || p.failures > 0 || b.database.failures > 0 {
			continue
		}
		p.due = true
		done = done && b.halted && !b.busy[id]
	}
	b.work.raise()
	return done
}

func (b *board) status() Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	status := Status{Records: b.records, DeadLetters: b.deadLetters, Batches: b.batches, BatchTime: b.batchTime, LastCommit: b.lastCommit}
	for _, id := range address.Sorted(maps.Keys(b.partitions)) {
		p := b.partitions[id]
		next := p.row.Offset
		if p.claim == unclaimed {
			next = -1
		}
		status.Partitions = append(status.Partitions, PartitionStatus{id.Topic, id.Number, next, p.queue.len})
	}
	return status
}
