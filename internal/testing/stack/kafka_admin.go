package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func (k *Kafka) withAdmin(f func(*kafka.AdminClient) error) error {
	admin, err := kafka.NewAdminClient(k.ClientConfig())
	if err != nil {
		return err
	}
	defer admin.Close()
	return f(admin)
}

func topicOutcome(results []kafka.TopicResult, err error) error {
	if err == nil && results[0].Error.Code() != kafka.ErrNoError {
		return results[0].Error
	}
	return err
}

// DeleteTopic deletes a topic, and waits until a broker no longer lists it.
func (k *Kafka) DeleteTopic(ctx context.Context, name string) error {
	return k.withAdmin(func(admin *kafka.AdminClient) error {
		if err := topicOutcome(admin.DeleteTopics(ctx, []string{name})); err != nil {
			return fmt.Errorf("delete topic %s: %w", name, err)
		}
		return awaitKafka(ctx, "topic "+name+" to go", func() error {
			metadata, err := admin.GetMetadata(&name, false, 5000)
			if err == nil && len(metadata.Topics[name].Partitions) > 0 {
				return errors.New("it is still listed")
			}
			return err
		})
	})
}

// DeleteRecords does what retention does: the partition then begins at the offset.
func (k *Kafka) DeleteRecords(ctx context.Context, topic string, partition int32, before int64) error {
	return k.withAdmin(func(admin *kafka.AdminClient) error {
		result, err := admin.DeleteRecords(ctx, []kafka.TopicPartition{{Topic: &topic, Partition: partition, Offset: kafka.Offset(before)}})
		if err != nil {
			return err
		}
		return result.DeleteRecordsResults[0].TopicPartition.Error
	})
}

// MarkLog notes how long a local broker's partition is, which must fit its first
// segment. After Kill, the function that it returns cuts off all that came
// later, as a power cut does to writes that had not reached the disk.
func (k *Kafka) MarkLog(topic string, partition int32) (cut func() error, err error) {
	segment := filepath.Join(k.data, fmt.Sprintf("%s-%d", topic, partition), fmt.Sprintf("%020d.log", 0))
	info, err := os.Stat(segment)
	if err != nil {
		return nil, err
	}
	return func() error { return os.Truncate(segment, info.Size()) }, nil
}
