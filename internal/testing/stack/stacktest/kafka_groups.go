package stacktest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// AwaitCommitted returns once a group on the shared Kafka has the offset for a
// partition. A sink copies its offsets there only after they are stored.
func AwaitCommitted(t testing.TB, group, topic string, partition int32, want kafka.Offset) {
	t.Helper()
	request := []kafka.ConsumerGroupTopicPartitions{{Group: group, Partitions: []kafka.TopicPartition{{Topic: &topic, Partition: partition}}}}
	awaitAnswer(t, fmt.Sprintf("Kafka's offset for %s[%d] is %d", topic, partition, want), func(ctx context.Context, admin *kafka.AdminClient) bool {
		result, err := admin.ListConsumerGroupOffsets(ctx, request)
		if err != nil {
			return false
		}
		partitions := result.ConsumerGroupsTopicPartitions[0].Partitions
		return len(partitions) == 1 && partitions[0].Offset == want
	})
}

// AwaitNoMembers returns once a group on the shared Kafka, which has had members,
// is empty. A member that exits before it could leave stays until its session ends.
func AwaitNoMembers(t testing.TB, group string) {
	t.Helper()
	awaitAnswer(t, "group "+group+" has no members", func(ctx context.Context, admin *kafka.AdminClient) bool {
		result, err := admin.DescribeConsumerGroups(ctx, []string{group})
		if err != nil {
			return false
		}
		described := result.ConsumerGroupDescriptions[0]
		return described.Error.Code() == kafka.ErrNoError && len(described.Members) == 0
	})
}

func awaitAnswer(t testing.TB, what string, ask func(context.Context, *kafka.AdminClient) bool) {
	t.Helper()
	admin, err := kafka.NewAdminClient(cluster(t).ClientConfig())
	check(t, err)
	defer admin.Close()
	Eventually(t, what, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		return ask(ctx, admin)
	})
}
