package integration

import (
	"slices"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestCompactionIsNoGap(t *testing.T) {
	t.Parallel()
	h := newHistory(t, stacktest.SharedKafka(t), map[string]string{
		"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0",
	})
	config := h.onGap("stop")
	produceKeyed := func(key string) {
		m := h.next()
		m.Key = []byte(key)
		h.must(h.kafka.Produce(t.Context(), slices.Values([]*kafka.Message{m})))
	}
	// Unlike Kafka, kfake moves the log's start up to the first batch that its cleaner
	// keeps, as retention would. A record that stays holds the start at 0.
	produceKeyed("first")
	h.produce(9) // no key twice, so the cleaner takes none before it is stored
	h.catchUp(config)
	h.produce(90)

	// The cleaner leaves the newest segment alone, so a record of another key begins one.
	produceKeyed("last")
	topic := kafka.TopicPartition{Topic: &h.topic, Partition: 1, Offset: 1}
	stacktest.Eventually(t, "the cleaner has left one record of each key", func() bool {
		properties := *h.kafka.ClientConfig()
		properties["group.id"], properties["enable.auto.commit"], properties["fetch.wait.max.ms"] = "reader", false, 10
		reader, err := kafka.NewConsumer(&properties)
		h.must(err)
		defer reader.Close()
		h.must(reader.Assign([]kafka.TopicPartition{topic}))
		first, ok := reader.Poll(5000).(*kafka.Message)
		return ok && first.TopicPartition.Offset == 90
	})
	h.catchUp(config)
	h.want("0-9 90-100")
}

func TestTransactionMarkersAreNoGapEvenOnceRetentionHasTakenThem(t *testing.T) {
	t.Parallel()
	h := newHistory(t, stacktest.SharedKafka(t), nil)
	transaction := h.transactions(5)
	config := h.onGap("stop")
	sink := h.start(config)
	for _, commit := range []bool{true, false, true, false} {
		transaction(commit)
	}
	const end = 4 * (5 + 1)
	h.awaitOffset(end)
	stopCleanly(t, sink)
	h.must(h.kafka.DeleteRecords(t.Context(), h.topic, 1, end))
	transaction(true)
	stacktest.Eventually(t, "the last transaction is stored", func() bool { // its marker follows the commit's answer
		h.catchUp(config)
		return len(h.rows(`select 1 from t where id = 24`)) > 0
	})
	h.want("0-4 10-14 20-24")
}
