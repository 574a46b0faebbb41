package rebalance

import (
	"errors"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/fetch"
)

// admit returns the event, or nil if it must not be delivered.
func (l *Listener) admit(event kafka.Event) kafka.Event {
	switch e := event.(type) {
	case *kafka.Message:
		tp := e.TopicPartition
		if tp.Error != nil { // a cheaper test first
			if err, ok := errors.AsType[kafka.Error](tp.Error); ok {
				return l.admit(err)
			}
		}
		if !l.admitRecord(cluster.PartitionOf(tp), address.At(int64(tp.Offset)+1, tp.LeaderEpoch)) {
			return nil
		}
	case *fetch.Batch:
		e.Records = slices.DeleteFunc(e.Records, func(r fetch.Record) bool { return !l.admitRecord(r.Partition, r.Next) })
		if e.Then = l.admit(e.Then); len(e.Records) == 0 {
			return e.Then
		}
	case kafka.PartitionEOF:
		return l.admitEnd(e)
	case kafka.Error:
		l.broken = l.broken || e.IsFatal()
	}
	return event
}

// admitRecord reports whether to deliver the record that comes before next.
func (l *Listener) admitRecord(id address.Partition, next address.Position) bool {
	p := l.running(id)
	if p == nil || next.Offset <= p.next.Offset { // a pause can repeat a record
		return false
	}
	p.next = next
	return true
}

func (l *Listener) admitEnd(e kafka.PartitionEOF) kafka.Event {
	p := l.running(cluster.PartitionOf(kafka.TopicPartition(e)))
	if p == nil || int64(e.Offset) < p.next.Offset {
		return nil
	}
	if int64(e.Offset) > p.next.Offset { // transaction markers, or a compacted tail
		p.next = address.At(int64(e.Offset), nil)
		if at, err := l.consumer.Position([]kafka.TopicPartition{kafka.TopicPartition(e)}); err == nil && at[0].Offset == e.Offset {
			p.next = address.At(int64(e.Offset), at[0].LeaderEpoch)
		}
	}
	e.LeaderEpoch = p.next.KnownEpoch()
	return e
}

// running returns the partition if the client reads it from the right place.
func (l *Listener) running(id address.Partition) *partition {
	if l.latest == nil || l.latest.id != id {
		l.latest = l.partitions[id]
	}
	if p := l.latest; p != nil && p.wanted() && !p.moved {
		return p
	}
	return nil
}
