package fetch

import (
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// With no records coming, a wait before each of the group's events would let them pile up.
func TestTheGroupsEventsDoNotEachWaitForRecords(t *testing.T) {
	consumer, err := kafka.NewConsumer(&kafka.ConfigMap{"group.id": "g", "log_level": 0, "statistics.interval.ms": 100})
	if err != nil {
		t.Fatal(err)
	}
	defer consumer.Close()
	reader, err := NewReader(consumer)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	const timeout = 20 * time.Second
	began := time.Now()
	for reader.Poll(10) == nil {
		if time.Since(began) > timeout {
			t.Fatal("no event came")
		}
	}
	if reader.Poll(int(timeout.Milliseconds())); time.Since(began) > timeout {
		t.Error("the poll after an event waited out its timeout")
	}
}
