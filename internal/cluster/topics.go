package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// Topic is what a cluster says of one topic.
type Topic struct {
	// ID changes when the topic is deleted and created again. It is empty if the
	// broker has no topic ids, so compare it with [address.OtherTopic].
	ID string
	// Partitions are those that have a leader, and Leaderless the others.
	Partitions, Leaderless []address.Partition
	// Err is set, and nothing else, if the topic is missing or forbidden.
	Err error
}

// ID returns the cluster's id.
func (c *Client) ID(ctx context.Context) (string, error) {
	result, err := c.admin.DescribeCluster(ctx, kafka.SetAdminRequestTimeout(requestTimeout))
	if err = c.outcome("reach Kafka", err); err != nil || result.ClusterID == nil {
		return "", err
	}
	return *result.ClusterID, nil
}

// Describe asks a broker, not a cache, about the topics.
func (c *Client) Describe(ctx context.Context, names []string) (map[string]Topic, error) {
	topics := make(map[string]Topic, len(names))
	if len(names) == 0 {
		return topics, nil
	}
	result, err := c.admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames(names),
		kafka.SetAdminRequestTimeout(requestTimeout))
	if err = c.outcome("reach Kafka", err); err != nil {
		return nil, err
	}
	for _, name := range names {
		topics[name] = Topic{Err: fmt.Errorf("topic %q does not exist; check its name, or create it", name)}
	}
	for _, d := range result.TopicDescriptions {
		switch d.Error.Code() {
		case kafka.ErrNoError:
			topics[d.Name] = describe(d)
		case kafka.ErrUnknownTopicOrPart:
		default:
			topics[d.Name] = Topic{Err: fmt.Errorf("topic %q: %w", d.Name, d.Error)}
		}
	}
	return topics, nil
}

func describe(d kafka.TopicDescription) Topic {
	topic := Topic{ID: address.KnownTopicID(d.TopicID.String())}
	for _, p := range d.Partitions {
		id := address.Partition{Topic: d.Name, Number: int32(p.Partition)}
		if p.Leader == nil || p.Leader.ID < 0 {
			topic.Leaderless = append(topic.Leaderless, id)
		} else {
			topic.Partitions = append(topic.Partitions, id)
		}
	}
	return topic
}

// Missing reports whether the topic does not exist, as opposed to being refused.
func (t Topic) Missing() bool {
	_, refused := errors.AsType[kafka.Error](t.Err)
	return t.Err != nil && !refused
}

// Is reports whether the topic exists and, for all that can be told, has the id.
func (t Topic) Is(id string) bool { return t.Err == nil && !address.OtherTopic(t.ID, id) }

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

// Compacted reports whether a topic's cleanup.policy has compact.
func (c *Client) Compacted(ctx context.Context, topic string) (bool, error) {
	results, err := c.admin.DescribeConfigs(ctx, []kafka.ConfigResource{{Type: kafka.ResourceTopic, Name: topic}},
		kafka.SetAdminRequestTimeout(requestTimeout))
	compacted := false
	for _, result := range results {
		if result.Error.Code() != kafka.ErrNoError {
			err = result.Error
		}
		compacted = strings.Contains(result.Config["cleanup.policy"].Value, "compact")
	}
	return compacted, c.outcome(fmt.Sprintf("read the cleanup.policy of topic %q", topic), err)
}
