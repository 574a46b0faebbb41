package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/command/suggest"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

func newInitCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Sample a topic, and print a config and a table for it",
		Long: `Sample a topic, and print a config that loads it, with the CREATE TABLE in a comment.

It needs no database, joins no group and changes nothing. For TLS, SASL or a
schema registry, give a file with those settings after -c.`,
		Example: `  sink init --brokers localhost:9092 --topic orders > sink.yaml
  sink init --brokers localhost:9092 --topic orders --sql | psql "$DATABASE_URL"`,
		Args: noArgs,
	}
	flags, out := a.newConfigFlags(cmd), newReporter[initResult](a, cmd)
	limit := cmd.Flags().Int("limit", 1000, "sample at most this many `records`")
	format := cmd.Flags().String("format", "", "the values' `format`, in place of a guess: json, avro, protobuf, csv, ejson, text or bytes")
	onlySQL := cmd.Flags().Bool("sql", false, "print only the CREATE TABLE")
	cmd.MarkFlagsMutuallyExclusive("sql", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkSampleLimit(*limit); err != nil {
			return usageError(cmd, err)
		}
		if *format != "" && !slices.Contains(spec.ValueFormats, spec.Format(*format)) {
			return usageError(cmd, errors.New("--format takes json, avro, protobuf, csv, ejson, text or bytes"))
		}
		var access config.Access
		c, err := flags.load(func(in config.Input) (c *config.Config, err error) {
			c, access, err = config.LoadKafka(in)
			return c, err
		})
		if err != nil {
			return err
		}
		if len(c.Routes) > 1 || c.Routes[0].Topic == "" {
			return usageError(cmd, errors.New("the config has several routes or a pattern: name one topic with --topic"))
		}
		if *format != "" {
			c.Routes[0].Format = spec.Format(*format)
		}
		if mode := flags.flags["mode"]; len(mode.values) > 0 && c.Routes[0].Mode == "" {
			c.Routes[0].Mode = "insert" // which the config reads as no choice
		}
		made, sampled, err := suggest.Run(cmd.Context(), c, *limit, a.log())
		if err != nil {
			return err
		}
		notes := append([]string{}, made.Notes...)
		if len(access.Variables) > 0 {
			notes = append(notes, "Secrets are left out. Set these variables to them: "+strings.Join(access.Variables, ", ")+".")
		}
		return out.print(initResult{
			Topic: c.Routes[0].Topic, Records: int64(sampled), Format: string(made.Tables[0].Route.Format), Mode: string(made.Tables[0].Route.Mode),
			Config: made.Config(c, access), SQL: made.SQL(), Notes: notes, onlySQL: *onlySQL,
		})
	}
	return cmd
}

type initResult struct {
	Topic   string   `json:"topic"`
	Records int64    `json:"records"`
	Format  string   `json:"format"`
	Mode    string   `json:"mode"`
	Config  string   `json:"config"`
	SQL     string   `json:"sql"`
	Notes   []string `json:"notes"`

	onlySQL bool
}

func (r initResult) String() string {
	if r.onlySQL {
		return strings.TrimSuffix(r.SQL, "\n")
	}
	var text strings.Builder
	fmt.Fprintf(&text, "# Made by sink init from %s of topic %s.\n", count(r.Records, "record"), r.Topic)
	for _, note := range r.Notes {
		text.WriteString("# " + note + "\n")
	}
	text.WriteString("#\n# Save this as sink.yaml, and then create the table:\n#   sed -n 's/^#> //p' sink.yaml | psql \"$DATABASE_URL\"\n#\n")
	for line := range strings.Lines(r.SQL) {
		text.WriteString("#> " + line)
	}
	return text.String() + "\n" + strings.TrimSuffix(r.Config, "\n")
}
