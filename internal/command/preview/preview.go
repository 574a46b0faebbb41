// Package preview is the work of sink preview: it takes a few records through the
// routes, and writes nothing.
package preview

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/command/sample"
	"github.com/lockstep-sink/lockstep/internal/command/wiring"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/route/dryrun"
	"github.com/lockstep-sink/lockstep/internal/routing"
	"github.com/lockstep-sink/lockstep/sink"
)

// Source says which records to preview: the lines of File if that is set, and
// otherwise records from Kafka.
type Source struct {
	Limit int
	// Partition and Offset are nil for the newest records of all partitions.
	Partition *int32
	Offset    *int64

	// File is a path, or - for standard input.
	File, KeySeparator string
	// Headers are given to each line, and are written as name=value.
	Headers []string
}

// Result is some records, and what each would become.
type Result struct {
	Records  []sink.Record
	Outcomes []dryrun.Outcome
	Unfound  []dryrun.Unfound
}

// Run previews records of the picked topics, or of all the config's if none is
// picked.
func Run(ctx context.Context, c *config.Config, picked []string, source Source, log *slog.Logger) (*Result, error) {
	pool, closePool, err := wiring.OpenPool(ctx, c)
	if err != nil {
		return nil, err
	}
	defer closePool()
	router, err := wiring.NewRouter(c, pool, log)
	if err != nil {
		return nil, err
	}
	var records []sink.Record
	if source.File != "" {
		records, err = command.ReadInput(ctx, func() ([]sink.Record, error) { return fromFile(c, picked, source, log) })
	} else {
		records, err = fromTopics(ctx, c, picked, source, log)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*command.Timeout)
	defer cancel()
	outcomes, err := dryrun.Preview(ctx, router, records)
	if err != nil {
		return nil, err
	}
	result, seen := &Result{Records: records, Outcomes: outcomes}, map[string]bool{}
	for _, r := range records {
		if !seen[r.Topic] {
			seen[r.Topic], result.Unfound = true, append(result.Unfound, dryrun.UnfoundIn(router, r.Topic)...)
		}
	}
	return result, nil
}

func fromFile(c *config.Config, topics []string, source Source, log *slog.Logger) ([]sink.Record, error) {
	if len(topics) == 0 && len(c.TopicPatterns) == 0 {
		topics = c.Topics
	}
	if len(topics) != 1 {
		return nil, errors.New("--file needs one --topic, to say whose routes its records take")
	}
	lines := sample.Lines{Topic: topics[0], KeySeparator: source.KeySeparator}
	for _, header := range source.Headers {
		name, value, found := strings.Cut(header, "=")
		if !found {
			return nil, errors.New("--header takes NAME=VALUE")
		}
		lines.Headers = append(lines.Headers, sink.Header{Key: name, Value: []byte(value)})
	}
	file := os.Stdin
	if source.File != "-" {
		var err error
		if file, err = os.Open(source.File); err != nil {
			return nil, fmt.Errorf("--file: %w", err)
		}
		defer file.Close()
	}
	records, more, err := lines.Read(file, source.Limit)
	if err != nil {
		return nil, fmt.Errorf("--file: %w", err)
	}
	if more {
		log.Warn("the file has more records than are shown", "last_line", records[len(records)-1].Offset)
	}
	return records, nil
}

func fromTopics(ctx context.Context, c *config.Config, topics []string, source Source, log *slog.Logger) ([]sink.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, command.Timeout)
	defer cancel()
	kafka, err := wiring.ReachKafka(ctx, c, log)
	if err != nil {
		return nil, err
	}
	defer kafka.Close()
	if len(topics) == 0 {
		selection, err := routing.NewSelection(c.Routes)
		if err != nil {
			return nil, command.BadInput(err)
		}
		if topics, err = wiring.AllTopics(ctx, kafka, c, selection); err != nil {
			return nil, err
		}
	}
	reader, err := sample.Open(ctx, kafka, topics, source.Partition)
	switch {
	case err != nil:
		return nil, err
	case source.Offset != nil:
		return reader.From(ctx, *source.Offset, source.Limit)
	}
	return reader.Newest(ctx, source.Limit)
}
