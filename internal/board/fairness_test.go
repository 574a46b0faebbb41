package board

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
)

var defaultLimits = Limits{
	Writers: 4, MaxRecords: 20_000, MaxBytes: 8 << 20, MaxWait: 100 * time.Millisecond, CaughtUpWait: 5 * time.Millisecond,
	TargetTime: time.Second, MaxHold: 2 * time.Second,
}

// neighbour is a topic with a backlog that never ends.
type neighbour struct {
	name       string
	partitions int
	// write returns how long a batch takes at a time since the start, and how it ends.
	write func(batch *Batch[struct{}], at time.Duration) (time.Duration, Outcome)
}

func costs(perRecord time.Duration) func(*Batch[struct{}], time.Duration) (time.Duration, Outcome) {
	return func(batch *Batch[struct{}], _ time.Duration) (time.Duration, Outcome) {
		for _, span := range batch.Spans {
			span.Done = span.Records.Len()
			batch.Handled += span.Done
		}
		batch.Handling = time.Duration(batch.Handled) * perRecord
		return 5*time.Millisecond + batch.Handling, Committed
	}
}

// lockedFrom is a fast table until it is locked. A batch then waits out its lock timeout.
func lockedFrom(start time.Duration) func(*Batch[struct{}], time.Duration) (time.Duration, Outcome) {
	return func(batch *Batch[struct{}], at time.Duration) (time.Duration, Outcome) {
		if at < start {
			return costs(20*time.Microsecond)(batch, at)
		}
		return 5 * time.Second, Failed
	}
}

func held(batch *Batch[struct{}], _ time.Duration) (time.Duration, Outcome) {
	for _, span := range batch.Spans {
		span.Held = errors.New("held")
	}
	return 10 * time.Millisecond, Committed
}

func TestAHealthyTopicWaitsUnderTwoSecondsBesideOthers(t *testing.T) {
	t.Parallel()
	slow := costs(time.Millisecond)
	for name, neighbours := range map[string][]neighbour{
		"slow":                      {{"n", 1, slow}},
		"slow, of 64 partitions":    {{"n", 64, slow}},
		"very slow":                 {{"n", 8, costs(50 * time.Millisecond)}},
		"a little slow":             {{"n", 8, costs(100 * time.Microsecond)}},
		"fast":                      {{"n", 4, costs(30 * time.Microsecond)}},
		"locked when assigned":      {{"n", 64, lockedFrom(0)}},
		"locked at full speed":      {{"n", 64, lockedFrom(3 * time.Second)}},
		"held":                      {{"n", 64, held}},
		"five slow ones":            {{"n1", 4, slow}, {"n2", 4, slow}, {"n3", 4, slow}, {"n4", 4, slow}, {"n5", 4, slow}},
		"slow, locked and held too": {{"n1", 8, slow}, {"n2", 8, lockedFrom(0)}, {"n3", 8, held}},
	} {
		t.Run(name, func(t *testing.T) {
			shared, alone := runTimedLoad(t, neighbours, true), runTimedLoad(t, neighbours, false)
			t.Logf("longest wait %v; the neighbours write %d records, and %d without it", shared.longestWait, shared.neighbourRecords, alone.neighbourRecords)
			// They give up one writer of four.
			if shared.longestWait >= 2*time.Second || 100*shared.neighbourRecords < 65*alone.neighbourRecords {
				t.Error("want a wait under 2s, and 65% of the neighbours' rate")
			}
		})
	}
}

func TestATopicThatHasFailedGetsItsTurnAmongBusyOnes(t *testing.T) {
	t.Parallel()
	for _, busy := range []int{1, 3, 4, 6} {
		var retriedAt time.Duration
		neighbours := []neighbour{{"failing", 1, func(batch *Batch[struct{}], at time.Duration) (time.Duration, Outcome) {
			if at < 5*time.Second {
				return 10 * time.Millisecond, Failed
			}
			retriedAt = cmp.Or(retriedAt, at)
			return costs(time.Millisecond)(batch, at)
		}}}
		for i := range busy {
			neighbours = append(neighbours, neighbour{fmt.Sprint("busy", i), 4, costs(time.Duration(300+70*i) * time.Microsecond)})
		}
		// The longest pause between two tries is 3 seconds, and a busy topic's batch takes 1.
		if runTimedLoad(t, neighbours, true); retriedAt == 0 || retriedAt > 10*time.Second {
			t.Errorf("beside %d busy topics, one that is mended at 5s is tried again at %v", busy, retriedAt)
		}
	}
}

// timedLoad is one member in simulated time. The topic "healthy" gets a record each
// 100 ms. As in librdkafka, all records come through one queue, which is filled in
// large fetches, and from which a pause or a seek removes the partition's.
type timedLoad struct {
	board      *Board[struct{}]
	start, now time.Time
	write      map[string]func(*Batch[struct{}], time.Duration) (time.Duration, Outcome)

	fetchAt   map[address.Partition]int64
	delivered map[address.Partition]int64
	paused    map[address.Partition]bool
	turn      int
	queue     []fetch
	holdUntil time.Time

	running []timedBatch

	stored           int64 // of the healthy topic
	longestWait      time.Duration
	neighbourRecords int
}

