package sink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/store"
	"github.com/lockstep-sink/lockstep/migrations"
)

const (
	// auditEvery is how soon an idle partition notices a reset or a restore.
	auditEvery = 2 * time.Second
	// evictAfter is how long another member's transaction may hold a row.
	evictAfter = 3 * time.Second
	// roundTimeout bounds one round of the keeper's questions to both servers.
	roundTimeout = 12 * time.Second
)

// keeper sees to the offset rows: it claims them, settles doubts about them,
// and notices when they change.
type keeper struct {
	*Sink
	surveyed  map[string]bool                 // topics
	seen      map[address.Partition]bool      // have had a row
	heldSince map[address.Partition]time.Time // rows that a transaction holds
}

func (s *Sink) keep(ctx context.Context) {
	k := &keeper{Sink: s, surveyed: map[string]bool{}, seen: map[address.Partition]bool{}}
	if !k.prepare(ctx) {
		return
	}
	var retry backoff
	for nextAudit := time.Now().Add(auditEvery); ctx.Err() == nil; {
		if !time.Now().Before(nextAudit) {
			k.round(ctx, subjectDatabase, k.audit)
			k.round(ctx, subjectStart, k.survey)
			k.tidyWaits()
			nextAudit = time.Now().Add(auditEvery)
		}
		if !k.round(ctx, subjectClaims, k.settle) {
			retry.fail(time.Now())
			sleep(ctx, time.Until(retry.retryAt))
			continue
		}
		retry = backoff{}
		wait := time.Until(nextAudit)
		if len(k.board.views(unclaimed, doubted)) > 0 {
			wait = min(wait, 200*time.Millisecond)
		}
		k.board.unsettled.wait(ctx, wait)
	}
}

// round runs f within a time limit. An error ends the run if a person must act
// on it, and is otherwise the reason for a wait.
func (k *keeper) round(ctx context.Context, subject string, f func(context.Context) error) (ok bool) {
	limited, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	err := f(limited)
	if pgerr.NoTable(err) { // a database from before the first start
		if err = k.migrate(limited); err == nil {
			err = f(limited)
		}
	}
	switch {
	case errors.Is(err, ErrStopped) || errors.Is(err, migrations.ErrNewer):
		k.fail(err)
	case ctx.Err() == nil:
		k.waits.set(subject, err)
	}
	return err == nil
}

// tidyWaits ends the waits whose partitions have left meanwhile.
func (k *keeper) tidyWaits() {
	k.waits.keepOnly(k.board.assigned())
	if k.board.rest() {
		k.waits.end(subjectWriters)
	}
}

// audit compares the rows of the partitions that are owned with what is believed.
func (k *keeper) audit(ctx context.Context) error {
	views := k.board.views(owned)
	rows, err := k.group.Read(ctx, address.Topics(idsOf(views)))
	if err != nil {
		return err
	}
	for _, v := range views {
		if row := rows[v.id]; row.Token != v.row.Token || row.Offset != v.row.Offset {
			k.board.suspect(v)
		}
	}
	return nil
}

// settle takes each partition that is not owned one step further.
func (k *keeper) settle(ctx context.Context) error {
	held, err := k.resolve(ctx, k.board.views(doubted))
	if err != nil {
		return err
	}
	alsoHeld, err := k.claim(ctx, k.board.views(unclaimed))
	if err != nil {
		return err
	}
	return k.evict(ctx, append(held, alsoHeld...))
}

// resolve goes on from what the rows in doubt say. It returns those that it must
// wait for.
func (k *keeper) resolve(ctx context.Context, views []view) (held []address.Partition, err error) {
	if len(views) == 0 {
		return nil, nil
	}
	settled, err := k.group.ReadSettled(ctx, idsOf(views))
	if err != nil {
		return nil, err
	}
	rows, err := k.group.Read(ctx, address.Topics(idsOf(views)))
	if err != nil {
		return nil, err
	}
	for _, v := range views {
		row, exists := rows[v.id]
		final, free := settled[v.id]
		switch {
		case !exists:
			k.board.reclaim(v)
		case row.Token != v.row.Token: // whoever holds it now may be the rightful owner
			k.waits.begin(v.id.String(), errors.New("its offset row has another claim; asking Kafka whose partition it is"))
			k.board.fence(v, row)
		case !free || final.Token != v.row.Token:
			held = append(held, v.id)
		default:
			if final.Offset < v.row.Offset {
				k.waits.note("a stored offset went back; reading again from there", fmt.Errorf("%s offset %d", v.id, final.Offset))
			}
			k.own(v, final)
		}
	}
	return held, nil
}

// claim writes a token for the partitions that are fit to be read. It returns
// those whose rows it must wait for.
func (k *keeper) claim(ctx context.Context, views []view) (held []address.Partition, err error) {
	if len(views) == 0 {
		return nil, nil
	}
	fit, held, err := k.inspect(ctx, idsOf(views))
	if err != nil || len(fit) == 0 {
		return held, err
	}
	rows, err := k.group.Claim(ctx, fit)
	if err != nil {
		return nil, err
	}
	for _, v := range views {
		if row, ok := rows[v.id]; ok {
			k.config.Logger.Debug("claimed", "partition", v.id.String(), "offset", row.Offset)
			k.own(v, row)
		} else if _, ok := fit[v.id]; ok {
			held = append(held, v.id)
		}
	}
	return held, nil
}

func (k *keeper) own(v view, row store.Row) {
	landed, failing := k.board.own(v, row)
	if landed != nil {
		landed.announce()
	}
	if !failing {
		k.waits.end(v.id.String())
	}
}

// evict ends the group's transactions that have held one of the rows for long.
func (k *keeper) evict(ctx context.Context, held []address.Partition) error {
	now, since := time.Now(), make(map[address.Partition]time.Time, len(held))
	var overdue []address.Partition
	for _, id := range held {
		since[id] = now
		if at, ok := k.heldSince[id]; ok {
			since[id] = at
		}
		if now.Sub(since[id]) >= evictAfter {
			overdue = append(overdue, id)
		}
	}
	k.heldSince = since
	if len(overdue) == 0 {
		return nil
	}
	ended, err := k.group.Evict(ctx, overdue)
	if ended > 0 {
		k.waits.note("ended the transaction of a stale owner", errors.New(summary(overdue)))
	} else if err == nil {
		for _, id := range overdue {
			k.waits.begin(id.String(), errors.New("its row in lockstep.offsets is locked by a transaction that is not this group's"))
		}
	}
	return err
}
