package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/command/sample"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/sink"
)

// previewSource says which records to preview.
type previewSource struct {
	limit     int
	partition *int32
	offset    *int64

	file, keySeparator string
	headers            []string
}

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
	var source previewSource
	set.IntVar(&source.limit, "limit", 10, "show at most this many `records`; of a file, 10000 unless it is given")
	partition := set.Int32("partition", 0, "read only the partition with this `number`")
	offset := set.Int64("offset", 0, "begin at this `offset` of the partition")
	set.StringVar(&source.file, "file", "", "read a `file` with one value on each line, or - for standard input")
	set.StringVar(&source.keySeparator, "key-separator", "", "the `text` between a line's key and its value; no value is a tombstone")
	set.StringArrayVar(&source.headers, "header", nil, "give each line a header, as `name=value`")
	cmd.MarkFlagsMutuallyExclusive("file", "partition")
	cmd.MarkFlagsMutuallyExclusive("file", "offset")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkSampleLimit(source.limit); err != nil {
			return usageError(cmd, err)
		}
		if set.Changed("partition") {
			source.partition = partition
		}
		if set.Changed("offset") {
			source.offset = offset
		}
		load := config.LoadGroupless
		switch {
		case source.file != "":
			if load = config.LoadRoutes; !set.Changed("limit") {
				source.limit = sample.MaxRecords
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
		return a.preview(cmd.Context(), c, topics, source, out)
	}
	return cmd
}

func (a *app) preview(ctx context.Context, c *config.Config, topics []string, source previewSource, out *reporter[previewResult]) error {
	pool, closePool, err := openPool(ctx, c)
	if err != nil {
		return err
	}
	defer closePool()
	router, err := a.newRouter(c, pool)
	if err != nil {
		return err
	}
	var records []sink.Record
	if source.file != "" {
		records, err = readInput(ctx, func() ([]sink.Record, error) { return a.previewFile(c, topics, source) })
	} else {
		records, err = a.previewTopics(ctx, c, topics, source)
	}
	if err != nil {
		return sampleFailure(err)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*commandTimeout)
	defer cancel()
	outcomes, err := router.Preview(ctx, records)
	if err != nil {
		return err
	}
	return out.print(newPreviewResult(records, outcomes, source.file != ""))
}

func (a *app) previewFile(c *config.Config, topics []string, source previewSource) ([]sink.Record, error) {
	if len(topics) == 0 && len(c.Sink.TopicPatterns) == 0 {
		topics = c.Sink.Topics
	}
	if len(topics) != 1 {
		return nil, errors.New("--file needs one --topic, to say whose routes its records take")
	}
	lines := sample.Lines{Topic: topics[0], KeySeparator: source.keySeparator}
	for _, header := range source.headers {
		name, value, found := strings.Cut(header, "=")
		if !found {
			return nil, errors.New("--header takes NAME=VALUE")
		}
		lines.Headers = append(lines.Headers, sink.Header{Key: name, Value: []byte(value)})
	}
	file := os.Stdin
	if source.file != "-" {
		var err error
		if file, err = os.Open(source.file); err != nil {
			return nil, fmt.Errorf("--file: %w", err)
		}
		defer file.Close()
	}
	records, more, err := lines.Read(file, source.limit)
	if err != nil {
		return nil, fmt.Errorf("--file: %w", err)
	}
	if more {
		a.log().Warn("the file has more records than are shown", "last_line", records[len(records)-1].Offset)
	}
	return records, nil
}

func (a *app) previewTopics(ctx context.Context, c *config.Config, topics []string, source previewSource) ([]sink.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	kafka, err := a.reachKafka(ctx, c)
	if err != nil {
		return nil, err
	}
	defer kafka.Close()
	if len(topics) == 0 {
		selection, err := config.NewSelection(c.Routes)
		if err != nil {
			return nil, badInput(err)
		}
		if topics, err = allTopics(ctx, kafka, c, selection); err != nil {
			return nil, err
		}
	}
	log, err := sample.Open(ctx, kafka, topics, source.partition)
	switch {
	case err != nil:
		return nil, err
	case source.offset != nil:
		return log.From(ctx, *source.offset, source.limit)
	}
	return log.Newest(ctx, source.limit)
}
