package verify

import (
	"context"
	"log/slog"

	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/command/wiring"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/routing"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// Run verifies the picked topics, or all the config's if none is picked. The report
// names the routes that cannot be verified.
func Run(ctx context.Context, c *config.Config, picked []string, log *slog.Logger, show command.ShowProgress) (*Report, error) {
	pool, closePool, err := wiring.OpenMigrated(ctx, c)
	if err != nil {
		return nil, err
	}
	defer closePool()
	v := &verifier{Group: store.NewGroup(pool, c.Group), Picked: picked}
	if v.Router, err = wiring.NewRouter(c, pool, log); err != nil {
		return nil, err
	}
	selection, err := routing.NewSelection(c.Routes)
	if err != nil {
		return nil, command.BadInput(err)
	}
	starting, cancel := context.WithTimeout(ctx, command.Timeout)
	defer cancel()
	if v.Kafka, err = wiring.OpenKafka(c, log); err != nil {
		return nil, err
	}
	defer v.Kafka.Close()
	if v.Topics, err = wiring.AllTopics(starting, v.Kafka, c, selection); err != nil {
		return nil, err
	}
	defer show(func() command.Progress { return command.Progress{Done: v.done.Load(), Total: v.total.Load()} })()
	return v.run(ctx)
}
