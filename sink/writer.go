package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// dispatch starts a writer for each batch that the board gives out.
func (s *Sink) dispatch(ctx context.Context) {
	var writers sync.WaitGroup
	defer writers.Wait()
	for ctx.Err() == nil {
		b, wake := s.board.take(time.Now())
		if b == nil {
			s.board.work.wait(ctx, time.Until(wake))
			continue
		}
		writers.Go(func() {
			how, err := s.write(ctx, b)
			if how == committed {
				b.announce()
			}
			if ctx.Err() == nil {
				s.report(b, how, err)
			}
			s.board.finish(time.Now(), b, how)
		})
	}
}

// write is the one path by which records and offsets commit.
func (s *Sink) write(ctx context.Context, b *batch) (outcome, error) {
	if how, err := s.checkIdentity(ctx, b); err != nil {
		return how, err
	}
	return s.transact(ctx, b,
		func(ctx context.Context, options store.TxOptions) (*store.Tx, error) {
			return s.group.Begin(ctx, options, b.moves())
		},
		func(ctx context.Context, tx *store.Tx) error { return tx.Finish(ctx, b.corrections(), b.dead) })
}

// transact takes a batch through the handler in one transaction. Only how that
// begins and finishes differs between records from Kafka and those of a replay.
func (s *Sink) transact(ctx context.Context, b *batch,
	begin func(context.Context, store.TxOptions) (*store.Tx, error), finish func(context.Context, *store.Tx) error,
) (outcome, error) {
	limits := s.config.Batch
	ctx, cancel := context.WithTimeout(ctx, limits.Timeout)
	defer cancel()
	tx, err := begin(ctx, store.TxOptions{
		Alone: b.alone,
		// Long enough to queue behind each of the other writers.
		LockTimeout: max(5*time.Second, time.Duration(s.config.Writers+1)*limits.TargetTime),
		Timeout:     limits.Timeout + time.Second,
		Settings:    s.config.Settings,
		Isolation:   s.config.Isolation,
	})
	if errors.Is(err, store.ErrUnsettled) {
		return unsettled, err
	} else if err != nil {
		return unreachable, fmt.Errorf("cannot begin a transaction: %w", err)
	}

	err = s.apply(ctx, tx, b)
	if errors.Is(err, errHung) {
		tx.Abandon()
		return broken, err
	}
	defer tx.Close()
	switch {
	case err == nil:
	case errors.Is(err, errContract):
		return broken, err
	case ctx.Err() != nil:
		return tooSlow, fmt.Errorf("a transaction did not end within the batch timeout (%v): %w", limits.Timeout, err)
	case pgerr.FaultOf(err) == pgerr.Conflict:
		return conflicted, err
	default:
		return failed, err
	}

	b.afterCommit = tx.AfterCommit()
	if err := finish(ctx, tx); pgerr.FaultOf(err) == pgerr.Conflict {
		return conflicted, err
	} else if err != nil {
		return unanswered, err
	}
	return committed, nil
}

// checkIdentity makes sure, after a batch's records were fetched, that they
// come from the topic that its offsets point into. The client follows a topic
// that was deleted and created again without a word.
func (s *Sink) checkIdentity(ctx context.Context, b *batch) (outcome, error) {
	topics, err := s.cluster.Describe(ctx, []string{b.topic})
	if err != nil {
		return unreachable, err
	}
	topic := topics[b.topic]
	if topic.Err != nil {
		return failed, topic.Err
	}
	for _, p := range b.pieces {
		if !s.compareID(p.row, topic) {
			return failed, fmt.Errorf("topic %q is not the one that the stored offsets point into", b.topic)
		}
	}
	return committed, nil
}

var recordBuffers = sync.Pool{New: func() any { return new([]Record) }}

// apply takes the batch through the handler. It may stop early, with the
// pieces' progress saying how far it got, so that a batch with many bad records
// does not make one long transaction.
func (s *Sink) apply(ctx context.Context, tx *store.Tx, b *batch) error {
	b.handler = s.handler
	split := newSplitter(b, s.maxBadInARow())
	buffer := recordBuffers.Get().(*[]Record) //nolint:forcetypeassert // the pool holds nothing else
	if cap(*buffer) < split.total {
		*buffer = make([]Record, split.total)
	}
	began := time.Now()
	for !split.finished() && tx.HasRoom(b.savepoints) {
		if split.next > 0 && time.Since(began) > s.config.Batch.TargetTime {
			break
		}
		st := split.plan(*buffer)
		if len(st.records) > 0 {
			err := s.try(ctx, tx, b, st.records, st.end < split.total)
			if err != nil {
				if err := s.narrow(ctx, tx, split, st, err); err != nil {
					return err // and a handler that hangs keeps the buffer
				}
				continue
			}
		}
		split.succeeded(st)
		b.handled += len(st.dead) // or a batch of nothing but bad records would never grow
		for _, v := range st.dead {
			b.dead = append(b.dead, v.deadLetter())
		}
	}
	clear((*buffer)[:split.total])
	recordBuffers.Put(buffer)
	return nil
}

func (s *Sink) maxBadInARow() int64 {
	if s.config.StopOnBadRecord {
		return 0
	}
	return int64(s.config.MaxBadInARow)
}

// try makes one step, and keeps it if it succeeds.
func (s *Sink) try(ctx context.Context, tx *store.Tx, b *batch, records []Record, more bool) error {
	began := time.Now()
	savepoints, err := s.call(ctx, tx, b, records)
	if errors.Is(err, errPanicked) {
		return s.locatePanic(ctx, tx, b, records, err)
	}
	if err == nil {
		err = lostStep(tx.Keep(ctx, more))
	}
	if err != nil {
		return err
	}
	tx.CountSavepoints(savepoints)
	b.savepoints = max(b.savepoints, savepoints)
	b.handled += len(records)
	b.handling += time.Since(began)
	return nil
}

// narrow undoes a step that failed, and tells the splitter why. It returns the
// error if that was not the records' fault.
func (s *Sink) narrow(ctx context.Context, tx *store.Tx, split *splitter, st step, err error) error {
	if errors.Is(err, errContract) {
		return err
	}
	causes, rest := rejections(err, st.records)
	for _, cause := range causes {
		if !pgerr.Rejectable(cause) {
			rest = cause
		}
	}
	switch fault := pgerr.FaultOf(rest); {
	case rest == nil:
		split.rejected(causes)
	case fault == pgerr.OfRecord, fault == pgerr.AtRecord:
		split.refused(st, rest)
	case fault == pgerr.Repeat:
	// A trigger keeps its plan for a column's old type as long as the session lasts.
	case pgerr.Code(rest) == pgerr.TypeMismatch && !split.replanned:
		split.replanned = true
		return cmp.Or(lostStep(tx.Undo(ctx)), tx.DiscardPlans(ctx))
	default:
		return rest
	}
	return lostStep(tx.Undo(ctx))
}

// lostStep recognises a handler that ended the transaction and began another.
func lostStep(err error) error {
	if pgerr.Code(err) == pgerr.NoSavepoint {
		return errEnded
	}
	return err
}

func (v verdict) deadLetter() store.DeadLetter {
	r := v.record
	headers := make([]store.Header, len(r.Headers))
	for i, h := range r.Headers {
		headers[i] = store.Header(h)
	}
	return store.DeadLetter{
		Partition: address.Partition{Topic: r.Topic, Number: r.Partition},
		Offset:    r.Offset, Time: r.Time, Key: r.Key, Value: r.Value, Headers: headers, Error: pgerr.Explain(v.cause),
	}
}
