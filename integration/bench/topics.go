package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"os"
	"strconv"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// An encoder appends an order in some form.
type encoder func(o orders.Order, b []byte) []byte

// topics makes the topics of one part. After a failure it does nothing more.
type topics struct {
	b   *bench
	ctx context.Context
	err error
}

func (t *topics) create(name string, partitions int) {
	if t.err == nil {
		t.err = t.b.Kafka.CreateTopic(t.ctx, name, partitions, nil)
	}
}

// send produces orders, keyed by their ids, to where place says.
func (t *topics) send(records iter.Seq[orders.Order], encode encoder, place func(id int64) (topic *string, partition int64)) {
	if t.err != nil {
		return
	}
	t.err = t.b.Kafka.Produce(t.ctx, func(yield func(*kafka.Message) bool) {
		var m kafka.Message
		for o := range records {
			topic, partition := place(o.ID)
			m.TopicPartition = kafka.TopicPartition{Topic: topic, Partition: int32(partition)}
			m.Key, m.Value = strconv.AppendInt(m.Key[:0], o.ID, 10), encode(o, m.Value[:0])
			if !yield(&m) {
				return
			}
		}
	})
}

// fill returns a new topic of the records, on the usual number of partitions.
func (t *topics) fill(kind string, records iter.Seq[orders.Order], encode encoder) string {
	return t.fillPartitions(kind, orders.Partitions, records, encode)
}

func (t *topics) fillPartitions(kind string, partitions int64, records iter.Seq[orders.Order], encode encoder) string {
	fmt.Fprintln(os.Stderr, "Producing", kind)
	topic := kind + "-" + rand.Text()
	t.create(topic, int(partitions))
	t.send(records, encode, func(id int64) (*string, int64) { return &topic, id % partitions })
	return topic
}

// fillMany deals the records to topics that are named kind-0 and so on.
func (t *topics) fillMany(kind string, count, partitions int64, records iter.Seq[orders.Order]) {
	fmt.Fprintln(os.Stderr, "Producing to", count, "topics")
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint(kind, "-", i)
	}
	if t.err == nil {
		t.err = t.createAll(names, int(partitions))
	}
	t.send(records, orders.Order.AppendJSON, func(id int64) (*string, int64) { return &names[id%count], id / count % partitions })
}

// createAll makes the topics in one request, since hundreds take a minute one by one.
func (t *topics) createAll(names []string, partitions int) error {
	admin, err := kafka.NewAdminClient(t.b.Kafka.ClientConfig())
	if err != nil {
		return err
	}
	defer admin.Close()
	var specs []kafka.TopicSpecification
	for _, name := range names {
		specs = append(specs, kafka.TopicSpecification{Topic: name, NumPartitions: partitions, ReplicationFactor: 1})
	}
	results, err := admin.CreateTopics(t.ctx, specs)
	if err != nil {
		return err
	}
	for _, r := range results {
		if r.Error.Code() != kafka.ErrNoError {
			return fmt.Errorf("create topic %s: %w", r.Topic, r.Error)
		}
	}
	// The producer waits for the leaders of the others.
	return t.b.Kafka.AwaitLeaders(t.ctx, names[len(names)-1], partitions)
}
