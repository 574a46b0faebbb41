package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

const (
	peerName     = "Kafka Connect JDBC"
	peerVariable = "LOCKSTEP_JDBC_SINK_JARS"
	// peerJVMFlags gave the least CPU time a record of those that were tried.
	peerJVMFlags = "-Xms2G -Xmx2G -XX:+UseParallelGC"
)

// A peerLoad is the properties by which one load's connector differs from the others.
type peerLoad map[string]string

var (
	peerInserts = peerLoad{"insert.mode": "insert"}
	peerUpserts = peerLoad{"insert.mode": "upsert", "pk.mode": "record_value", "pk.fields": "id"}
	// The JDBC sink takes only flat rows, so Debezium's own transform unwraps each event.
	peerDebezium = peerLoad{
		"insert.mode": "upsert", "pk.mode": "record_value", "pk.fields": "id",
		"transforms": "unwrap", "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
	}
)

// peerWorker returns the one worker of the run. It lasts from load to load, as in
// production, so that no load is timed while the JVM is still compiling.
func (b *bench) peerWorker(ctx context.Context) (*stack.Connect, error) {
	if b.worker != nil {
		return b.worker, nil
	}
	debezium, err := stack.DebeziumJars(ctx)
	if err != nil {
		return nil, err
	}
	b.worker, err = stack.StartConnect(ctx, b.Kafka.Brokers(),
		stack.ConnectOptions{Plugins: []string{b.peerJars, debezium}, JVMFlags: strings.Fields(b.peerJVM)})
	return b.worker, err
}

// peer runs Confluent's JDBC sink, tuned, on a topic of JSON with schemas.
func (b *bench) peer(title string, g goal, topic string, own peerLoad) contender {
	if b.peerJars == "" {
		return contender{name: title}
	}
	return contender{name: title, goal: g, warms: true, start: func(ctx context.Context) (load, error) {
		name := rand.Text()
		connector, err := b.peerConfig(name, topic, own)
		if err != nil {
			return load{}, err
		}
		worker, err := b.peerWorker(ctx)
		if err != nil {
			return load{}, err
		}
		kafka, err := cluster.Open(cluster.Settings{Brokers: []string{b.Kafka.Brokers()}, Group: name}, slog.Default())
		if err != nil {
			return load{}, err
		}
		if err := worker.Add(ctx, connector); err != nil {
			kafka.Close()
			return load{}, err
		}
		failure := func() error {
			if log := worker.Log(); strings.Contains(log, "Task threw an uncaught and unrecoverable") {
				return fmt.Errorf("a task failed:\n%s", log)
			}
			return nil
		}
		var partitions []address.Partition
		for number := range int32(orders.Partitions) {
			partitions = append(partitions, address.Partition{Topic: topic, Number: number})
		}
		var loaded int64
		var asked time.Time
		return load{
			// A task commits its offsets to Kafka only after their rows.
			loaded: func() (int64, error) {
				if time.Since(asked) < 50*time.Millisecond { // which spares the broker
					return loaded, nil
				}
				asked, loaded = time.Now(), 0
				committed, err := kafka.Committed(ctx, "connect-"+name, partitions)
				for _, c := range committed {
					loaded += max(0, c.Offset)
				}
				return loaded, errors.Join(err, failure())
			},
			failure: failure,
			pid:     worker.Pid(),
			stop:    func() error { kafka.Close(); return worker.Remove(ctx, name) },
		}, nil
	}}
}

func (b *bench) peerConfig(name, topic string, own peerLoad) (map[string]string, error) {
	database, err := url.Parse(b.Postgres.URL())
	if err != nil {
		return nil, err
	}
	password, _ := database.User.Password()
	stringType := "varchar"
	if own["transforms"] != "" { // Debezium's timestamps are strings, which PostgreSQL has to read.
		stringType = "unspecified"
	}
	config := map[string]string{
		"name":            name,
		"connector.class": "io.confluent.connect.jdbc.JdbcSinkConnector",
		"topics":          topic,
		"key.converter":   "org.apache.kafka.connect.storage.StringConverter",
		// With upserts the rewriting fails on a key that repeats.
		"connection.url":      fmt.Sprintf("jdbc:postgresql://%s%s?reWriteBatchedInserts=%t&stringtype=%s", database.Host, database.Path, own["insert.mode"] == "insert", stringType),
		"connection.user":     database.User.Username(),
		"connection.password": password,
		"table.name.format":   "orders",
		"tasks.max":           "2",
		"batch.size":          "10000",

		"consumer.override.max.poll.records": "10000",
		// Fewer and larger fetches, into a socket buffer that the system sizes.
		"consumer.override.max.partition.fetch.bytes": "8388608",
		"consumer.override.receive.buffer.bytes":      "-1",
	}
	maps.Copy(config, own)
	return config, nil
}
