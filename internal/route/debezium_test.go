package route

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

// The files in testdata/debezium are written by make test-debezium DEBEZIUMFLAGS=-record.

func TestRecordedDebeziumEventsGiveTheSourcesRows(t *testing.T) {
	t.Parallel()
	for _, form := range []string{"with_schemas", "without_schemas"} {
		events := recordedEvents(t, form)
		// The last event creates a row under a new key, with the placeholder for its large value.
		events, incomplete := events[:len(events)-1], events[len(events)-1:]
		for name, size := range map[string]int{"whole": len(events), "one at a time": 1} {
			t.Run(form+"/"+name, func(t *testing.T) {
				t.Parallel()
				f := setUpRecorded(t, form)
				for batch := range slices.Chunk(events, size) {
					if err := f.handle(batch); err != nil {
						t.Errorf("from line %d: %v", batch[0].Offset+1, err)
					}
				}
				f.want("select differences('sample', 't')")
				f.want("select differences('refilled', 'refilled_copy')")
				f.want("select (select count(*) from t), (select count(*) from refilled_copy)", "12 | 1")
				wantError(t, f.handle(incomplete), "large", "REPLICA IDENTITY FULL")
				f.want("select id from moved_copy")
			})
		}
	}
}

// setUpRecorded gives the source's tables their final rows, and routes to empty copies.
func setUpRecorded(t *testing.T, form string) *fixture {
	route := spec.Route{Envelope: "debezium"}
	if form == "without_schemas" {
		route.Columns = columns{"amount": {From: spec.MustSource("value.amount"), Encoding: "text"}} // "1000" could be base64 too.
	}
	f := setUp(t, string(must(os.ReadFile("testdata/debezium/schema.sql")))+`
		create table t (like sample including all);
		create table refilled_copy (like refilled including all);
		create table moved_copy (like moved including all)`,
		route,
		spec.Route{Envelope: "debezium", Topic: "refilled", Table: "refilled_copy", OnTruncate: "apply"},
		spec.Route{Envelope: "debezium", Topic: "moved", Table: "moved_copy"})
	conn := must(f.Pool.Acquire(t.Context()))
	defer conn.Release()
	for _, table := range []string{"sample", "refilled"} {
		must(conn.Conn().PgConn().CopyFrom(t.Context(), recorded(t, table+".tsv.gz"), "copy "+table+" from stdin"))
	}
	return f
}

func recorded(t *testing.T, name string) io.Reader {
	file := must(os.Open("testdata/debezium/" + name))
	t.Cleanup(func() { file.Close() })
	return must(gzip.NewReader(file))
}

// recordedEvents puts the heartbeat and the message in the topic of the table sample.
func recordedEvents(t *testing.T, form string) (events []sink.Record) {
	for lines := json.NewDecoder(recorded(t, form+".jsonl.gz")); lines.More(); {
		var line struct {
			Topic      string
			Key, Value *string
			Headers    map[string]string
		}
		if err := lines.Decode(&line); err != nil {
			t.Fatal(err)
		}
		event := sink.Record{Topic: "in", Offset: int64(len(events))}
		if table, ok := strings.CutPrefix(line.Topic, form+".public."); ok && table != "sample" {
			event.Topic = table
		}
		if line.Key != nil {
			event.Key = []byte(*line.Key)
		}
		if line.Value != nil {
			event.Value = []byte(*line.Value)
		}
		for name, value := range line.Headers {
			event.Headers = append(event.Headers, sink.Header{Key: name, Value: []byte(value)})
		}
		events = append(events, event)
	}
	return events
}
