package route

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/store"
)

// A PL/pgSQL trigger that has read a column fails once the column is retyped, for
// as long as its session keeps the plan. Behind a pooler there is no telling which
// sessions those are, so for a while after a change every batch drops its session's
// plans. A session that was missed fails once, and that starts another while.
const replanFor = time.Minute

func (r *route) noteChange() {
	now := time.Now()
	r.changedAt.Store(&now)
}

// noteFailure looks for a stale plan's error, which is also the only sign of a
// change to a table that just the trigger uses.
func (r *route) noteFailure(err error) {
	const datatypeMismatch = "42804"
	if store.Code(err) == datatypeMismatch {
		r.noteChange()
	}
}

func (r *route) replan(ctx context.Context, tx pgx.Tx) error {
	if at := r.changedAt.Load(); at == nil || time.Since(*at) > replanFor {
		return nil
	}
	if _, err := tx.Exec(ctx, "discard plans"); err != nil {
		return fmt.Errorf("discard the session's plans: %w", err)
	}
	return nil
}
