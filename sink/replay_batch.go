package sink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/board"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// partition replays one partition's dead letters, a batch at a time.
func (r *replayer) partition(ctx context.Context, id address.Partition, size *board.Sizer) error {
	config := r.sink.config
	page := store.LetterPage{Filter: r.filter, Partition: id, AfterOffset: -1, AllowRewound: r.allowRewound, MaxBytes: config.Batch.MaxBytes}
	var retry board.Backoff
	var aloneUntil time.Time
	for progressed := time.Now(); ; {
		page.MaxRecords = size.Limit
		b := newReplayBatch(r.sink.group, page)
		b.Alone = time.Now().Before(aloneUntil)
		how, err := r.sink.transact(ctx, &b.batch, b.begin, b.finish)
		switch {
		case how == board.Committed && len(b.letters) == 0:
			return nil
		case how == board.Committed:
			b.Announce()
			if err := r.count(b); err != nil {
				return err
			}
			size.Measured(b.Handled, b.Handling)
			last := b.letters[b.span.Done-1]
			page.AfterOffset, page.AfterID = last.Offset, last.ID
			retry, progressed = board.Backoff{}, time.Now()
			continue
		case how == board.Broken:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case how == board.Conflicted:
			aloneUntil = time.Now().Add(board.AloneFor)
		// The partition's owner ends a transaction that holds its offset row for long.
		case how == board.TooSlow, how == board.Failed && pgerr.Disconnected(err):
			size.TimedOut()
		case how == board.Unsettled, pgerr.Code(err) == pgerr.LockTimeout:
		default:
			return redacted{err}
		}
		if time.Since(progressed) > config.GiveUpAfter {
			return fmt.Errorf("no progress for %v: %w", config.GiveUpAfter, redacted{err})
		}
		config.Logger.Warn("a batch of dead letters is tried again", "partition", id.String(), "cause", pgerr.Redact(err))
		retry.Fail(time.Now())
		sleep(ctx, time.Until(retry.RetryAt))
	}
}

// redacted is an error whose text has nothing from a record.
type redacted struct{ error }

func (r redacted) Error() string { return pgerr.Redact(r.error) }
func (r redacted) Unwrap() error { return r.error }

// count adds a batch that has committed to the result. It returns an error if
// the handler asked to stop in it.
func (r *replayer) count(b *replayBatch) error {
	r.result.Replayed += int64(b.span.Done - b.span.Dead)
	r.result.Failed += int64(len(b.failed))
	for _, l := range b.letters {
		if _, failed := b.failed[l.ID]; failed && l.Rewound {
			r.failedRewound++
		}
	}
	if b.span.Held == nil {
		return nil
	}
	if blameless(b.span.Held) {
		return redacted{b.span.Held}
	}
	l := b.letters[b.span.Done]
	return stopped("dead letter %d, at offset %d: %s; it stays, and so do those after it", l.ID, l.Offset, pgerr.Redact(b.span.Held))
}

// replayBatch is a batch whose one span is a page of dead letters.
type replayBatch struct {
	batch
	span  span
	group *store.Group
	page  store.LetterPage

	letters []store.StoredLetter // one for each of the span's records
	failed  map[int64]string     // the new errors, by id
}

func newReplayBatch(group *store.Group, page store.LetterPage) *replayBatch {
	b := &replayBatch{group: group, page: page, failed: map[int64]string{}}
	b.span.ID = page.Partition
	b.Batch = &board.Batch[buffered]{Topic: page.Partition.Topic, Spans: []*span{&b.span}}
	return b
}

func (b *replayBatch) begin(ctx context.Context, options store.TxOptions) (*store.Tx, error) {
	tx, letters, err := b.group.BeginReplay(ctx, options, b.page)
	if errors.Is(err, store.ErrUnsettled) {
		return nil, fmt.Errorf("a sink or another replay holds the partition: %w", err)
	} else if err != nil {
		return nil, err
	}
	for i, l := range letters {
		// A re-created topic uses its offsets again, but those of one batch only rise.
		if i > 0 && l.Offset == letters[i-1].Offset {
			break
		}
		record := Record{Time: l.Time, Key: l.Key, Value: l.Value}
		for _, h := range l.Headers {
			record.Headers = append(record.Headers, Header(h))
		}
		b.span.Records.Push(new(entryOf(&record, address.At(l.Offset+1, nil))))
		b.letters = letters[:i+1]
	}
	return tx, nil
}

func (b *replayBatch) finish(ctx context.Context, tx *store.Tx) error {
	var applied []int64
	dead := b.dead // in the records' order
	for _, l := range b.letters[:b.span.Done] {
		if len(dead) > 0 && dead[0].Offset == l.Offset {
			b.failed[l.ID], dead = dead[0].Error, dead[1:]
		} else {
			applied = append(applied, l.ID)
		}
	}
	if asksToStop(b.span.Held) {
		b.failed[b.letters[b.span.Done].ID] = pgerr.Explain(b.span.Held)
	}
	return tx.FinishReplay(ctx, applied, b.failed)
}
