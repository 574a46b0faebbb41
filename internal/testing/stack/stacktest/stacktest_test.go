package stacktest_test

import (
	"bytes"
	"crypto/rand"
	"slices"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRows(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got rows %q, want %q", got, want)
	}
}

func TestRowsAreAsPostgreSQLPrintsThem(t *testing.T) {
	t.Parallel()
	pool := stacktest.Pool(t, stacktest.Database(t)+"&timezone=Asia/Tokyo")
	wantRows(t, stacktest.Rows(t, pool, `SELECT $1::int, NULL, '', true, 1.50, timestamptz '2031-01-02 03:04+01', length('é')`, 7),
		"7 | NULL |  | t | 1.50 | 2031-01-02 02:04:00+00 | 1")
}

func TestOwnPostgresKeepsItsPortAndDataOverRestarts(t *testing.T) {
	t.Parallel()
	server := stacktest.OwnPostgres(t)
	pool := stacktest.Pool(t, server.URL())
	stacktest.Rows(t, pool, "CREATE TABLE kept AS SELECT 42")
	for _, end := range []func() error{server.Stop, server.Kill} {
		must(t, end())
		if pool.Ping(t.Context()) == nil {
			t.Fatal("a stopped server answers")
		}
		must(t, server.Start())
		pool.Reset()
		wantRows(t, stacktest.Rows(t, pool, "TABLE kept"), "42")
	}
}

func TestProxyCutsAndRefusesConnectionsWhileDown(t *testing.T) {
	t.Parallel()
	proxy := stacktest.NewProxy(t, stacktest.Database(t))
	pool := stacktest.Pool(t, proxy.URL())
	must(t, pool.Ping(t.Context()))
	proxy.Down()
	for _, connection := range []string{"the open connection", "a new connection"} {
		if pool.Ping(t.Context()) == nil {
			t.Errorf("%s works while the proxy is down", connection)
		}
	}
	proxy.Up()
	must(t, pool.Ping(t.Context()))
}

func TestProducedRecordsReachAGroupWithAShortSession(t *testing.T) {
	t.Parallel()
	big := make([]byte, 20<<20)
	rand.Read(big)
	sent := []stacktest.Message{
		{Partition: 1, Key: []byte("k"), Value: []byte("v"), Time: time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)},
		{Partition: 1, Value: big, Time: time.Date(2099, 2, 3, 4, 5, 6, 0, time.UTC)},
		{Partition: 1, Key: []byte("tombstone"), Time: time.Unix(1, 0)},
	}
	topic := stacktest.Topic(t, 2, nil)
	stacktest.Produce(t, topic, sent...)

	for protocol, config := range map[string]kafka.ConfigMap{
		"classic":  {"session.timeout.ms": 2000, "heartbeat.interval.ms": 500},
		"consumer": {},
	} {
		t.Run(protocol, func(t *testing.T) {
			config["bootstrap.servers"] = stacktest.Brokers(t)
			config["group.id"] = topic + protocol
			config["group.protocol"] = protocol
			config["auto.offset.reset"] = "earliest"
			config["enable.metrics.push"] = false
			consumer, err := kafka.NewConsumer(&config)
			must(t, err)
			defer consumer.Close()
			must(t, consumer.Subscribe(topic, nil))
			for i, want := range sent {
				var got *kafka.Message
				for got == nil || int(got.TopicPartition.Offset) < i { // a session that ends has records read again
					got, err = consumer.ReadMessage(2 * time.Minute)
					must(t, err)
				}
				if got.TopicPartition.Partition != want.Partition || !got.Timestamp.Equal(want.Time) ||
					!bytes.Equal(got.Key, want.Key) || !bytes.Equal(got.Value, want.Value) || (got.Value == nil) != (want.Value == nil) {
					t.Errorf("record %d differs: %v at %v with key %q and %d bytes", i, got.TopicPartition, got.Timestamp, got.Key, len(got.Value))
				}
			}
		})
	}
}
