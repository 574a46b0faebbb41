package board

import (
	"slices"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// loaded returns a board that owns the partitions, each with so many records of 100 bytes.
func loaded(limits Limits, records int64, ids ...address.Partition) *Board[int64] {
	b, rows := New[int64](limits), Rows{}
	for _, id := range ids {
		rows[id] = Row{}
	}
	b.Assign(ids)
	b.Claimed(time.Time{}, b.Unclaimed(), rows, nil)
	b.Steer(time.Time{})
	for _, id := range ids {
		for offset := range records {
			b.Fetched(id, &Entry[int64]{offset, address.At(offset+1, nil), 100})
		}
	}
	return b
}

var start = time.Unix(1e9, 0)

func TestAFewRecordsWaitForMaxWait(t *testing.T) {
	b := loaded(defaultLimits, 5, healthy)
	if batch, wake := b.NextBatch(start); batch != nil || wake != start.Add(defaultLimits.MaxWait) {
		t.Fatalf("got %v and a wake after %v, want no batch before MaxWait", batch, wake.Sub(start))
	}
	if batch, _ := b.NextBatch(start.Add(defaultLimits.MaxWait)); batch == nil || batch.Spans[0].Records.Len() != 5 {
		t.Errorf("got %v, want the 5 records", batch)
	}
}

func TestRecordsAtTheEndOfTheLogWaitOnlyForCaughtUpWait(t *testing.T) {
	limits := defaultLimits
	limits.CaughtUpWait = limits.MaxWait / 10
	b := loaded(limits, 5, healthy)
	b.NextBatch(start)
	b.Wakeups()
	b.ReachedEnd(healthy, address.At(5, nil))
	if b.Wakeups()&WakeWriting == 0 {
		t.Error("the writing sleeps on until MaxWait")
	}
	if batch, wake := b.NextBatch(start); batch != nil || wake != start.Add(limits.CaughtUpWait) {
		t.Errorf("got %v and a wake after %v, want no batch before CaughtUpWait", batch, wake.Sub(start))
	}
	b.Fetched(healthy, &Entry[int64]{5, address.At(6, nil), 100})
	if batch, wake := b.NextBatch(start); batch != nil || wake != start.Add(limits.MaxWait) {
		t.Errorf("with more to fetch, got %v and a wake after %v, want no batch before MaxWait", batch, wake.Sub(start))
	}
}

func TestATrickleOnManyPartitionsGoesInOneTransaction(t *testing.T) {
	ids := []address.Partition{{Topic: "t"}, {Topic: "t", Number: 1}, {Topic: "t", Number: 2}, {Topic: "t", Number: 3}}
	for handling, want := range map[time.Duration]int{time.Millisecond: len(ids), 100 * time.Millisecond: 1} {
		b := loaded(defaultLimits, 3, ids...)
		b.topics["t"].sizer.Measured(12, handling)
		b.Flush(ids)
		if batch, _ := b.NextBatch(start); len(batch.Spans) != want {
			t.Errorf("after 12 records in %v, a batch of as many has %d partitions, want %d", handling, len(batch.Spans), want)
		}
	}
}

func TestATopicThatIsAloneHasAllWritersAndLeavesOneToAnIdleTopic(t *testing.T) {
	busy := []address.Partition{{Topic: "t"}, {Topic: "t", Number: 1}, {Topic: "t", Number: 2}, {Topic: "t", Number: 3}}
	for want, idle := range map[int][]address.Partition{4: nil, 3: {healthy}} {
		b := loaded(defaultLimits, 200, busy...)
		b.Assign(idle)
		b.Flush(busy)
		got := 0
		for batch, _ := b.NextBatch(start); batch != nil; batch, _ = b.NextBatch(start) {
			got++
		}
		if got != want {
			t.Errorf("beside %v it has %d writers, want %d", idle, got, want)
		}
	}
}

func TestAFullBufferHoldsThePollerAndThenPausesItsPartitions(t *testing.T) {
	limits := defaultLimits
	limits.MaxBytes = 500
	b := loaded(limits, 10, healthy)
	if o := b.Steer(start); !o.HoldUntil.After(start) || o.Pause != nil {
		t.Fatalf("got %+v, want only a hold", o)
	}
	if o := b.Steer(start.Add(limits.MaxHold)); !o.HoldUntil.IsZero() || !slices.Equal(o.Pause, []address.Partition{healthy}) {
		t.Fatalf("got %+v, want only a pause", o)
	}
	batch, _ := b.NextBatch(start.Add(limits.MaxHold))
	batch.Spans[0].Done = batch.Spans[0].Records.Len()
	b.Finished(start.Add(limits.MaxHold), batch, Committed)
	if o := b.Steer(start.Add(limits.MaxHold)); !slices.Equal(o.Resume, []address.Partition{healthy}) {
		t.Errorf("got %+v, want a resume", o)
	}
}

func TestReadingEndsAtTheGoal(t *testing.T) {
	b := New[int64](defaultLimits)
	b.SetGoal(healthy, 2)
	b.Assign([]address.Partition{healthy})
	b.Claimed(start, b.Unclaimed(), Rows{healthy: {}}, nil)
	b.Steer(start)
	for offset := range int64(4) {
		b.Fetched(healthy, &Entry[int64]{offset, address.At(offset+1, nil), 100})
	}
	batch, _ := b.NextBatch(start)
	if span := batch.Spans[0]; span.Records.Len() != 2 || span.End.Offset != 2 || len(b.Steer(start).Pause) != 1 {
		t.Errorf("got %d records up to %d, want 2 at once, and a pause", span.Records.Len(), span.End.Offset)
	}
}

func TestATopicThatIsNoLongerReadIsForgotten(t *testing.T) {
	gone, leaving, read := address.Partition{Topic: "gone"}, address.Partition{Topic: "leaving"}, address.Partition{Topic: "read"}
	b := loaded(defaultLimits, 1, gone, leaving, read)
	b.Flush([]address.Partition{gone})
	underWay, _ := b.NextBatch(start)
	b.Revoke([]address.Partition{gone, read})
	b.ForgetTopics(func(topic string) bool { return topic != read.Topic })
	b.Finished(start, underWay, TooSlow)
	if len(b.topics) != 2 || b.topics[gone.Topic] != nil {
		t.Errorf("the board has %v, want the topic that is read and the one that is still assigned", b.topics)
	}
}

func TestAQueueKeepsItsRecordsThroughPushKeepAndPop(t *testing.T) {
	var q Queue[int]
	var want []int
	for round := range 500 {
		for range round * 7 % 150 {
			q.Push(&Entry[int]{Record: round*1000 + len(want)})
			want = append(want, round*1000+len(want))
		}
		if n := round * 13 % (len(want) + 1); round%3 == 0 {
			q.keep(n)
			want = want[:n]
		} else {
			q.pop(n)
			want = want[n:]
		}
		for i, record := range want {
			if q.Len() != len(want) || q.At(i).Record != record {
				t.Fatalf("round %d: record %d of %d is %d, want %d of %d", round, i, q.Len(), q.At(i).Record, record, len(want))
			}
		}
	}
}
