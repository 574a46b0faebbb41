// Package cluster makes Kafka clients with the settings that Lockstep's promises rest
// on, and asks a cluster about its topics and offsets.
//
// A new question to Kafka is a method of [Client]. A Kafka property that users must not
// change goes in the tables of properties.go.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// NewMember returns a consumer that can join the group.
func NewMember(s Settings, log *slog.Logger) (*kafka.Consumer, error) {
	return newConsumer(s.memberConfig(), log)
}

func newConsumer(config kafka.ConfigMap, log *slog.Logger) (*kafka.Consumer, error) {
	consumer, err := kafka.NewConsumer(&config)
	if err != nil {
		return nil, err
	}
	go func() {
		// Failures also come as events, where they are logged without a flood.
		for line := range consumer.Logs() {
			level := slog.LevelDebug
			if line.Tag == "CONFWARN" || line.Tag == "SESSTMOUT" {
				level = slog.LevelWarn
			}
			log.Log(context.Background(), level, "Kafka client", "tag", line.Tag, "says", line.Message)
		}
	}()
	return consumer, nil
}

// Client asks a cluster about its topics and offsets. It has connections of its
// own, because a broker answers each connection in order, and a member's would
// keep a question behind an idle fetch. It is safe for concurrent use.
type Client struct {
	settings Settings
	log      *slog.Logger
	tokens   *tokens
	consumer *kafka.Consumer
	admin    *kafka.AdminClient
	trouble  atomic.Pointer[kafka.Error] // the latest failure to connect
	spare    atomic.Pointer[asker]
	closing  atomic.Bool
	drained  chan struct{}
}

// Open returns a client, which connects when it is first used.
func Open(s Settings, log *slog.Logger) (*Client, error) {
	consumer, err := newConsumer(s.readerConfig(), log)
	if err != nil {
		return nil, err
	}
	admin, err := kafka.NewAdminClientFromConsumer(consumer)
	if err != nil {
		_ = consumer.Close()
		return nil, err
	}
	c := &Client{settings: s, log: log, tokens: newTokens(s, consumer), consumer: consumer, admin: admin, drained: make(chan struct{})}
	go c.drain()
	return c, nil
}

func (c *Client) drain() {
	defer close(c.drained)
	for !c.closing.Load() {
		c.note(c.consumer.Poll(500))
	}
}

func (c *Client) note(event kafka.Event) {
	if err, ok := event.(kafka.Error); ok && err.Code() != kafka.ErrAllBrokersDown {
		c.trouble.Store(&err)
		if err.Code() == kafka.ErrAuthentication {
			c.tokens.noteRefusal()
		}
	}
}

// Close releases the client in the background, since the library's own Close
// has no time limit. No call may be under way or follow.
func (c *Client) Close() {
	c.tokens.stop()
	c.tokens.forget(c.consumer)
	if a := c.spare.Swap(nil); a != nil {
		a.close()
	}
	c.closing.Store(true)
	go func() {
		<-c.drained
		c.admin.Close()
		_ = c.consumer.Close()
	}()
}

// newReader returns a further consumer, which joins no group and has the client's
// tokens, and the way to close it.
func (c *Client) newReader() (reader *kafka.Consumer, closeReader func(), err error) {
	if reader, err = newConsumer(c.settings.readerConfig(), c.log); err != nil {
		return nil, nil, err
	}
	release := c.ShareTokens(reader)
	return reader, func() {
		release()
		// Close has no time limit, so the caller does not wait for it.
		go func() { _ = reader.Close() }()
	}, nil
}

const requestTimeout = 5 * time.Second

// outcome explains a failed request. The library's error is mostly a bare timeout, so
// the latest failure to connect is added to it.
func (c *Client) outcome(what string, err error) error {
	if err == nil {
		c.trouble.Store(nil)
		return nil
	}
	if lack := c.tokens.lack(); lack != nil {
		return lack
	}
	return fmt.Errorf("cannot %s: %w", what, cmp.Or(c.Trouble(), err))
}

// Trouble returns the latest failure to connect, or nil if a request has
// succeeded since. It is known long before a request times out.
func (c *Client) Trouble() error {
	if trouble := c.trouble.Load(); trouble != nil {
		return *trouble
	}
	return nil
}
