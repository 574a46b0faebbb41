package stack

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// MaxRecordBytes is the largest record that the broker takes.
const MaxRecordBytes = 64 << 20

// KafkaOptions changes how Kafka runs. The zero value suits tests.
type KafkaOptions struct {
	// Settings are broker properties, which win over the stack's own.
	Settings map[string]string
	// Local runs Apache Kafka on the machine's JVM, whichever kind is chosen.
	Local bool
	// Listeners are further listeners, each a name in capitals with its security
	// protocol. They imply Local. See [Kafka.Listener].
	Listeners map[string]string
}

// Kafka is a throwaway broker: a cluster by itself, with an id of its own, or
// one node of a [KafkaCluster]. It creates no topic unasked, and allows a
// session.timeout.ms as low as 2000. Under group.protocol=consumer a session
// lasts 6 s.
type Kafka struct {
	server
	cluster   KafkaCluster      // nil if it is alone
	listeners map[string]string // addresses by name
	data      string            // the log folder of a local broker
}

var brokerSettings = map[string]string{
	"auto.create.topics.enable":         "false",
	"log.cleaner.backoff.ms":            "500",
	"message.max.bytes":                 strconv.Itoa(MaxRecordBytes),
	"group.min.session.timeout.ms":      "2000",
	"group.consumer.session.timeout.ms": "6000",
	// The client also gives up on a heartbeat after this long, and may then miss a rebalance.
	"group.consumer.heartbeat.interval.ms": "1500",
}

// StartKafka starts a broker and waits until it answers. The context bounds only the start.
func StartKafka(ctx context.Context, options KafkaOptions) (*Kafka, error) {
	return startKafka(ctx, options, newClusterID(), nil)
}

// startKafka reserves a port for the controller unless it is given one.
func startKafka(ctx context.Context, options KafkaOptions, clusterID string, controller *Port) (*Kafka, error) {
	k := &Kafka{}
	k.server = server{name: "Kafka", answers: k.ping, clean: syscall.SIGTERM, kill: syscall.SIGKILL, local: options.Local || len(options.Listeners) > 0}
	err := k.open(ctx, func(kind Kind) (runner, error) {
		switch kind {
		case Containers:
			return containerKafka(ctx, k.port, options)
		case Embedded:
			return embeddedKafka(k.port, options)
		default:
			return k.localRunner(ctx, options, clusterID, controller)
		}
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

func newClusterID() string {
	id := make([]byte, 16)
	rand.Read(id[1:]) // The zero byte keeps the id from starting with "-", like a flag.
	return base64.RawURLEncoding.EncodeToString(id)
}

// Brokers returns the cluster's bootstrap addresses, separated by commas.
func (k *Kafka) Brokers() string {
	if k.cluster == nil {
		return k.port.Addr()
	}
	addresses := make([]string, len(k.cluster))
	for i, node := range k.cluster {
		addresses[i] = node.port.Addr()
	}
	return strings.Join(addresses, ",")
}

// Listener returns the address of one of [KafkaOptions.Listeners].
func (k *Kafka) Listener(name string) string { return k.listeners[name] }

// ClientConfig returns a new config for a client of this cluster that logs nothing.
func (k *Kafka) ClientConfig() *kafka.ConfigMap {
	return &kafka.ConfigMap{
		"bootstrap.servers":   k.Brokers(),
		"log_level":           0,
		"enable.metrics.push": false,
	}
}

func (k *Kafka) ping(context.Context) error {
	config := *k.ClientConfig()
	config["bootstrap.servers"] = k.port.Addr()
	admin, err := kafka.NewAdminClient(&config)
	if err != nil {
		return err
	}
	defer admin.Close()
	metadata, err := admin.GetMetadata(nil, false, 500)
	if err == nil && !slices.ContainsFunc(metadata.Brokers, func(b kafka.BrokerMetadata) bool { return b.Port == k.port.number }) {
		return errors.New("the broker has not registered yet")
	}
	return err
}

// CreateTopic creates a topic, with a replica on every node, and waits until each
// partition's leader answers. Records are kept for ever unless config sets retention.ms.
func (k *Kafka) CreateTopic(ctx context.Context, name string, partitions int, config map[string]string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	admin, err := kafka.NewAdminClient(k.ClientConfig())
	if err != nil {
		return err
	}
	defer admin.Close()

	spec := kafka.TopicSpecification{
		Topic: name, NumPartitions: partitions, ReplicationFactor: max(1, len(k.cluster)),
		Config: map[string]string{"retention.ms": "-1"},
	}
	maps.Copy(spec.Config, config)
	results, err := admin.CreateTopics(ctx, []kafka.TopicSpecification{spec})
	if err == nil && results[0].Error.Code() != kafka.ErrNoError {
		err = results[0].Error
	}
	if err != nil {
		return fmt.Errorf("create topic %s: %w", name, err)
	}
	return k.AwaitLeaders(ctx, name, partitions)
}

// AwaitLeaders waits until the leaders of a topic's first partitions answer.
func (k *Kafka) AwaitLeaders(ctx context.Context, topic string, partitions int) error {
	return awaitKafka(ctx, "the leaders of topic "+topic, func() error { return k.leadersAnswer(ctx, topic, partitions) })
}

// awaitKafka calls try until it succeeds, for as long as a server may take to start.
func awaitKafka(ctx context.Context, what string, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w: %w", what, ctx.Err(), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// leadersAnswer uses a new client, since one that has seen the topic missing remembers that.
func (k *Kafka) leadersAnswer(ctx context.Context, topic string, partitions int) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	admin, err := kafka.NewAdminClient(k.ClientConfig())
	if err != nil {
		return err
	}
	defer admin.Close()
	metadata, err := admin.GetMetadata(&topic, false, 5000)
	if err != nil {
		return err
	}
	if known := len(metadata.Topics[topic].Partitions); known < partitions {
		return fmt.Errorf("the broker knows %d of %d partitions", known, partitions)
	}
	request := map[kafka.TopicPartition]kafka.OffsetSpec{}
	for p := range int32(partitions) {
		request[kafka.TopicPartition{Topic: &topic, Partition: p}] = kafka.LatestOffsetSpec
	}
	result, err := admin.ListOffsets(ctx, request)
	if err != nil {
		return err
	}
	for _, info := range result.ResultInfos {
		if info.Error.Code() != kafka.ErrNoError {
			return info.Error
		}
	}
	return nil
}
