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

// byIndexSQL has the rest of the transaction find the table's rows by index, in the sink's
// statements and in the checks of foreign keys. The planner would scan a table that was empty
// when it was last analyzed, even once for each row, however large it has become. And the
// cost that it gives to a scan that it cannot avoid must not start the compiler.
func byIndexSQL(table *shape.Table) string {
	sql := anyPlanSQL + "set local enable_seqscan = off; set local enable_nestloop = on; set local jit = off; "
	if table.Partitions >= pruneFrom { // a bitmap scan could find rows by the condition of prune.go, and not by their keys
		sql += "set local enable_bitmapscan = off; "
	}
	if !table.Triggered { // a trigger may need these joins, so for its table [staging.join] rules them out
		sql += "set local enable_hashjoin = off; set local enable_mergejoin = off; set local enable_material = off; "
	}
	return sql
}

// anyPlanSQL ends byIndexSQL, before statements that may have to read whole tables. Its first
// use in a transaction notes the user's values, and each use sets them again. SET TO DEFAULT
// would lose those of postgres.settings.
const anyPlanSQL = `select set_config(name, set_config('lockstep.' || name,
		coalesce(nullif(current_setting('lockstep.' || name, true), ''), current_setting(name)), true), true)
	from unnest('{enable_seqscan, enable_nestloop, enable_bitmapscan, enable_hashjoin, enable_mergejoin, enable_material}'::text[]) name; `

// anyPlanNoJITSQL is anyPlanSQL for the sink's own statements. The planner's guesses at their
// cost could start the compiler, which takes far longer than they do.
const anyPlanNoJITSQL = anyPlanSQL + "set local jit = off; "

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
