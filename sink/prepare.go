package sink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/migrations"
)

// migrateTimeout allows for a migration that rewrites a table.
const migrateTimeout = 5 * time.Minute

// prepare does what comes before the group is joined, and reports false if the
// run has ended instead.
func (k *keeper) prepare(ctx context.Context) bool {
	var retry backoff
	for {
		err := pgerr.CauseFirst(k.openDatabase(ctx))
		if ctx.Err() != nil {
			return false
		}
		if errors.Is(err, ErrConfig) || err != nil && !pgerr.Passing(err) {
			k.fail(err)
			return false
		}
		if k.waits.set(subjectDatabase, err); err == nil {
			break
		}
		retry.fail(time.Now())
		sleep(ctx, time.Until(retry.retryAt))
	}
	for retry = (backoff{}); !k.round(ctx, subjectStart, k.survey); {
		if retry.fail(time.Now()); !sleep(ctx, time.Until(retry.retryAt)) {
			return false
		}
	}
	close(k.prepared)
	return true
}

func (k *keeper) openDatabase(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	switch err := k.group.TrySettings(brief, k.config.Settings); {
	case err == nil:
	case ctx.Err() != nil, pgerr.Passing(err) && pgerr.Code(err) != pgerr.TooLateToSet: // that setting comes too late in a transaction
		return fmt.Errorf("cannot use PostgreSQL: %w", err)
	default:
		return fmt.Errorf("%w: PostgreSQL refuses a setting: %w", ErrConfig, err)
	}
	ctx, cancel = context.WithTimeout(ctx, migrateTimeout)
	defer cancel()
	if err := k.migrate(ctx); err != nil || k.config.OnStart == nil {
		return err
	}
	return k.config.OnStart(ctx)
}

func (k *keeper) migrate(ctx context.Context) error {
	if k.config.SkipMigrations {
		return migrations.Check(ctx, k.pool)
	}
	return migrations.Up(ctx, k.pool)
}
