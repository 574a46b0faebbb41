package integration

import (
	"slices"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestLargeAndDeepRecordsAreStoredUpToTheLimitsAndDeadLettersPastThem(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	l.rows(`alter table t add s text, add doc jsonb`)
	long := func(n int) string { return `{"s":"` + strings.Repeat("x", n) + `"}` }
	deep := func(n int) string { return `{"doc":` + strings.Repeat("[", n) + strings.Repeat("]", n) + `}` }

	// The broker's limit is on the compressed size, so only this client's is in the way.
	producer, err := kafka.NewProducer(&kafka.ConfigMap{
		"bootstrap.servers": stacktest.Brokers(t), "message.max.bytes": 1 << 28, "compression.type": "zstd",
		"enable.idempotence": true, "log_level": 0,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	sent := make(chan kafka.Event, 1)
	for _, value := range []string{long(17 << 20), long(100 << 20), deep(900), deep(1_000_000), `{"id":1}`} {
		if err := producer.Produce(&kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &l.topic}, Value: []byte(value)}, sent); err != nil {
			t.Fatal(err)
		}
		if m, ok := (<-sent).(*kafka.Message); !ok || m.TopicPartition.Error != nil {
			t.Fatal("a record was not produced")
		}
	}

	startSink(t, "run", "-c", l.config("", patientBatches), "--until-caught-up", "--give-up-after", "5m").expect(4, "3 rows, 2 dead letters")
	got := l.rows(`select o, coalesce(length(s), length(doc::text), id), null from t union all
		select record_offset, length(value), substring(error from '64 MiB|1,?000') from lockstep.dead_letters order by 1`)
	want := []string{"0 | 17825792 | NULL", "1 | 104857608 | 64 MiB", "2 | 1800 | NULL", "3 | 2000008 | 1000", "4 | 1 | NULL"}
	if !slices.Equal(got, want) {
		t.Errorf("offset, length and limit: got %q, want %q", got, want)
	}
}
