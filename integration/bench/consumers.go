package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
	"github.com/lockstep-sink/lockstep/internal/cluster"
)

const sinkName, pollName = "Lockstep", "A bare Poll loop"

// route is the config of one route into the table orders, with more of its keys.
func route(topic, more string) string {
	return fmt.Sprintf("routes: [{topic: %s, table: orders, %s}]\n", topic, more)
}

// lockstep runs one sink process, under a new group each time.
func (b *bench) lockstep(name string, g goal, config string) contender {
	return b.lockstepAt(b.Postgres.URL(), name, g, config)
}

func (b *bench) lockstepAt(url, name string, g goal, config string) contender {
	c := b.binaryAt(b.Binary, url, name, g, config)
	if b.against != "" {
		c.twin = new(b.binaryAt(b.against, url, name+", the other build", g, config))
	}
	return c
}

func (b *bench) binaryAt(binary, url, name string, g goal, config string) contender {
	return contender{name: name, goal: g, start: func(ctx context.Context) (load, error) {
		group := "bench-" + rand.Text()
		sink, err := b.StartSinkWith(binary, group, url, config)
		if err != nil {
			return load{}, err
		}
		return load{
			loaded: func() (int64, error) {
				n, err := b.Loaded(ctx, group)
				return n, errors.Join(err, sink.Alive())
			},
			pid:  sink.Pid(),
			stop: sink.Drain,
		}, nil
	}}
}

// barePoll reads the topic with the sink's client settings, and does nothing else.
func (b *bench) barePoll(topic string, records int64) contender {
	return contender{name: pollName, goal: goal{records: records, tables: ordersTable}, start: func(ctx context.Context) (load, error) {
		consumer, err := cluster.NewMember(cluster.Settings{Brokers: []string{b.Kafka.Brokers()}, Group: rand.Text()}, slog.Default())
		if err != nil {
			return load{}, err
		}
		var partitions []kafka.TopicPartition
		for number := range int32(orders.Partitions) {
			partitions = append(partitions, kafka.TopicPartition{Topic: &topic, Partition: number})
		}
		if err := consumer.Assign(partitions); err != nil {
			return load{}, errors.Join(err, consumer.Close())
		}
		ctx, cancel := context.WithCancel(ctx)
		var polled atomic.Int64
		closed := make(chan error, 1)
		go func() {
			for ctx.Err() == nil {
				if _, ok := consumer.Poll(100).(*kafka.Message); ok {
					polled.Add(1)
				}
			}
			closed <- consumer.Close()
		}()
		return load{
			loaded: func() (int64, error) { return polled.Load(), nil },
			stop:   func() error { cancel(); return <-closed },
		}, nil
	}}
}
