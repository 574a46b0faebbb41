package stack

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// maxInFlight bounds the records that await an acknowledgement.
const maxInFlight = 50_000

// Produce appends the messages to their partitions, once and in order,
// compressed with lz4, and returns when all are acknowledged. Each message is
// copied before the next is asked for.
func (k *Kafka) Produce(ctx context.Context, messages iter.Seq[*kafka.Message]) error {
	config := *k.ClientConfig()
	config["enable.idempotence"] = true
	config["compression.type"] = "lz4"
	config["message.max.bytes"] = MaxRecordBytes
	config["message.timeout.ms"] = int(startTimeout.Milliseconds())
	config["go.delivery.report.fields"] = "none"
	config["go.produce.channel.size"] = 0
	config["go.events.channel.size"] = 100
	producer, err := kafka.NewProducer(&config)
	if err != nil {
		return err
	}
	defer producer.Close()

	reports := make(chan kafka.Event, maxInFlight)
	inFlight := 0
	await := func(atMost int) error {
		for inFlight > atMost {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-producer.Events(): // Notices of lost connections; the client retries.
			case report := <-reports:
				inFlight--
				if m, ok := report.(*kafka.Message); ok && m.TopicPartition.Error != nil {
					return fmt.Errorf("produce to %s[%d]: %w", *m.TopicPartition.Topic, m.TopicPartition.Partition, m.TopicPartition.Error)
				}
			}
		}
		return nil
	}
	for message := range messages {
		if err := await(maxInFlight - 1); err != nil {
			return err
		}
		err := producer.Produce(message, reports)
		if refusal, ok := errors.AsType[kafka.Error](err); ok && refusal.Code() == kafka.ErrQueueFull { // of bytes
			if err = await(0); err == nil {
				err = producer.Produce(message, reports)
			}
		}
		if err != nil {
			return fmt.Errorf("produce to %s: %w", *message.TopicPartition.Topic, err)
		}
		inFlight++
	}
	return await(0)
}
