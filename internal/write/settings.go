package write

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// settingsSQL fixes, for the rest of the transaction, the settings by which PostgreSQL
// reads and prints values. row_security is among them because with it off, every
// statement on a table that has policies fails.
func settingsSQL(zone *time.Location) string {
	return "set local timezone = " + spec.QuoteLiteral(zone.String()) + "; set local datestyle = 'ISO, YMD'; " +
		"set local intervalstyle = postgres; set local array_nulls = on; set local extra_float_digits = 3; " +
		"set local xmloption = content; set local row_security = on; "
}

// CheckZone returns an [shape.UnfitError] if the server does not know zone. Met
// during a write, the server's error would be taken for a record's fault.
func CheckZone(ctx context.Context, tx pgx.Tx, zone *time.Location) error {
	_, err := tx.Conn().PgConn().Exec(ctx, settingsSQL(zone)).ReadAll()
	if pgerr.Code(err) == pgerr.InvalidParameter {
		return shape.Unfit("PostgreSQL does not know the time zone %q: set time_zone to a name in pg_timezone_names", zone)
	}
	if err != nil {
		return fmt.Errorf("set the time zone: %w", err)
	}
	return nil
}
