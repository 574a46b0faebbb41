package rebalance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/fetch"
)

// Store is the database that holds the offsets. Its methods are called from
// within the [Listener]'s own, on the same goroutine, and must not call the
// Listener. Their contexts end after 30 seconds.
type Store interface {
	// Claim takes over newly assigned partitions. It returns each with the next
	// offset to read, which may be [kafka.OffsetBeginning] or [kafka.OffsetEnd].
	// It may fill in Offset and return the slice that it was given.
	// With the LeaderEpoch of the record before that offset, the client also
	// checks that the log was not truncated.
	//
	// A partition that is left out, with or without an error, delivers nothing
	// and is asked for again after a back-off.
	Claim(ctx context.Context, partitions []kafka.TopicPartition) ([]kafka.TopicPartition, error)

	// Commit commits the pending transaction, before the revoked partitions go
	// to another member and at [Listener.Close]. It stores the offset after each
	// partition's last record: the arguments carry none. If it fails, all
	// partitions are dropped, and those that are still assigned are claimed
	// again. If it succeeds, no Drop follows, so forget the revoked partitions
	// here. They may include some that were never claimed.
	Commit(ctx context.Context, revoked []kafka.TopicPartition) error

	// Drop discards what is pending for partitions that may already have
	// another owner, or that are about to be claimed again. If one transaction
	// also holds records of other partitions, roll it back, and call
	// [Listener.Reclaim] once Poll has returned, in place of using its event.
	Drop(partitions []kafka.TopicPartition)
}

// bulkStore is package sink's store. Its listener polls through the reader, and gives
// records as a [*fetch.Batch].
type bulkStore interface{ Reader() *fetch.Reader }

const storeTimeout = 30 * time.Second

// Listener polls a consumer, and keeps its position in step with a [Store]. It
// is not safe for concurrent use.
type Listener struct {
	consumer *kafka.Consumer
	store    Store
	// reader is nil unless the store is a [bulkStore].
	reader *fetch.Reader

	partitions map[address.Partition]*partition
	latest     *partition // of the last record, which the next likely shares

	waking sync.Mutex // held while wake uses the consumer

	protocol   string
	ctx        context.Context // of the Poll under way, for the callback
	problem    error           // from the callback, whose own result is thrown away
	claimAt    time.Time       // zero when all is claimed
	claimDelay time.Duration
	unsteered  bool // the client has yet to pause, seek or resume a partition
	flowing    bool // the last event was a record
	closed     bool
	broken     bool // the client had a fatal error
}

// SaveOffsetsOnRebalance returns a listener for the consumer. From then on,
// subscribe, poll, seek, pause and close only through the listener: the client
// throws away a rebalance callback's error and then starts from Kafka's
// offsets, so a callback alone could not keep the promise.
func SaveOffsetsOnRebalance(consumer *kafka.Consumer, store Store) *Listener {
	l := &Listener{consumer: consumer, store: store, partitions: map[address.Partition]*partition{}}
	if bulk, ok := store.(bulkStore); ok {
		l.reader = bulk.Reader()
	}
	return l
}

var errClosed = errors.New("the listener is closed")

// Subscribe joins the group for the topics, in place of any earlier ones.
func (l *Listener) Subscribe(topics ...string) error {
	if l.closed {
		return errClosed
	}
	return l.consumer.SubscribeTopics(topics, l.rebalanced)
}

// Poll returns the consumer's next event, or nil after at most the timeout and
// the time that the [Store] takes. A nil may also come sooner. ctx is for the
// Store, and does not cut the timeout short.
//
// A record is a [*kafka.Message]. Records come only from claimed partitions, in
// order, and once for each claim or seek. A [kafka.PartitionEOF] carries the
// leader epoch that goes with its offset, where that is known.
//
// An error is the Store's, or a failure to follow a rebalance. Report it and
// keep polling: the listener tries again. The client's own errors come as
// [kafka.Error] events, as they do without a listener.
func (l *Listener) Poll(ctx context.Context, timeout time.Duration) (kafka.Event, error) {
	if l.closed {
		return nil, errClosed
	}
	if err := l.takeProblem(); err != nil { // held back for the last call's event
		return nil, err
	}
	if !l.claimAt.IsZero() {
		if wait := time.Until(l.claimAt); wait > 0 {
			timeout = min(timeout, wait)
		} else if err := l.claim(ctx); err != nil {
			return nil, err
		}
	}
	if l.unsteered {
		l.problem = l.steer()
		if l.unsteered {
			timeout = min(timeout, 10*time.Millisecond)
		}
	}

	l.ctx = ctx
	if event := l.admit(l.poll(int(max(0, timeout.Milliseconds())))); event != nil {
		return event, nil
	}
	return nil, l.takeProblem()
}

