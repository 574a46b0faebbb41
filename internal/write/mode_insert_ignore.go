package write

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// insertIgnore is mode insert_ignore: the first row of each key stays.
type insertIgnore struct{ tableWriter }

func (w *insertIgnore) Write(ctx context.Context, tx pgx.Tx, target *shape.Target, rows *shape.Rows) (Result, error) {
	s := newStaging(target, rows, w.zone)
	return s.insert(ctx, tx.Conn().PgConn(), " on conflict "+s.conflictTarget()+" do nothing")
}

func (s *staging) conflictTarget() string {
	if s.Index.Exclusion != "" { // which PostgreSQL does not find by its columns
		return "on constraint " + spec.QuoteName(s.Index.Exclusion)
	}
	var key []string
	for _, cell := range s.KeyCells {
		key = append(key, spec.QuoteName(s.Columns[cell].Name))
	}
	return "(" + strings.Join(key, ", ") + ")"
}
