package sink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// partition replays one partition's dead letters, a batch at a time.
func (r *replayer) partition(ctx context.Context, id address.Partition, size *sizer) error {
	config := r.sink.config
	page := store.LetterPage{Filter: r.filter, Partition: id, AfterOffset: -1, AllowRewound: r.allowRewound, MaxBytes: config.Batch.MaxBytes}
	var retry backoff
	var aloneUntil time.Time
	for progressed := time.Now(); ; {
		page.MaxRecords = size.limit
		b := newReplayBatch(r.sink.group, page)
		b.alone = time.Now().Before(aloneUntil)
		how, err := r.sink.transact(ctx, &b.batch, b.begin, b.finish)
		switch {
		case how == committed && len(b.letters) == 0:
			return nil
		case how == committed:
			b.announce()
			if err := r.count(b); err != nil {
				return err
			}
			size.measured(b.handled, b.handling)
			last := b.letters[b.piece.done-1]
			page.AfterOffset, page.AfterID = last.Offset, last.ID
			retry, progressed = backoff{}, time.Now()
			continue
		case how == broken:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case how == conflicted:
			aloneUntil = time.Now().Add(aloneFor)
		// The partition's owner ends a transaction that holds its offset row for long.
		case how == tooSlow, how == failed && pgerr.Disconnected(err):
			size.timedOut()
		case how == unsettled, pgerr.Code(err) == pgerr.LockTimeout:
		default:
			return redacted{err}
		}
		if time.Since(progressed) > config.GiveUpAfter {
			return fmt.Errorf("no progress for %v: %w", config.GiveUpAfter, redacted{err})
		}
		config.Logger.Warn("a batch of dead letters is tried again", "partition", id.String(), "cause", pgerr.Redact(err))
		retry.fail(time.Now())
		sleep(ctx, time.Until(retry.retryAt))
	}
}

// redacted is an error whose text has nothing from a record.
type redacted struct{ error }

func (r redacted) Error() string { return pgerr.Redact(r.error) }
func (r redacted) Unwrap() error { return r.error }

// count adds a batch that has committed to the result. It returns an error if
// the handler asked to stop in it.
func (r *replayer) count(b *replayBatch) error {
	r.result.Replayed += int64(b.piece.done - b.piece.dead)
	r.result.Failed += int64(len(b.failed))
	for _, l := range b.letters {
		if _, failed := b.failed[l.ID]; failed && l.Rewound {
			r.failedRewound++
		}
	}
	if b.piece.held == nil {
		return nil
	}
	if blameless(b.piece.held) {
		return redacted{b.piece.held}
	}
	l := b.letters[b.piece.done]
	return stopped("dead letter %d, at offset %d: %s; it stays, and so do those after it", l.ID, l.Offset, pgerr.Redact(b.piece.held))
}

// replayBatch is a batch whose one piece is a page of dead letters.
type replayBatch struct {
	batch
	piece piece
	group *store.Group
	page  store.LetterPage

	letters []store.StoredLetter // one for each of the piece's records
	failed  map[int64]string     // the new errors, by id
}

func newReplayBatch(group *store.Group, page store.LetterPage) *replayBatch {
	b := &replayBatch{group: group, page: page, failed: map[int64]string{}}
	b.piece.batch, b.piece.id = &b.batch, page.Partition
	b.topic, b.pieces = page.Partition.Topic, []*piece{&b.piece}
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
		record := Record{
			Topic: l.Partition.Topic, Partition: l.Partition.Number, Offset: l.Offset,
			Time: l.Time, Key: l.Key, Value: l.Value, epoch: address.NoEpoch,
		}
		for _, h := range l.Headers {
			record.Headers = append(record.Headers, Header(h))
		}
		b.piece.records.push(&record)
		b.letters = letters[:i+1]
	}
	return tx, nil
}

func (b *replayBatch) finish(ctx context.Context, tx *store.Tx) error {
	var applied []int64
	dead := b.dead // in the records' order
	for _, l := range b.letters[:b.piece.done] {
		if len(dead) > 0 && dead[0].Offset == l.Offset {
			b.failed[l.ID], dead = dead[0].Error, dead[1:]
		} else {
			applied = append(applied, l.ID)
		}
	}
	if asksToStop(b.piece.held) {
		b.failed[b.letters[b.piece.done].ID] = pgerr.Explain(b.piece.held)
	}
	return tx.FinishReplay(ctx, applied, b.failed)
}
