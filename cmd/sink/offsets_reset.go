package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/command/offsets"
	"github.com/lockstep-sink/lockstep/internal/config"
)

func newOffsetsResetCommand(a *app, flags *configFlags) *cobra.Command {
	reset := &cobra.Command{
		Use:   "reset",
		Short: "Set the stored offsets",
		Long: `Set the stored offsets of all the config's topics, or of --topic.

Without --yes it only shows what would change. Running sinks follow by themselves.`,
		Example: `  sink offsets reset -c sink.yaml --topic orders --partition 3 --to earliest
  sink offsets reset -c sink.yaml --to 2031-03-09T04:00:00Z --yes`,
		Args: noArgs,
	}
	out := newReporter[offsetChanges](a, reset)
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
		several := len(topics) > 1 || len(topics) == 0 && (len(c.Topics) > 1 || len(c.TopicPatterns) > 0)
		if several && (len(*numbers) > 0 || place.Offset != nil) {
			return usageError(cmd, errors.New("--partition, or an offset after --to, needs --topic"))
		}
		request := offsets.Request{Config: c, Picked: topics, Apply: *yes, Log: a.log()}
		plan, err := request.Reset(cmd.Context(), *numbers, place)
		if err != nil {
			return err
		}
		return printOffsetChanges(out, plan, *yes)
	}
	return reset
}

func parsePlace(text string) (offsets.Place, error) {
	if isSigned(text) {
		return offsets.Place{}, errors.New("--to takes no relative shift: give the offset itself, without a sign; sink offsets list shows the stored ones")
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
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
