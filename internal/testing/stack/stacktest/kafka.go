package stacktest

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

var sharedKafka = sync.OnceValues(func() (*stack.Kafka, error) {
	server, err := stack.StartKafka(context.Background(), stack.KafkaOptions{})
	if err == nil {
		atExit(server.Close)
	}
	return server, err
})

func cluster(t testing.TB) *stack.Kafka {
	t.Helper()
	Slow(t)
	server, err := sharedKafka()
	check(t, err)
	return server
}

// Brokers returns the bootstrap address of the shared Kafka.
func Brokers(t testing.TB) string {
	t.Helper()
	return cluster(t).Brokers()
}

// Topic creates a topic with a unique name on the shared Kafka, and returns the
// name once the leaders answer. Unless config says otherwise, retention.ms is -1.
func Topic(t testing.TB, partitions int, config map[string]string) string {
	t.Helper()
	name := fmt.Sprintf("topic_%d", serial.Add(1))
	check(t, cluster(t).CreateTopic(t.Context(), name, partitions, config))
	return name
}

// Message is a record to produce. A nil Key or Value is null, and a zero Time is now.
type Message struct {
	Partition  int32
	Key, Value []byte
	Headers    []kafka.Header
	Time       time.Time
}

// Produce appends the messages to their partitions, once and in order, and
// returns when all are acknowledged.
func Produce(t testing.TB, topic string, messages ...Message) {
	t.Helper()
	check(t, cluster(t).Produce(t.Context(), func(yield func(*kafka.Message) bool) {
		for _, m := range messages {
			to := kafka.TopicPartition{Topic: &topic, Partition: m.Partition}
			if !yield(&kafka.Message{TopicPartition: to, Key: m.Key, Value: m.Value, Headers: m.Headers, Timestamp: m.Time}) {
				return
			}
		}
	}))
}
