package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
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
)

// peer runs Confluent's JDBC sink, tuned, on a topic in Connect's envelope.
func (b *bench) peer(g goal, topic, mode string) contender {
	if b.peerJars == "" {
		return contender{name: peerName}
	}
	return contender{name: peerName, goal: g, start: func(ctx context.Context) (load, error) {
		name := rand.Text()
		connector, err := b.peerConfig(name, topic, mode)
		if err != nil {
			return load{}, err
		}
		kafka, err := cluster.Open(cluster.Settings{Brokers: []string{b.Kafka.Brokers()}, Group: name}, slog.Default())
		if err != nil {
			return load{}, err
		}
		worker, err := stack.StartConnect(ctx, b.Kafka.Brokers(), b.peerJars, connector)
		if err != nil {
			kafka.Close()
			return load{}, err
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
				if log := worker.Log(); strings.Contains(log, "unrecoverable") {
					err = errors.Join(err, fmt.Errorf("a task failed:\n%s", log))
				}
				return loaded, err
			},
			pid:  worker.Pid(),
			stop: func() error { kafka.Close(); return worker.Close() },
		}, nil
	}}
}

func (b *bench) peerConfig(name, topic, mode string) (map[string]string, error) {
	database, err := url.Parse(b.Postgres.URL())
	if err != nil {
		return nil, err
	}
	password, _ := database.User.Password()
	config := map[string]string{
		"name":            name,
		"connector.class": "io.confluent.connect.jdbc.JdbcSinkConnector",
		"topics":          topic,
		"key.converter":   "org.apache.kafka.connect.storage.StringConverter",
		// With upserts the rewriting fails on a key that repeats.
		"connection.url":      fmt.Sprintf("jdbc:postgresql://%s%s?reWriteBatchedInserts=%t", database.Host, database.Path, mode == "insert"),
		"connection.user":     database.User.Username(),
		"connection.password": password,
		"table.name.format":   "orders",
		"insert.mode":         mode,
		"tasks.max":           "2",
		"batch.size":          "10000",

		"consumer.override.max.poll.records": "10000",
	}
	if mode == "upsert" {
		config["pk.mode"], config["pk.fields"] = "record_value", "id"
	}
	return config, nil
}
