package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/offsets"
	"github.com/lockstep-sink/lockstep/internal/store"
	"github.com/lockstep-sink/lockstep/migrations"
)

func newOffsetsCommand(a *app) *cobra.Command {
	parent := &cobra.Command{
		Use:   "offsets",
		Short: "Change the stored offsets",
		Args:  noArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return usageError(cmd, noArgs(cmd, []string{""})) },
	}
	flags := a.newConfigFlags(parent)
	reset := &cobra.Command{
		Use:   "reset",
		Short: "Set the stored offsets",
		Long: `Set the stored offsets of all the config's topics, or of --topic.

Without --yes it only shows what would change. Running sinks follow by themselves.`,
		Example: `  sink offsets reset -c sink.yaml --topic orders --partition 3 --to earliest
  sink offsets reset -c sink.yaml --to 2031-03-09T04:00:00Z --yes`,
		Args: noArgs,
	}
	out := a.newReporter(reset)
	to := reset.Flags().String("to", "", "earliest, latest, an offset, or a time such as 2031-03-09T04:05:06Z")
	numbers := reset.Flags().Int32Slice("partition", nil, "only the partitions with these `numbers`")
	yes := reset.Flags().Bool("yes", false, "make the change")
	reset.RunE = func(cmd *cobra.Command, _ []string) error {
		place, err := parsePlace(*to)
		if err != nil {
			return usageError(cmd, err)
		}
		c, topics, err := flags.loadSelecting()
		if err != nil {
			return err
		}
		several := len(topics) > 1 || len(topics) == 0 && (len(c.Sink.Topics) > 1 || len(c.Sink.TopicPatterns) > 0)
		if several && (len(*numbers) > 0 || place.Offset != nil) {
			return usageError(cmd, errors.New("--partition, or an offset after --to, needs --topic"))
		}
		return a.resetOffsets(cmd.Context(), c, topics, *numbers, place, *yes, out)
	}
	parent.AddCommand(reset)
	return parent
}

func parsePlace(text string) (offsets.Place, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= 0 {
		return offsets.Place{Offset: &n}, nil
	}
	if at, ok := config.ParseTime(text); ok {
		return offsets.Place{Time: at}, nil
	}
	if word := strings.ToLower(text); word == "earliest" || word == "latest" {
		return offsets.Place{Latest: word == "latest"}, nil
	}
	return offsets.Place{}, errors.New("--to takes earliest, latest, an offset, or a time such as 2031-03-09T04:05:06Z")
}

func (a *app) resetOffsets(ctx context.Context, c *config.Config, topics []string, numbers []int32, to offsets.Place, apply bool, out *reporter) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	pool, closePool, err := openPool(ctx, c)
	if err != nil {
		return err
	}
	defer closePool()
	if err := migrations.Check(ctx, pool); err != nil {
		return err
	}
	kafka, err := a.openKafka(c)
	if err != nil {
		return err
	}
	defer kafka.Close()

	selection, err := config.NewSelection(c.Routes)
	if err != nil {
		return badInput(err)
	}
	if len(topics) == 0 {
		if topics, err = allTopics(ctx, kafka, c, selection); err != nil {
			return err
		}
	}
	plan, err := offsets.PlanReset(ctx, kafka, store.NewGroup(pool, c.Sink.Group), topics, numbers, to)
	if _, wrong := errors.AsType[offsets.RequestError](err); wrong {
		return badInput(err)
	} else if err != nil {
		return err
	}
	if !apply {
		return errors.Join(out.print(newOffsetChanges(plan, selection, false)), badInput(errors.New("nothing was changed; add --yes to do it")))
	}
	if err := plan.Apply(ctx); err != nil {
		return err
	}
	return out.print(newOffsetChanges(plan, selection, true))
}

type offsetChanges struct {
	Applied bool           `json:"applied"`
	Changes []offsetChange `json:"changes"`
	// AppliedTwice names the routes on which a rewind has its effect again.
	AppliedTwice []string `json:"applied_twice"`
}

type offsetChange struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Before    *int64 `json:"before"`
	After     int64  `json:"after"`
	Rewound   int64  `json:"rewound"`
	Skipped   int64  `json:"skipped"`
}

func newOffsetChanges(plan *offsets.Plan, selection *config.Selection, applied bool) offsetChanges {
	result := offsetChanges{Applied: applied, AppliedTwice: []string{}}
	for _, c := range plan.Changes {
		result.Changes = append(result.Changes, offsetChange{c.Partition.Topic, c.Partition.Number, c.Before, c.Offset, c.Rewound(), c.Skipped()})
	}
	var rewound []string
	for _, c := range result.Changes {
		if c.Rewound > 0 && !slices.Contains(rewound, c.Topic) {
			rewound = append(rewound, c.Topic)
		}
	}
	for _, topic := range rewound {
		targets, _ := selection.Targets(topic) // a topic with no usable table has applied nothing
		for _, route := range targets {
			switch route.Mode {
			case "":
				result.AppliedTwice = append(result.AppliedTwice, fmt.Sprintf("%s into %s (insert)", topic, route.Table))
			case config.ModeSQL:
				result.AppliedTwice = append(result.AppliedTwice, topic+" (sql)")
			}
		}
	}
	return result
}

func (r offsetChanges) String() string {
	var rows [][]string
	for _, c := range r.Changes {
		before := "none"
		if c.Before != nil {
			before = fmt.Sprint(*c.Before)
		}
		rows = append(rows, []string{c.Topic, fmt.Sprint(c.Partition), before, fmt.Sprint(c.After), fmt.Sprint(c.Rewound), fmt.Sprint(c.Skipped)})
	}
	text := alignedTable([]string{"TOPIC", "PARTITION", "BEFORE", "AFTER", "REWOUND", "SKIPPED"}, rows)
	for _, route := range r.AppliedTwice {
		text += "The rewound records are applied a second time by the route " + route + ".\n"
	}
	if r.Applied {
		text += "The offsets are set."
	}
	return strings.TrimSuffix(text, "\n")
}
