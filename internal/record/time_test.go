package record

import (
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestEachEnvelopeTellsTheTimeAtItsSource(t *testing.T) {
	const none, unreadable = "0001-01-01T00:00:00Z", "unreadable"
	for _, c := range []struct {
		envelope    spec.Envelope
		value, want string
	}{
		{spec.Debezium, `{"op":"c","after":{},"source":{"ts_ms":1500,"ts_us":1500250},"ts_ms":9}`, "1970-01-01T00:00:01.50025Z"},
		{spec.Debezium, `{"op":"d","before":{},"source":{"ts_ms":1500}}`, "1970-01-01T00:00:01.5Z"},
		{spec.Debezium, `{"op":"c","after":{},"source":{"db":"d"},"ts_ms":9}`, none},
		{spec.Debezium, `{"op":"c","after":{},"source":{"ts_ms":"soon"}}`, unreadable},
		{spec.Debezium, `{"id":1,"__deleted":"true","__source_ts_ms":1500,"__ts_ms":9}`, "1970-01-01T00:00:01.5Z"},
		{spec.Debezium, `{"schema":{"type":"struct","fields":[{"field":"op","type":"string"},{"field":"after","type":"struct","fields":[]},
			{"field":"source","type":"struct","fields":[{"field":"ts_ms","type":"int64"}]}]},"payload":{"op":"c","after":{},"source":{"ts_ms":1500}}}`, "1970-01-01T00:00:01.5Z"},
		{spec.Debezium, `{"specversion":"1.0","id":"e","source":"/s","type":"t","iodebeziumop":"u","iodebeziumtsms":"1500","data":{"after":{}}}`, "1970-01-01T00:00:01.5Z"},
		{spec.Maxwell, `{"table":"t","type":"insert","ts":2,"data":{}}`, "1970-01-01T00:00:02Z"},
		{spec.Maxwell, `{"table":"t","type":"insert","ts":2.5,"data":{}}`, "1970-01-01T00:00:02.5Z"},
		{spec.Maxwell, `{"table":"t","type":"insert","ts":1900000000000,"data":{}}`, unreadable},
		{spec.Canal, `{"table":"t","type":"INSERT","isDdl":false,"es":1500,"ts":9,"data":[{}]}`, "1970-01-01T00:00:01.5Z"},
		{spec.DMS, `{"data":{},"metadata":{"record-type":"data","operation":"insert","timestamp":"2031-03-09T04:05:06.000007Z"}}`, "2031-03-09T04:05:06.000007Z"},
		{spec.GoldenGate, `{"table":"D.T","op_type":"I","op_ts":"2031-03-09 04:05:06.500000","after":{}}`, "2031-03-09T03:05:06.5Z"},
		{spec.Cockroach, `{"after":{},"updated":"1500000000.0000000001"}`, "1970-01-01T00:00:01.5Z"},
		{spec.CloudEvents, `{"specversion":"1.0","id":"e","source":"/s","type":"t","time":"2031-03-09t04:05:06+02:00","data":{}}`, "2031-03-09T02:05:06Z"},
		{spec.AutoEnvelope, `{"ts_ms":1500}`, none},
	} {
		var change Change
		change.Use(Reading{Envelope: c.envelope, ReadsSource: true}, nil)
		change.Load(&Record{Value: []byte(c.value)})
		if err := change.Open(); err != nil {
			t.Fatalf("%s: %v", c.value, err)
		}
		got := unreadable
		if at, err := change.Time(c.envelope, time.FixedZone("", 3600)); err == nil {
			got = at.UTC().Format(time.RFC3339Nano)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.value, got, c.want)
		}
	}
}
