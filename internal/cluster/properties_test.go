package cluster

import (
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func TestTheSizesOfAFetchFollowThoseThatAreSet(t *testing.T) {
	type set = map[string]string
	for _, c := range []struct {
		properties       set
		fetch, partition int // 0 if the sink gives no default
	}{
		{nil, 448 << 10, 112 << 10},
		{set{"fetch.max.bytes": "8000000"}, 0, 2_000_000},
		{set{"fetch.max.bytes": "100000"}, 0, 112 << 10},
		{set{"message.max.bytes": "1000000"}, 1_000_000, 112 << 10},
		{set{"message.max.bytes": "0x100000"}, 1 << 20, 112 << 10},
		{set{"message.max.bytes": " 1000000.0 "}, 1_000_000, 112 << 10},
		{set{"max.partition.fetch.bytes": "1000000"}, 1_000_000, 0},
		{set{"fetch.message.max.bytes": "10000000", "receive.message.max.bytes": "3000000"}, 2 << 20, 0},
		{set{"fetch.min.bytes": "500000"}, 500_000, 500_000},
	} {
		config := Settings{Group: "g", Properties: c.properties}.memberConfig()
		fetch, _ := config["fetch.max.bytes"].(int)
		partition, _ := config["max.partition.fetch.bytes"].(int)
		if fetch != c.fetch || partition != c.partition {
			t.Errorf("%v: a fetch has %d bytes and a partition %d, want %d and %d", c.properties, fetch, partition, c.fetch, c.partition)
		}
		config["log_level"], config["go.logs.channel.enable"] = 0, false
		if consumer, err := kafka.NewConsumer(&config); err != nil { // it has no brokers, and connects nowhere
			t.Errorf("%v: %v", c.properties, err)
		} else {
			_ = consumer.Close()
		}
	}
}