func (l *Listener) poll(timeoutMillis int) kafka.Event {
	if l.reader != nil {
		return l.reader.Poll(timeoutMillis)
	}
	if l.flowing { // a poll that may not wait spares the client its clocks and locks
		timeoutMillis = 0
	}
	event := l.consumer.Poll(timeoutMillis)
	_, l.flowing = event.(*kafka.Message)
	return event
}

func (l *Listener) takeProblem() error {
	err := l.problem
	l.problem = nil
	return err
}

// rebalanced always makes the assign or unassign call, and reports through
// l.problem.
func (l *Listener) rebalanced(_ *kafka.Consumer, event kafka.Event) error {
	if l.protocol == "" { // asked once, since the question can hang during Close
		l.protocol = l.consumer.GetRebalanceProtocol()
	}
	var err error
	switch event := event.(type) {
	case kafka.AssignedPartitions:
		err = l.assign(event.Partitions)
	case kafka.RevokedPartitions:
		err = l.revoke(event.Partitions)
	}
	if l.closed {
		return nil
	}
	// A rebalance throws away what the client had fetched for the partitions
	// that stay. Say where they go on rather than trust it to know.
	for _, p := range l.partitions {
		p.moved, l.unsteered = true, true
	}
	l.problem = errors.Join(l.problem, err)
	return nil
}

// assign parks the partitions: paused, at offset 0, until they are claimed.
//
// They are paused first, since a fetch at 0 may be out of range. And the offset
// is a number, since the client repeats a lookup of the log's end that a seek
// has overtaken, and then jumps there.
func (l *Listener) assign(assigned []kafka.TopicPartition) error {
	parked := make([]kafka.TopicPartition, len(assigned))
	for i, tp := range assigned {
		parked[i] = kafka.TopicPartition{Topic: tp.Topic, Partition: tp.Partition}
		// Pause passes over a partition that the client has no object for yet.
		// This call, which is local, makes one.
		_, _, _ = l.consumer.GetWatermarkOffsets(*tp.Topic, tp.Partition)
		if !l.closed {
			id := cluster.PartitionOf(tp)
			l.partitions[id] = &partition{id: id}
			l.claimAt, l.claimDelay = time.Now(), 0
		}
	}
	err := l.consumer.Pause(parked)
	if l.protocol == "COOPERATIVE" {
		err = errors.Join(err, l.consumer.IncrementalAssign(parked))
	} else {
		err = errors.Join(err, l.consumer.Assign(parked))
	}
	if err != nil {
		return fmt.Errorf("take up an assignment: %w", err)
	}
	return nil
}

func (l *Listener) revoke(revoked []kafka.TopicPartition) error {
	var err error
	switch {
	case l.closed || len(revoked) == 0:
	case l.consumer.AssignmentLost():
		l.store.Drop(revoked)
	default:
		err = l.commit(context.WithoutCancel(l.ctx), revoked)
	}
	if !l.closed {
		l.latest = nil
		for _, tp := range revoked {
			delete(l.partitions, cluster.PartitionOf(tp))
		}
	}
	if l.protocol == "COOPERATIVE" {
		return errors.Join(err, l.consumer.IncrementalUnassign(revoked))
	}
	return errors.Join(err, l.consumer.Unassign())
}

func (l *Listener) commit(ctx context.Context, revoked []kafka.TopicPartition) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := l.store.Commit(ctx, revoked); err != nil {
		l.Reclaim()
		return fmt.Errorf("commit at a revocation: %w", err)
	}
	return nil
}

// Close has the pending transaction committed, leaves the group and closes the
// consumer. If ctx ends first it returns, and the consumer goes on closing in
// the background. After a fatal error of the client, it drops what is pending
// instead. A second call does nothing.
//
// The commit runs under ctx, so do not pass the one whose end stopped the polling.
func (l *Listener) Close(ctx context.Context) error {
	if l.closed {
		return nil
	}
	var err error
	switch all := l.all(); {
	case len(all) == 0:
	case l.broken || l.consumer.AssignmentLost():
		l.store.Drop(all)
	default:
		err = l.commit(ctx, all)
	}
	l.closed = true
	if l.reader != nil {
		l.reader.Close()
	}
	done := make(chan error, 1)
	go func() {
		l.waking.Lock()
		defer l.waking.Unlock()
		done <- l.consumer.Close()
	}()
	select {
	case closeErr := <-done:
		if l.broken { // the client only repeats the error that Poll has delivered
			return nil
		}
		return errors.Join(err, closeErr)
	case <-ctx.Done():
		return errors.Join(err, fmt.Errorf("leave the group: %w", ctx.Err()))
	}
}

func (l *Listener) all() []kafka.TopicPartition {
	return cluster.TopicPartitions(address.Sorted(maps.Keys(l.partitions)))
}
