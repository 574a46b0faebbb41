package catalog

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// DropStalePlans has the session plan a table's triggers anew, unless it has done so
// since the table got this version.
//
// A PL/pgSQL trigger that has read a column fails once that column is retyped, for as
// long as its session keeps the plan. If the trigger catches the error, good records look
// bad, or its work is skipped in silence. Behind a pooler there is no telling which
// session a transaction has, so each session notes the version itself, in a setting.
func DropStalePlans(ctx context.Context, tx pgx.Tx, name spec.Name, version Version) error {
	table, planned := sha256.Sum256([]byte(name.String())), sha256.Sum256([]byte(version))
	noted, err := tx.Exec(ctx, fmt.Sprintf(`select set_config('lockstep.planned_%x', '%x', false)
		where current_setting('lockstep.planned_%[1]x', true) is distinct from '%[2]x'`, table[:8], planned[:16]))
	if err == nil && noted.RowsAffected() > 0 {
		_, err = tx.Exec(ctx, "discard plans")
	}
	if err != nil {
		return fmt.Errorf("discard the session's plans for table %s: %w", name, err)
	}
	return nil
}
