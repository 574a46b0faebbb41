// Package migrate is the work of sink migrate.
package migrate

import (
	"context"

	"github.com/lockstep-sink/lockstep/internal/command/wiring"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/migrations"
)

// Run lists the migrations of the config's database. With apply, it first applies
// those that are pending.
func Run(ctx context.Context, c *config.Config, apply bool) ([]migrations.Migration, error) {
	pool, closePool, err := wiring.OpenPool(ctx, c)
	if err != nil {
		return nil, err
	}
	defer closePool()
	if apply {
		if err := migrations.Up(ctx, pool); err != nil {
			return nil, err
		}
	}
	return migrations.List(ctx, pool)
}
