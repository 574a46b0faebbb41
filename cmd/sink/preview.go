package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/command/preview"
	"github.com/lockstep-sink/lockstep/internal/command/sample"
	"github.com/lockstep-sink/lockstep/internal/config"
)

func newPreviewCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "preview",
		Short: "Show the rows or errors that some records would give",
		Long: `Show the rows or errors that some records would give. Nothing is written.

The records are the newest of the config's topics, or the lines of --file.`,
		Example: `  sink preview -c sink.yaml
  sink preview -c sink.yaml --topic orders --partition 3 --offset 1041 --limit 1
  echo '{"id": 1}' | sink preview -c sink.yaml --file -`,
		Args: noArgs,
	}
	flags, out, set := a.newConfigFlags(cmd), newReporter[previewResult](a, cmd), cmd.Flags()
	selectTopics(cmd)
	var source preview.Source
	set.IntVar(&source.Limit, "limit", 10, "show at most this many `records`; of a file, 10000 unless it is given")
	partition := set.Int32("partition", 0, "read only the partition with this `number`")
	offset := set.Int64("offset", 0, "begin at this `offset` of the partition")
	set.StringVar(&source.File, "file", "", "read a `file` with one value on each line, or - for standard input")
	set.StringVar(&source.KeySeparator, "key-separator", "", "the `text` between a line's key and its value; no value is a tombstone")
	set.StringArrayVar(&source.Headers, "header", nil, "give each line a header, as `name=value`")
	cmd.MarkFlagsMutuallyExclusive("file", "partition")
	cmd.MarkFlagsMutuallyExclusive("file", "offset")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkSampleLimit(source.Limit); err != nil {
			return usageError(cmd, err)
		}
		if set.Changed("partition") {
			source.Partition = partition
		}
		if set.Changed("offset") {
			source.Offset = offset
		}
		load := config.LoadGroupless
		switch {
		case source.File != "":
			if load = config.LoadRoutes; !set.Changed("limit") {
				source.Limit = sample.MaxRecords
			}
		case set.Changed("file"):
			return usageError(cmd, errors.New("--file takes the name of a file, or - for standard input"))
		case set.Changed("key-separator") || set.Changed("header"):
			return usageError(cmd, errors.New("--key-separator and --header need --file"))
		}
		c, topics, err := flags.loadSelectingBy(load)
		if err != nil {
			return err
		}
		result, err := preview.Run(cmd.Context(), c, topics, source, a.log())
		if err != nil {
			return err
		}
		return out.print(newPreviewResult(result, source.File != ""))
	}
	return cmd
}

func checkSampleLimit(limit int) error {
	if limit < 1 || limit > sample.MaxRecords {
		return fmt.Errorf("--limit must be from 1 to %d", sample.MaxRecords)
	}
	return nil
}
