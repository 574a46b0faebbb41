package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/command/convert"
)

func newConvertCommand(a *app) *cobra.Command {
	var in convert.Input
	var brokers flagValue
	cmd := &cobra.Command{
		Use:   "convert FILE",
		Short: "Turn a Kafka Connect JDBC sink's config into Lockstep's",
		Long: `Read the config of the Confluent, Aiven or Debezium JDBC sink, as JSON, as properties or as
Strimzi's KafkaConnector, and print a config that fills the same tables and starts where that
connector stopped. It connects to nothing.

Comments at the top list what is not carried over. The exit status is 4 if any of that changes the rows.`,
		Example: "  sink convert orders-sink.json --worker connect-distributed.properties > sink.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("sink convert takes one file: the connector's config, or - for standard input")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&in.Worker, "worker", "", "the Connect worker's properties `file`, or Strimzi's KafkaConnect, for brokers, converters and security")
	cmd.Flags().StringVar(&in.Connector, "connector", "", "the `name` of the KafkaConnector, where the file holds several")
	cmd.Flags().Var(&brokers, "brokers", "Kafka's brokers, as `host:port`, separated by commas")
	out := newReporter[convertReport](a, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in.File, in.Brokers = args[0], brokers.String()
		result, err := command.ReadInput(cmd.Context(), func() (*convert.Result, error) { return convert.Convert(in) })
		if err != nil {
			return err
		}
		if err := out.print(convertReport{result}); err != nil {
			return err
		}
		_, _ = fmt.Fprint(a.stderr, convertSummary(result))
		if len(result.Unconverted) == 0 {
			return nil
		}
		text := "NOT CONVERTED: until these are mended, the config writes other rows than the connector did"
		for _, note := range result.Unconverted {
			text += "\n" + note.Key + ": " + note.Text
		}
		return exitError{exitFound, errors.New(text)}
	}
	return cmd
}

type convertReport struct{ *convert.Result }

func (r convertReport) String() string { return strings.TrimSuffix(r.Config, "\n") }

// convertSummary is for someone who has sent the config to a file.
func convertSummary(r *convert.Result) (text string) {
	var variables, keys []string
	for _, v := range r.Variables {
		variables = append(variables, v.Name)
	}
	listed := map[string]bool{}
	for _, note := range r.Notes {
		if !listed[note.Key] {
			listed[note.Key], keys = true, append(keys, note.Key)
		}
	}
	if variables != nil {
		text += "Set in the environment: " + strings.Join(variables, ", ") + "\n"
	}
	if keys != nil {
		text += "Not carried over, or different (see the config's comments): " + strings.Join(keys, ", ") + "\n"
	}
	return text
}
