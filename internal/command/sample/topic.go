// Package sample takes a few records from a topic or from a file, for the
// commands that look before anything is written.
package sample

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/sink"
)

const (
	// MaxRecords is the largest limit of a sample.
	MaxRecords = 10_000
	// maxBytes is the size at which a sample takes no further record.
	maxBytes = 32 << 20
	// readTimeout is how long one reading waits for records.
	readTimeout = 20 * time.Second
)

// Log is some partitions that can be sampled.
type Log struct {
	client *cluster.Client
	bounds map[address.Partition]cluster.Bounds
}

// Open looks up the topics' partitions: all, or only the one with the number.
func Open(ctx context.Context, client *cluster.Client, topics []string, number *int32) (*Log, error) {
	described, err := client.Describe(ctx, topics)
	if err != nil {
		return nil, err
	}
	var ids []address.Partition
	for _, name := range topics {
		switch topic := described[name]; {
		case topic.Missing():
			if nearest := client.Nearest(ctx, name); nearest != "" {
				return nil, command.BadInputf("topic %q does not exist; did you mean %q?", name, nearest)
			}
			return nil, command.BadInput(topic.Err)
		case topic.Err != nil:
			return nil, topic.Err
		case number == nil:
			ids = append(ids, topic.Partitions...)
		case *number < 0 || int(*number) >= len(topic.Partitions)+len(topic.Leaderless):
			return nil, command.BadInputf("topic %q has no partition %d", name, *number)
		default:
			ids = append(ids, address.Partition{Topic: name, Number: *number})
		}
	}
	bounds, err := client.Bounds(ctx, ids)
	return &Log{client, bounds}, err
}

// Oldest returns up to limit records from the partitions' starts.
func (l *Log) Oldest(ctx context.Context, limit int) ([]sink.Record, error) {
	return l.read(ctx, limit, false, func(b cluster.Bounds, _ int) int64 { return b.Earliest })
}

// Newest returns up to limit records from the partitions' ends.
func (l *Log) Newest(ctx context.Context, limit int) ([]sink.Record, error) {
	// Transaction markers, aborted records and compaction leave offsets with no record.
	records, err := l.read(ctx, limit, true, func(b cluster.Bounds, share int) int64 { return max(b.Earliest, b.Stable-2*int64(share)-8) })
	if err == nil && len(records) == 0 {
		return l.Oldest(ctx, limit)
	}
	return records, err
}

// From returns up to limit records from the offset on. The log must be of one partition.
func (l *Log) From(ctx context.Context, offset int64, limit int) ([]sink.Record, error) {
	if len(l.bounds) != 1 {
		return nil, command.BadInputf("an offset needs one topic and one partition: add --topic and --partition")
	}
	for id, b := range l.bounds {
		if b.Earliest == b.Stable {
			return nil, command.BadInputf("%s has no records", id)
		} else if offset < b.Earliest || offset >= b.Stable {
			return nil, command.BadInputf("%s has no offset %d: its records are at %d to %d", id, offset, b.Earliest, b.Stable-1)
		}
	}
	return l.read(ctx, limit, false, func(cluster.Bounds, int) int64 { return offset })
}

// Ends returns up to limit records, half of them the oldest and half the newest,
// which show how the records have changed.
func (l *Log) Ends(ctx context.Context, limit int) ([]sink.Record, error) {
	var offsets int64
	for _, b := range l.bounds {
		offsets += b.Stable - b.Earliest
	}
	if offsets <= int64(limit) {
		return l.Oldest(ctx, limit)
	}
	oldest, err := l.Oldest(ctx, limit/2)
	if err != nil {
		return nil, err
	}
	newest, err := l.Newest(ctx, limit-limit/2)
	all := slices.SortedFunc(slices.Values(slices.Concat(oldest, newest)), byPlace)
	return slices.CompactFunc(all, func(a, b sink.Record) bool { return byPlace(a, b) == 0 }), err
}

func byPlace(a, b sink.Record) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
}

// shares deals limit out to the partitions, to none more than it has offsets.
func (l *Log) shares(limit int) map[address.Partition]int {
	shares := map[address.Partition]int{}
	// By number first, so that each topic has its turn before any has a second.
	ids := address.Sorted(maps.Keys(l.bounds))
	slices.SortStableFunc(ids, func(a, b address.Partition) int { return cmp.Compare(a.Number, b.Number) })
	for limit > 0 && len(ids) > 0 {
		ids = slices.DeleteFunc(ids, func(id address.Partition) bool { return int64(shares[id]) >= l.bounds[id].Stable-l.bounds[id].Earliest })
		for _, id := range ids[:min(limit, len(ids))] {
			shares[id]++
			limit--
		}
	}
	return shares
}

// read returns each partition's share of the records from start on: the first, or the last.
func (l *Log) read(ctx context.Context, limit int, last bool, start func(b cluster.Bounds, share int) int64) ([]sink.Record, error) {
	shares, excerpts := l.shares(limit), map[address.Partition]cluster.Excerpt{}
	for id, share := range shares {
		excerpts[id] = cluster.Excerpt{From: start(l.bounds[id], share), To: l.bounds[id].Stable}
	}
	reading, stop := context.WithTimeout(ctx, readTimeout)
	defer stop()
	taken, size := map[address.Partition][]sink.Record{}, 0
	err := l.client.Sample(reading, excerpts, func(m *kafka.Message) bool {
		id, record := cluster.PartitionOf(m.TopicPartition), RecordOf(m)
		taken[id], size = append(taken[id], record), size+sizeOf(record)
		if len(taken[id]) > shares[id] {
			size -= sizeOf(taken[id][0])
			taken[id] = slices.Delete(taken[id], 0, 1)
		}
		if size >= maxBytes {
			stop()
		}
		return last || len(taken[id]) < shares[id]
	})
	switch cut := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded); {
	case err != nil && (!cut || ctx.Err() != nil):
		return nil, err
	case cut && len(taken) == 0:
		return nil, fmt.Errorf("the brokers gave no record within %v", readTimeout)
	}
	return slices.SortedFunc(slices.Values(slices.Concat(slices.Collect(maps.Values(taken))...)), byPlace), nil
}

// RecordOf returns a message as a handler would get it.
func RecordOf(m *kafka.Message) sink.Record {
	tp := m.TopicPartition
	r := sink.Record{Topic: *tp.Topic, Partition: tp.Partition, Offset: int64(tp.Offset), Key: m.Key, Value: m.Value}
	if m.TimestampType != kafka.TimestampNotAvailable {
		r.Time = m.Timestamp
	}
	for _, h := range m.Headers {
		r.Headers = append(r.Headers, sink.Header(h))
	}
	return r
}

func sizeOf(r sink.Record) int {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}
