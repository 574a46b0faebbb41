package table

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Truncate deletes all of the table's rows, or marks them if the rules say so.
//
// It is a DELETE and no TRUNCATE, whose lock would deadlock with the other
// writers, and which a table refuses if a foreign key points at it.
func (w *Writer) Truncate(ctx context.Context, tx pgx.Tx) (Result, error) {
	sql := "delete from " + w.shape.Name.String()
	if w.Mark != "" {
		sql = fmt.Sprintf("update %s t set %s = %s where t.%[2]s is distinct from %[3]s", w.shape.Name, spec.QuoteName(w.Mark), w.marked)
	}
	results, err := tx.Conn().PgConn().Exec(ctx, settingsSQL(w.Zone)+sql).ReadAll()
	if err != nil {
		// As a dead letter, it would leave rows that the source no longer has.
		return Result{}, notTheRecords("empty table "+w.shape.Name.String(), err)
	}
	return Result{Written: results[len(results)-1].CommandTag.RowsAffected()}, nil
}
