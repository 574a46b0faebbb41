package write

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/shape"
)

// insert is mode insert: one COPY, or an INSERT from a stage where COPY will not do.
type insert struct{ tableWriter }

func (w *insert) Prepare(ctx context.Context, tx pgx.Tx, target *shape.Target) error {
	if !target.Table.StagesInserts() {
		return nil
	}
	return w.tableWriter.Prepare(ctx, tx, target)
}

func (w *insert) Write(ctx context.Context, tx pgx.Tx, target *shape.Target, rows *shape.Rows) (Result, error) {
	if target.Table.StagesInserts() {
		return newStaging(target, rows, w.zone).insert(ctx, tx.Conn().PgConn(), "")
	}
	n, err := copyInto(ctx, tx, target.Table, rows, w.zone)
	return Result{Written: n, Ignored: int64(rows.Len()) - n}, blameMissingPartition(err, target.Table, rows)
}

// insert writes the rows by INSERT, which ends in onConflict.
func (s *staging) insert(ctx context.Context, conn *pgconn.PgConn, onConflict string) (Result, error) {
	if s.schedule = newSchedule(s.Target, s.rows); s.Table.WatchesItself {
		s.schedule.roundPerRow()
	} else if s.rows.AnyNeedsStored() { // its stored row may be an earlier one of these
		keys, _, err := s.rank(ctx, conn)
		if err != nil {
			return s.result(0, err)
		}
		s.schedule.arrange(keys, nil)
	} else {
		s.schedule.oneRound()
	}
	return s.result(s.write(ctx, conn, func(number int, _ round) []string { return []string{s.insertSQL(number) + onConflict} }))
}
