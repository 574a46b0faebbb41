package status

import (
	"context"
	"log/slog"

	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/command/wiring"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/routing"
)

// Open returns a reader of the picked topics, or of all the config's if none is
// picked. It connects to nothing.
func Open(ctx context.Context, c *config.Config, picked []string, log *slog.Logger) (r *Reader, err error) {
	r = &Reader{Group: c.Group, Topics: picked}
	if len(picked) == 0 {
		selection, err := routing.NewSelection(c.Routes)
		if err != nil {
			return nil, command.BadInput(err)
		}
		if r.Topics = selection.Named(); len(c.TopicPatterns) > 0 {
			r.Matches = selection.Reads
		}
	}
	if r.Pool, r.closePool, err = wiring.OpenPool(ctx, c); err != nil {
		return nil, err
	}
	if r.Kafka, err = wiring.OpenKafka(c, log); err != nil {
		r.closePool()
		return nil, err
	}
	return r, nil
}

// Close closes the connections to both servers.
func (r *Reader) Close() {
	r.Kafka.Close()
	r.closePool()
}
