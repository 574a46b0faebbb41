package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/command/deadletter"
	"github.com/lockstep-sink/lockstep/internal/config"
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
		c, err := flags.loadForLetters(config.Load)
		if err != nil {
			return err
		}
		done, err := deadletter.Replay(cmd.Context(), c, filter, deadletter.Allow{Overwrite: *allowOverwrite, Rewound: *allowRewound}, a.log())
		if done == nil {
			return err
		}
		result := letterReplay{
			Applied: done.Applied, Risks: done.Risks, Rows: done.Counts.Rows, PassedOver: done.Counts.PassedOver,
			Replayed: done.Replayed, Failed: done.Failed, Rewound: done.Rewound, OtherTopics: done.OtherTopics,
		}
		if !done.Applied {
			return errors.Join(out.print(result), command.BadInput(errors.New("nothing was changed; add --allow-overwrite to replay all the same")))
		}
		if err != nil {
			result.Error = err.Error()
		}
		if left := result.Failed + result.Rewound + result.OtherTopics; err == nil && left > 0 {
			err = exitError{exitFound, fmt.Errorf("the replay left %s; see `sink dead-letters list`", count(left, "dead letter"))}
		} else if err != nil && exitStatus(err) == exitUsage && result.Replayed+result.Failed == 0 {
			return err
		}
		return errors.Join(err, out.print(result))
	}
	return cmd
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
