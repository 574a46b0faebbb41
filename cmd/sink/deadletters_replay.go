package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/command/deadletter"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/internal/store"
	"github.com/lockstep-sink/lockstep/sink"
)

func (a *app) newLettersReplay(flags *configFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [ID...]",
		Short: "Take dead letters through today's routes",
		Long: `Take dead letters through today's routes, and remove each in the transaction
that writes its rows. What still fails stays, with its new error.

It does not connect to Kafka, and is safe beside running sinks and other replays.`,
		Example: `  sink dead-letters replay -c sink.yaml --all
  sink dead-letters replay -c sink.yaml 17 18
  sink dead-letters replay -c sink.yaml --topic orders --since 2h --allow-overwrite`,
	}
	out, selection := newReporter[letterReplay](a, cmd), newLetterFlags(cmd, flags)
	allowOverwrite := cmd.Flags().Bool("allow-overwrite", false, "replay also where an old record could overwrite, delete or bring back a row")
	allowRewound := cmd.Flags().Bool("allow-rewound", false, "replay also those that a reset went back over, which may apply their records twice")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		filter, err := selection.filter(args, true)
		if err != nil {
			return err
		}
		brief, cancel := context.WithTimeout(cmd.Context(), commandTimeout)
		defer cancel()
		letters, err := openLetters(brief, flags, config.Load)
		if err != nil {
			return err
		}
		defer letters.close()
		if err := letters.checkIDs(brief, filter); err != nil {
			return err
		}
		// A topic whose first dead letter comes later has not been judged, and is left out.
		if filter.Topics, err = letters.topics(brief, filter); err != nil {
			return err
		}
		var result letterReplay
		if result.Risks, err = deadletter.Risks(letters.config.Routes, filter.Topics); err != nil {
			return badInput(err)
		}
		if len(result.Risks) > 0 && !*allowOverwrite {
			return errors.Join(out.print(result), badInput(errors.New("nothing was changed; add --allow-overwrite to replay all the same")))
		}

		err = a.replayLetters(cmd.Context(), letters, &result, sink.ReplayOptions{
			IDs: filter.IDs, Topics: filter.Topics, Partitions: filter.Partitions, Since: filter.Since, Until: filter.Until, AllowRewound: *allowRewound,
		})
		if left := result.Failed + result.Rewound + result.OtherTopics; err == nil && left > 0 {
			err = exitError{exitFound, fmt.Errorf("the replay left %s; see `sink dead-letters list`", count(left, "dead letter"))}
		} else if err != nil && exitStatus(err) == exitUsage && result.Replayed+result.Failed == 0 {
			return err
		}
		return errors.Join(err, out.print(result))
	}
	return cmd
}

// topics returns those that have selected dead letters. It is never nil.
func (s *letterStore) topics(ctx context.Context, filter store.LetterFilter) ([]string, error) {
	tallies, err := s.TallyLetters(ctx, filter)
	topics := []string{}
	for _, t := range tallies {
		topics = append(topics, t.Partition.Topic)
	}
	return slices.Compact(topics), err
}

func (a *app) replayLetters(ctx context.Context, letters *letterStore, result *letterReplay, options sink.ReplayOptions) error {
	c := letters.config
	router, err := a.newRouter(c, letters.pool)
	if err != nil {
		return err
	}
	feeds, err := route.NewFeeds(router, c.Sink.Group, c.Routes, letters.pool, a.log())
	if err != nil {
		return badInput(err)
	}
	c.Sink.Logger, c.Sink.OnStart = a.log(), router.Start
	engine, err := newSink(letters.pool, sink.HandlerFunc(feeds.HandleReplayed), c.Sink)
	if err != nil {
		return badInput(err)
	}
	done, err := engine.Replay(ctx, options)
	if err != nil && ctx.Err() != nil {
		err = errors.New("stopped by a signal; replay again for the rest")
	}
	counts := router.Counts()
	result.Applied, result.Rows, result.PassedOver = true, counts.Rows, counts.PassedOver
	result.Replayed, result.Failed, result.Rewound, result.OtherTopics = done.Replayed, done.Failed, done.Rewound, done.OtherTopics
	if err != nil {
		result.Error = err.Error()
	}
	return err
}

type letterReplay struct {
	Applied     bool              `json:"applied"`
	Replayed    int64             `json:"replayed"`
	Rows        int64             `json:"rows"`
	PassedOver  int64             `json:"passed_over"`
	Failed      int64             `json:"failed"`
	Rewound     int64             `json:"rewound"`
	OtherTopics int64             `json:"other_topics"`
	Risks       []deadletter.Risk `json:"risks"`
	Error       string            `json:"error,omitempty"`
}

func (r letterReplay) String() string {
	var lines []string
	for _, risk := range r.Risks {
		lines = append(lines, "The route "+withinLine(risk.String())+".")
	}
	if r.Applied {
		lines = append(lines, fmt.Sprintf("Replayed %s: %s, %s passed over.",
			count(r.Replayed, "dead letter"), count(r.Rows, "row"), count(r.PassedOver, "record")))
	}
	left := func(n int64, why string) {
		if n > 0 {
			lines = append(lines, "Left "+humanize.Comma(n)+why)
		}
	}
	left(r.Failed, " still bad, each with its new error.")
	left(r.Rewound, " rewound: a reset went back over the records, so a replay could apply them twice. "+
		"See `sink dead-letters discard --rewound`, or --allow-rewound.")
	left(r.OtherTopics, " of topics that no route reads.")
	return strings.Join(lines, "\n")
}