type fetch struct {
	id       address.Partition
	from, to int64
}

type timedBatch struct {
	*Batch[struct{}]
	endsAt time.Time
	how    Outcome
}

const (
	timedRecordSize = 466
	timedTick       = 10 * time.Millisecond
	// The client's queue, one partition's share of a fetch, and what the poller takes in a tick.
	clientQueue, perFetch, perTick = 30_000, 2500, 4000
)

var healthy = address.Partition{Topic: "healthy"}

func runTimedLoad(t *testing.T, neighbours []neighbour, withHealthy bool) *timedLoad {
	l := &timedLoad{
		board: New[struct{}](defaultLimits), start: time.Unix(1e9, 0), now: time.Unix(1e9, 0),
		write:   map[string]func(*Batch[struct{}], time.Duration) (time.Duration, Outcome){healthy.Topic: costs(time.Microsecond)},
		fetchAt: map[address.Partition]int64{}, delivered: map[address.Partition]int64{}, paused: map[address.Partition]bool{},
	}
	rows := Rows{healthy: {}}
	if withHealthy {
		l.board.Assign([]address.Partition{healthy})
	}
	for _, n := range neighbours {
		l.write[n.name] = n.write
		for number := range int32(n.partitions) {
			id := address.Partition{Topic: n.name, Number: number}
			rows[id] = Row{}
			l.board.Assign([]address.Partition{id})
		}
	}
	l.board.Claimed(l.now, l.board.Unclaimed(), rows, nil)
	for l.now.Sub(l.start) < 40*time.Second {
		if l.tick(); l.board.bytes > defaultLimits.capacity()+timedRecordSize {
			t.Fatalf("the buffer holds %d bytes", l.board.bytes)
		}
	}
	return l
}

func (l *timedLoad) producedAt(offset int64) time.Time {
	return l.start.Add(time.Duration(offset) * 100 * time.Millisecond)
}

func (l *timedLoad) tick() {
	l.now = l.now.Add(timedTick)
	l.running = slices.DeleteFunc(l.running, func(b timedBatch) bool {
		if l.now.Before(b.endsAt) {
			return false
		}
		if b.Topic == healthy.Topic {
			l.stored = b.Spans[0].End.Offset
		} else {
			l.neighbourRecords += b.Handled
		}
		l.board.Finished(l.now, b.Batch, b.how)
		return true
	})
	l.longestWait = max(l.longestWait, l.now.Sub(l.producedAt(l.stored)))
	l.fill()
	l.poll()
	for batch, _ := l.board.NextBatch(l.now); batch != nil; batch, _ = l.board.NextBatch(l.now) {
		took, how := l.write[batch.Topic](batch, l.now.Sub(l.start))
		l.running = append(l.running, timedBatch{batch, l.now.Add(took), how})
	}
}

// fill makes one fetch, if the client's queue has room. The partitions take turns to come first.
func (l *timedLoad) fill() {
	queued := int64(0)
	for _, f := range l.queue {
		queued += f.to - f.from
	}
	ids := l.board.Assigned()
	for i, room := 0, int64(4*perFetch); queued < clientQueue && i < len(ids) && room > 0; i++ {
		id := ids[l.turn%len(ids)]
		l.turn++
		f := fetch{id, l.fetchAt[id], l.fetchAt[id] + perFetch}
		if id == healthy {
			f.to = int64(l.now.Sub(l.start)/(100*time.Millisecond)) + 1
		}
		if !l.paused[id] && f.from < f.to {
			l.queue, l.fetchAt[id], room = append(l.queue, f), f.to, room-(f.to-f.from)
		}
	}
}

func (l *timedLoad) poll() {
	for range perTick {
		if l.board.Wakeups()&WakeFetching != 0 || !l.holdUntil.IsZero() && !l.now.Before(l.holdUntil) {
			l.steer()
		}
		if len(l.queue) == 0 || !l.holdUntil.IsZero() {
			return
		}
		f := &l.queue[0]
		f.from++
		l.delivered[f.id] = f.from
		l.board.Fetched(f.id, &Entry[struct{}]{Next: address.At(f.from, nil), Size: timedRecordSize})
		if f.from == f.to {
			l.queue = l.queue[1:]
		}
	}
}

func (l *timedLoad) steer() {
	o := l.board.Steer(l.now)
	restart := func(id address.Partition) {
		l.queue = slices.DeleteFunc(l.queue, func(f fetch) bool { return f.id == id })
		l.fetchAt[id] = l.delivered[id]
	}
	for id, at := range o.Seek {
		l.delivered[id] = at.Offset
		restart(id)
	}
	for _, id := range o.Pause {
		l.paused[id] = true
		restart(id)
	}
	for _, id := range o.Resume {
		delete(l.paused, id)
	}
	l.holdUntil = o.HoldUntil
}
