package cluster

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Pattern selects topics by their whole names.
type Pattern struct {
	whole   *regexp.Regexp
	exclude []string
}

// NewPattern takes Go's syntax for regular expressions.
func NewPattern(expression string, exclude []string) (Pattern, error) {
	// Alone first, since a)(b is well formed once it is wrapped.
	if _, err := regexp.Compile(expression); err != nil {
		return Pattern{}, err
	}
	whole, err := regexp.Compile(`\A(?:` + expression + `)\z`)
	return Pattern{whole, slices.Clone(exclude)}, err
}

// Groups is the number of groups in parentheses.
func (p Pattern) Groups() int { return p.whole.NumSubexp() }

// Match returns the topic and the text of each group, or nil if the topic is not
// selected. Two underscores begin the names of Kafka's internal topics.
func (p Pattern) Match(topic string) []string {
	if strings.HasPrefix(topic, "__") || slices.Contains(p.exclude, topic) {
		return nil
	}
	return p.whole.FindStringSubmatch(topic)
}

// Missing reports whether the topic does not exist, as opposed to being refused.
func (t Topic) Missing() bool {
	_, refused := errors.AsType[kafka.Error](t.Err)
	return t.Err != nil && !refused
}

// Topics asks a broker for all the topics that the client may describe.
func (c *Client) Topics(ctx context.Context) ([]string, error) {
	// The call takes no context, so it is kept short enough for a shutdown.
	timeout := requestTimeout / 2
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, max(time.Until(deadline), time.Millisecond))
	}
	metadata, err := c.admin.GetMetadata(nil, true, int(timeout.Milliseconds()))
	if err = c.outcome("reach Kafka", err); err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(metadata.Topics)), nil
}
