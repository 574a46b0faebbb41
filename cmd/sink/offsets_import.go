package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-sink/lockstep/internal/command/offsets"
)

func newOffsetsImportCommand(a *app, flags *configFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Set the stored offsets from a file, a Kafka group or ZooKeeper",
		Long: `Set the stored offsets of the config's topics, or of --topic, from a file, a Kafka group or ZooKeeper.

Without --yes it only shows what would change. Running sinks follow by themselves.
The source is only read.

ZooKeeper's nodes do not say what their numbers mean, so --layout must:

  classic               Kafka's own old consumer                offsets/TOPIC/N
  spark                 kafka-spark-consumer 1.0.13 to 2.1.0    offsets/TOPIC/N, plus 1
  spark-1.0.10          1.0.10 and 1.0.11                       processed/TOPIC/N, plus 1
  spark-1.0.10-fetched  the same, if processed is missing       offsets/TOPIC/N
  spark-1.0.9           up to 1.0.9                             TOPIC/processed/partition_N, plus 1
  spark-1.0.9-fetched   the same, if processed is missing       TOPIC/partition_N`,
		Example: `  sink offsets import -c sink.yaml --from-file offsets.json
  sink offsets import -c sink.yaml --from-group connect-orders --yes
  sink offsets import -c sink.yaml --from-zookeeper zk1:2181/kafka --path /consumers/shop --layout classic`,
		Args: noArgs,
	}
	out := newReporter[offsetChanges](a, cmd)
	var zooKeeper offsets.ZooKeeper
	file := cmd.Flags().String("from-file", "", "a `file` of sink offsets export, or - for standard input")
	group := cmd.Flags().String("from-group", "", "a consumer `group` in Kafka")
	cmd.Flags().StringVar(&zooKeeper.Connect, "from-zookeeper", "", "ZooKeeper's `address`, as host:port,host:port/chroot")
	cmd.Flags().StringVar(&zooKeeper.Path, "path", "", "the consumer's `node` in ZooKeeper, such as /consumers/shop")
	layout := cmd.Flags().String("layout", "", "the `layout` of the offsets in ZooKeeper; see above")
	yes := cmd.Flags().Bool("yes", false, "make the change")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("layout", cobra.FixedCompletions(zooKeeperLayouts(), cobra.ShellCompDirectiveNoFileComp)))

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		chosen := slices.Index(zooKeeperLayouts(), *layout)
		switch sources := slices.DeleteFunc([]string{*file, *group, zooKeeper.Connect}, func(s string) bool { return s == "" }); {
		case len(sources) != 1:
			return usageError(cmd, errors.New("give one of --from-file, --from-group and --from-zookeeper"))
		case zooKeeper.Connect == "" && *layout+zooKeeper.Path != "":
			return usageError(cmd, errors.New("--path and --layout go with --from-zookeeper"))
		case zooKeeper.Connect == "":
		case chosen < 0:
			return usageError(cmd, fmt.Errorf("--layout must say who wrote the offsets, since the layouts look alike and differ by one: %s",
				strings.Join(zooKeeperLayouts(), ", ")))
		case zooKeeper.Path == "":
			return usageError(cmd, errors.New("--path must name the consumer's node, such as /consumers/shop"))
		default:
			zooKeeper.Layout = offsets.Layouts[chosen]
		}
		c, picked, err := flags.loadSelecting()
		if err != nil {
			return err
		}
		request := offsets.Request{Config: c, Picked: picked, Apply: *yes, Log: a.log()}
		plan, err := request.Import(cmd.Context(), offsets.Origin{File: *file, Group: *group, ZooKeeper: zooKeeper})
		if err != nil {
			return err
		}
		return printOffsetChanges(out, plan, *yes)
	}
	return cmd
}

func zooKeeperLayouts() (names []string) {
	for _, layout := range offsets.Layouts {
		names = append(names, layout.Name)
	}
	return names
}
