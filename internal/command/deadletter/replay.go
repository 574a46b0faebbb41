package deadletter

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/command/wiring"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/internal/store"
	"github.com/lockstep-sink/lockstep/sink"
)

// Allow names the dangers that the user has accepted.
type Allow struct {
	// Overwrite replays in spite of a [Risk].
	Overwrite bool
	// Rewound also replays the dead letters that a reset went back over.
	Rewound bool
}

// Outcome is what a replay did.
type Outcome struct {
	// Applied is false if the replay did not begin, because of Risks.
	Applied bool
	Risks   []Risk
	Counts  route.Counts
	sink.ReplayResult
}

// Replay takes the selected dead letters through the config's routes. Once it has
// begun there is an outcome, also beside an error.
func Replay(ctx context.Context, c *config.Config, filter store.LetterFilter, allow Allow, log *slog.Logger) (*Outcome, error) {
	brief, cancel := context.WithTimeout(ctx, command.Timeout)
	defer cancel()
	db, err := open(brief, c)
	if err != nil {
		return nil, err
	}
	defer db.close()
	if err := db.checkIDs(brief, filter); err != nil {
		return nil, err
	}
	// The replay keeps to the topics that have dead letters now, since the risks
	// are worked out only for those.
	if filter.Topics, err = db.topics(brief, filter); err != nil {
		return nil, err
	}
	var done Outcome
	if done.Risks, err = Risks(c.Routes, filter.Topics); err != nil {
		return nil, command.BadInput(err)
	}
	if len(done.Risks) > 0 && !allow.Overwrite {
		return &done, nil
	}

	engine, router, err := wiring.NewReplayer(c, db.pool, log)
	if err != nil {
		return nil, err
	}
	done.ReplayResult, err = engine.Replay(ctx, sink.ReplayOptions{
		IDs: filter.IDs, Topics: filter.Topics, Partitions: filter.Partitions, Since: filter.Since, Until: filter.Until, AllowRewound: allow.Rewound,
	})
	if err != nil && ctx.Err() != nil {
		err = errors.New("stopped by a signal; replay again for the rest")
	}
	done.Applied, done.Counts = true, router.Counts()
	return &done, err
}

// topics returns those that have selected dead letters. It is never nil.
func (s *database) topics(ctx context.Context, filter store.LetterFilter) ([]string, error) {
	tallies, err := s.TallyLetters(ctx, filter)
	topics := []string{}
	for _, t := range tallies {
		topics = append(topics, t.Partition.Topic)
	}
	return slices.Compact(topics), err
}
