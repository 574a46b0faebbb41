package cluster

import (
	"context"
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// Excerpt is the offsets of a partition from From up to To, which is left out.
type Excerpt struct{ From, To int64 }

// Sample passes the excerpts' records to take, each partition's in order, until
// take says that the partition has given enough. It joins no group and commits
// nothing. It returns ctx's error if that ends first.
func (c *Client) Sample(ctx context.Context, excerpts map[address.Partition]Excerpt, take func(*kafka.Message) (more bool)) error {
	if len(excerpts) == 0 {
		return nil
	}
	reader, closeReader, err := c.newReader()
	if err != nil {
		return err
	}
	defer closeReader()

	var places []kafka.TopicPartition
	ends := map[address.Partition]int64{} // of the partitions that are still read
	for id, excerpt := range excerpts {
		places = append(places, kafka.TopicPartition{Topic: &id.Topic, Partition: id.Number, Offset: kafka.Offset(excerpt.From)})
		ends[id] = excerpt.To
	}
	if err := reader.Assign(places); err != nil {
		return err
	}
	for len(ends) > 0 && ctx.Err() == nil {
		switch e := reader.Poll(50).(type) {
		case *kafka.Message:
			id, offset := PartitionOf(e.TopicPartition), int64(e.TopicPartition.Offset)
			if e.TopicPartition.Error != nil {
				return fmt.Errorf("cannot read %s: %w", id, e.TopicPartition.Error)
			}
			if end, open := ends[id]; open && (offset >= end || !take(e) || offset+1 == end) {
				delete(ends, id)
				// Pausing only saves fetches, so a failure does no harm.
				_ = reader.Pause([]kafka.TopicPartition{e.TopicPartition})
			}
		case kafka.PartitionEOF:
			delete(ends, PartitionOf(kafka.TopicPartition(e)))
		case kafka.Error:
			// The library recovers from other errors by itself, and errors about the group do
			// not matter to a reader that joins none.
			if e.Code() == kafka.ErrTopicAuthorizationFailed || e.Code() == kafka.ErrAutoOffsetReset || e.IsFatal() || Unreadable(e) {
				return fmt.Errorf("cannot read records: %w", e)
			}
		}
	}
	if len(ends) > 0 {
		return ctx.Err()
	}
	return nil
}
