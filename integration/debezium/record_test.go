package debezium

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const kafkaTimeout = time.Minute

var recordedTables = []string{"sample", "refilled", "moved"}

// event is a line of the recording. A nil Key or Value is null.
type event struct {
	Topic   string            `json:"topic"`
	Key     *string           `json:"key"`
	Value   *string           `json:"value"`
	Headers map[string]string `json:"headers,omitempty"`
}

func text(b []byte) *string {
	if b == nil {
		return nil
	}
	return new(string(b))
}

// read returns all that a topic holds, partition by partition.
func (r *rig) read(t *testing.T, topic string, partitions int) (events []event) {
	config := r.kafka.ClientConfig()
	check(t, config.SetKey("group.id", "reader"))
	check(t, config.SetKey("enable.auto.commit", false))
	check(t, config.SetKey("fetch.wait.max.ms", 10))
	consumer := must(kafka.NewConsumer(config))
	defer consumer.Close()
	for partition := range int32(partitions) {
		_, end, err := consumer.QueryWatermarkOffsets(topic, partition, int(kafkaTimeout.Milliseconds()))
		check(t, err)
		check(t, consumer.Assign([]kafka.TopicPartition{{Topic: &topic, Partition: partition, Offset: kafka.OffsetBeginning}}))
		for range end {
			m, err := consumer.ReadMessage(kafkaTimeout)
			check(t, err)
			e := event{Topic: topic, Key: text(m.Key), Value: text(m.Value), Headers: map[string]string{}}
			for _, header := range m.Headers {
				e.Headers[header.Key] = string(header.Value)
			}
			events = append(events, e)
		}
	}
	return events
}

// size returns how many events a table's topic holds.
func (r *rig) size(t *testing.T, form, table string) (n int64) {
	client := must(kafka.NewProducer(r.kafka.ClientConfig()))
	defer client.Close()
	for partition := range int32(partitions[table]) {
		_, end, err := client.QueryWatermarkOffsets(tableTopic(form, table), partition, int(kafkaTimeout.Milliseconds()))
		check(t, err)
		n += end
	}
	return n
}

// record writes each form's events, and the source's rows as COPY prints them.
func (r *rig) record(t *testing.T) {
	for form := range forms {
		var lines bytes.Buffer
		events := []event{r.read(t, heartbeatTopic(form), 1)[0], r.read(t, messageTopic(form), 1)[0]}
		for _, table := range recordedTables {
			events = append(events, r.read(t, tableTopic(form, table), 1)...)
		}
		for _, e := range events {
			check(t, json.NewEncoder(&lines).Encode(e))
		}
		writeRecording(t, form+".jsonl.gz", lines.Bytes())
	}
	conn := must(r.pool.Acquire(t.Context()))
	defer conn.Release()
	for _, table := range recordedTables {
		var rows bytes.Buffer
		must(conn.Conn().PgConn().CopyTo(t.Context(), &rows, "copy "+table+" to stdout"))
		writeRecording(t, table+".tsv.gz", rows.Bytes())
	}
}

func writeRecording(t *testing.T, name string, content []byte) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(content))
	check(t, w.Close())
	check(t, os.WriteFile(recording+name, packed.Bytes(), 0o644))
}
