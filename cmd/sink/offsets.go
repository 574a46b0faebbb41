package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/command/offsets"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/store"
	"github.com/lockstep-sink/lockstep/migrations"
)

func newOffsetsCommand(a *app) *cobra.Command {
	parent := &cobra.Command{
		Use:   "offsets",
		Short: "List, reset, export or import the stored offsets",
		Args:  noArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return usageError(cmd, noArgs(cmd, []string{""})) },
	}
	flags := a.newConfigFlags(parent)
	selectTopics(parent)
	parent.AddCommand(
		newOffsetsListCommand(a, flags),
		newOffsetsResetCommand(a, flags),
		newOffsetsExportCommand(a, flags),
		newOffsetsImportCommand(a, flags),
	)
	return parent
}

// offsetsScope is what a change to the offsets works on.
type offsetsScope struct {
	kafka     *cluster.Client
	group     *store.Group
	selection *config.Selection
	// topics are those that were picked, or else all of the config's.
	topics []string
}

// changeOffsets shows a plan, and applies it if it is to.
func (a *app) changeOffsets(ctx context.Context, c *config.Config, picked []string, apply bool, out *reporter[offsetChanges],
	makePlan func(context.Context, offsetsScope) (*offsets.Plan, error),
) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	pool, closePool, err := openPool(ctx, c)
	if err != nil {
		return err
	}
	defer closePool()
	// Migrating is a change too, so it waits for --yes and a plan that holds.
	err = migrations.Check(ctx, pool)
	migrate := errors.Is(err, migrations.ErrPending) && !c.Sink.SkipMigrations
	if err != nil && !migrate {
		return err
	}
	on := offsetsScope{group: store.NewGroup(pool, c.Sink.Group), topics: picked}
	if on.kafka, err = a.openKafka(c); err != nil {
		return err
	}
	defer on.kafka.Close()
	if on.selection, err = config.NewSelection(c.Routes); err != nil {
		return badInput(err)
	}
	if len(picked) == 0 {
		if on.topics, err = allTopics(ctx, on.kafka, c, on.selection); err != nil {
			return err
		}
	}

	plan, err := makePlan(ctx, on)
	if _, wrong := errors.AsType[offsets.RequestError](err); wrong {
		return badInput(err)
	} else if err != nil {
		return err
	}
	if !apply {
		return errors.Join(out.print(newOffsetChanges(plan, on.selection, false)), errNeedsYes)
	}
	if migrate {
		if err := migrations.Up(ctx, pool); err != nil {
			return err
		}
	}
	if err := plan.Apply(ctx); err != nil {
		return err
	}
	return out.print(newOffsetChanges(plan, on.selection, true))
}

type offsetChanges struct {
	Applied bool           `json:"applied"`
	Changes []offsetChange `json:"changes"`
	// AppliedTwice names the routes on which a rewind has its effect again.
	AppliedTwice []repeatedRoute `json:"applied_twice"`
	Warnings     []string        `json:"warnings"`
}

type repeatedRoute struct {
	Topic string `json:"topic"`
	// Table is empty under mode sql.
	Table string `json:"table"`
	Mode  string `json:"mode"`
}

func (r repeatedRoute) String() string {
	if r.Mode == string(spec.SQL) {
		return r.Topic + " (sql)"
	}
	return r.Topic + " into " + r.Table + " (" + r.Mode + ")"
}

type offsetChange struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Before    *int64 `json:"from_offset"`
	After     int64  `json:"to_offset"`
	Rewound   int64  `json:"rewound"`
	Skipped   int64  `json:"skipped"`
}

func newOffsetChanges(plan *offsets.Plan, selection *config.Selection, applied bool) offsetChanges {
	result := offsetChanges{Applied: applied, AppliedTwice: []repeatedRoute{}, Warnings: append([]string{}, plan.Warnings...)}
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
			case "", "insert":
				result.AppliedTwice = append(result.AppliedTwice, repeatedRoute{topic, route.Table, "insert"})
			case spec.SQL:
				result.AppliedTwice = append(result.AppliedTwice, repeatedRoute{topic, "", string(spec.SQL)})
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
		text += "The rewound records are applied a second time by the route " + withinLine(route.String()) + ".\n"
	}
	for _, warning := range r.Warnings {
		text += "Warning: " + folded(warning) + ".\n"
	}
	if r.Applied {
		text += "The offsets are set."
	}
	return strings.TrimSuffix(text, "\n")
}
