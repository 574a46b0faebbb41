package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/command/offsets"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/store"
)

func newOffsetsListCommand(a *app, flags *configFlags) *cobra.Command {
	list := &cobra.Command{
		Use:   "list",
		Short: "Show the stored offsets",
		Long:  `Show the group's stored offsets, or those of --topic. It needs only the database.`,
		Example: `  sink offsets list -c sink.yaml
  sink offsets list --group shop --postgres "$DATABASE_URL"`,
		Args: noArgs,
	}
	out := newReporter[offsetList](a, list)
	list.RunE = func(cmd *cobra.Command, _ []string) error {
		group, stored, err := readStoredOffsets(cmd.Context(), flags)
		if err != nil {
			return err
		}
		result := offsetList{Group: group, Offsets: []listedOffset{}}
		for _, s := range stored {
			result.Offsets = append(result.Offsets, listedOffset{s.Partition.Topic, s.Partition.Number, s.Offset, s.UpdatedAt.UTC()})
		}
		return out.print(result)
	}
	return list
}

func newOffsetsExportCommand(a *app, flags *configFlags) *cobra.Command {
	export := &cobra.Command{
		Use:     "export",
		Short:   "Print the stored offsets as a file for import",
		Long:    `Print the group's stored offsets, or those of --topic, as a file for sink offsets import. It needs only the database.`,
		Example: `  sink offsets export -c sink.yaml > offsets.json`,
		Args:    noArgs,
	}
	out := newReporter[offsets.File](a, export)
	export.RunE = func(cmd *cobra.Command, _ []string) error {
		group, stored, err := readStoredOffsets(cmd.Context(), flags)
		if err != nil {
			return err
		}
		if len(stored) == 0 {
			return command.BadInputf("group %q has no stored offsets; check the group and the database", group)
		}
		return out.print(offsets.NewFile(group, stored))
	}
	return export
}

// readStoredOffsets reads no routes, so --topic picks among the stored topics.
func readStoredOffsets(ctx context.Context, flags *configFlags) (group string, stored []store.StoredOffset, err error) {
	picked := flags.flags["topic"].values
	flags.flags["topic"].values = nil
	c, err := flags.load(config.LoadGroup)
	if err != nil {
		return "", nil, err
	}
	stored, err = offsets.Stored(ctx, c, picked)
	return c.Group, stored, err
}

type offsetList struct {
	Group   string         `json:"group"`
	Offsets []listedOffset `json:"offsets"`
}

type listedOffset struct {
	Topic      string    `json:"topic"`
	Partition  int32     `json:"partition"`
	NextOffset int64     `json:"next_offset"`
	UpdatedAt  time.Time `json:"updated_at"`
}

func (r offsetList) String() string {
	if len(r.Offsets) == 0 {
		return fmt.Sprintf("Group %q has no stored offsets in this database.", r.Group)
	}
	var rows [][]string
	for _, o := range r.Offsets {
		rows = append(rows, []string{o.Topic, fmt.Sprint(o.Partition), fmt.Sprint(o.NextOffset), o.UpdatedAt.Format(time.RFC3339)})
	}
	return strings.TrimSuffix(alignedTable([]string{"TOPIC", "PARTITION", "NEXT OFFSET", "UPDATED"}, rows), "\n")
}
