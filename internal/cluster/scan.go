package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// scanPatience is how long a scan waits for its next record.
const scanPatience = time.Minute

// Span is the offsets from From up to, and without, To.
type Span struct{ From, To int64 }

// Scan is a reading of some partitions.
type Scan struct {
	// Spans must end no later than [Bounds.Stable].
	Spans map[address.Partition]Span
	// Record gets each committed record, in its partition's order.
	Record func(address.Partition, *kafka.Message) error
	// Deleted says that retention has overtaken the scan, which goes on from earliest.
	Deleted func(id address.Partition, earliest int64) error
}

// Scan reads the spans to their ends. It joins no group, and commits nothing.
func (c *Client) Scan(ctx context.Context, scan Scan) error {
	s := scanner{client: c, Scan: scan, open: map[address.Partition]*Span{}}
	for id, span := range scan.Spans {
		if span.From < span.To {
			s.open[id] = &span
		}
	}
	if len(s.open) == 0 {
		return nil
	}
	reader, closeReader, err := c.newReader()
	if err != nil {
		return err
	}
	defer closeReader()
	s.consumer = reader
	if err := s.assign(); err != nil {
		return err
	}
	return s.run(ctx)
}

type scanner struct {
	Scan
	client   *Client
	consumer *kafka.Consumer
	// open holds what is left of each span that has not ended.
	open map[address.Partition]*Span
}

func (s *scanner) assign() error {
	var places []kafka.TopicPartition
	for id, span := range s.open {
		places = append(places, kafka.TopicPartition{Topic: &id.Topic, Partition: id.Number, Offset: kafka.Offset(span.From)})
	}
	return s.consumer.Assign(places)
}

func (s *scanner) run(ctx context.Context) error {
	trouble := errors.New("no answer")
	var idleSince time.Time
	for len(s.open) > 0 && ctx.Err() == nil {
		var err error
		switch e := s.consumer.Poll(100).(type) {
		case *kafka.Message:
			idleSince = time.Time{}
			if err := s.take(e); err != nil {
				return err
			}
			continue
		case kafka.PartitionEOF:
			id := PartitionOf(kafka.TopicPartition(e))
			if span := s.open[id]; span != nil && int64(e.Offset) >= span.To {
				err = s.finish(id)
			}
		case kafka.Error:
			if e.Code() == kafka.ErrAutoOffsetReset {
				err = s.catchUp(ctx, e)
			} else if e.IsFatal() || e.Code() == kafka.ErrTopicAuthorizationFailed || Unreadable(e) {
				err = fmt.Errorf("cannot read from Kafka: %w", e)
			} else if e.Code() != kafka.ErrAllBrokersDown {
				trouble = e
			}
		}
		if err != nil {
			return err
		}
		if idleSince.IsZero() {
			idleSince = time.Now()
		} else if time.Since(idleSince) > scanPatience && len(s.open) > 0 {
			return fmt.Errorf("cannot read %s for %s: %w", address.Sorted(maps.Keys(s.open))[0], scanPatience, trouble)
		}
	}
	return ctx.Err()
}

// Unreadable reports whether an error of a consumer is about records that the
// client cannot read, and after which it would go on.
func Unreadable(err kafka.Error) bool {
	if err.Code() == kafka.ErrBadMsg {
		return !strings.Contains(err.Error(), "Receive failed") // an answer that is not in Kafka's protocol
	}
	return err.Code() == kafka.ErrBadCompression || err.Code() == kafka.ErrNotImplemented
}

func (s *scanner) take(m *kafka.Message) error {
	id, offset := PartitionOf(m.TopicPartition), int64(m.TopicPartition.Offset)
	span := s.open[id]
	switch {
	case m.TopicPartition.Error != nil:
		return fmt.Errorf("cannot read %s: %w", id, m.TopicPartition.Error)
	case span == nil, offset < span.From:
		return nil
	case offset < span.To:
		if err := s.Record(id, m); err != nil {
			return err
		}
	}
	if span.From = offset + 1; span.From >= span.To {
		return s.finish(id)
	}
	return nil
}

func (s *scanner) finish(id address.Partition) error {
	delete(s.open, id)
	return s.consumer.Pause([]kafka.TopicPartition{{Topic: &id.Topic, Partition: id.Number}})
}

// catchUp handles an error that says an offset is out of range. That error does not name
// its partition, and may be about one whose span has already ended, so every open span
// is checked.
func (s *scanner) catchUp(ctx context.Context, cause kafka.Error) error {
	bounds, err := s.client.Bounds(ctx, address.Sorted(maps.Keys(s.open)))
	if err != nil {
		return err
	}
	for id, span := range s.open {
		b := bounds[id]
		if b.High < span.To || SaysTruncated(cause) {
			return fmt.Errorf("the log of topic %q was truncated or replaced while it was read: %w", id.Topic, cause)
		}
		if b.Earliest <= span.From {
			continue
		}
		if err := s.Deleted(id, b.Earliest); err != nil {
			return err
		}
		if span.From = b.Earliest; span.From >= span.To {
			delete(s.open, id)
		}
	}
	return s.assign()
}
