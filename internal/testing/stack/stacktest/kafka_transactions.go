package stacktest

import (
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

// Transactor produces to one partition in Kafka transactions.
type Transactor struct {
	t        testing.TB
	producer *kafka.Producer
	to       kafka.TopicPartition
}

// NewTransactor returns a producer that is closed when the test ends.
func NewTransactor(t testing.TB, server *stack.Kafka, topic string, partition int32) *Transactor {
	t.Helper()
	config := *server.ClientConfig()
	config["transactional.id"], config["go.delivery.reports"] = topic, false
	config["transaction.timeout.ms"] = 600_000 // a test may leave one open while a sink runs
	producer, err := kafka.NewProducer(&config)
	check(t, err)
	t.Cleanup(producer.Close)
	ctx, cancel := bounded()
	defer cancel()
	check(t, producer.InitTransactions(ctx))
	return &Transactor{t, producer, kafka.TopicPartition{Topic: &topic, Partition: partition}}
}

// Begin opens a transaction, and returns when the log has the messages' keys and values.
func (x *Transactor) Begin(messages ...Message) {
	x.t.Helper()
	check(x.t, x.producer.BeginTransaction())
	for _, m := range messages {
		check(x.t, x.producer.Produce(&kafka.Message{TopicPartition: x.to, Key: m.Key, Value: m.Value}, nil))
	}
	Eventually(x.t, "the records are sent", func() bool { return x.producer.Flush(100) == 0 })
}

// End commits or aborts. The marker, which takes an offset, may reach the log later.
func (x *Transactor) End(commit bool) {
	x.t.Helper()
	ctx, cancel := bounded()
	defer cancel()
	if commit {
		check(x.t, x.producer.CommitTransaction(ctx))
	} else {
		check(x.t, x.producer.AbortTransaction(ctx))
	}
}
