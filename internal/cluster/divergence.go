package cluster

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// The library has no call that asks where a leader epoch ends. It asks by itself after a
// seek, and passes the answer on only in the text of an error, which does not name the
// partition.
var epochEnd = regexp.MustCompile(`broker end offset is (-?\d+)`)

// SaysTruncated reports whether a consumer's error means that a log was truncated below
// the consumer's position in it.
func SaysTruncated(err kafka.Error) bool {
	return err.Code() == kafka.ErrAutoOffsetReset && epochEnd.MatchString(err.Error())
}

// Divergence returns the offset up to which a partition's log still holds the records
// that were read on the way to the position. That is the position's own offset if
// nothing was lost, and 0 if the broker does not know the position's leader epoch. For a
// position without an epoch it can only compare with the log's end. It looks up the
// partition's leader anew.
func (c *Client) Divergence(ctx context.Context, id address.Partition, at address.Position) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	probe, closeProbe, err := c.newReader()
	if err != nil {
		return 0, err
	}
	defer closeProbe()

	// The library checks the epoch of a seek, but not that of an assignment. So the
	// partition stays paused until the seek has been made.
	place := []kafka.TopicPartition{{Topic: &id.Topic, Partition: id.Number, Offset: kafka.Offset(at.Offset), LeaderEpoch: at.KnownEpoch()}}
	_, _, _ = probe.GetWatermarkOffsets(id.Topic, id.Number) // makes the partition known, for Pause
	if err := probe.Pause(place); err != nil {
		return 0, err
	}
	if err := probe.Assign(place); err != nil {
		return 0, err
	}
	for sought := false; ctx.Err() == nil; {
		if !sought { // a seek fails until the fetcher has started
			result, err := probe.SeekPartitions(place)
			sought = err == nil && result[0].Error == nil && probe.Resume(place) == nil
		}
		switch e := probe.Poll(20).(type) {
		case *kafka.Message, kafka.PartitionEOF:
			return at.Offset, nil
		case kafka.Error:
			if SaysTruncated(e) {
				end, err := strconv.ParseInt(epochEnd.FindStringSubmatch(e.Error())[1], 10, 64)
				return max(0, end), err
			} else if e.Code() == kafka.ErrAutoOffsetReset { // out of range, at either end
				_, high, err := probe.QueryWatermarkOffsets(id.Topic, id.Number, int(requestTimeout.Milliseconds()))
				return min(at.Offset, high), err
			}
		}
	}
	return 0, fmt.Errorf("cannot compare the log of %s with its stored offset: %w", id, ctx.Err())
}
