package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// Identity tells a member from the others of its group.
type Identity struct{ metadata string }

// IdentityOf is for a member under group.protocol=consumer, which keeps the id that
// it is made with. The library shows that id only inside the group's metadata.
func IdentityOf(member *kafka.Consumer) *Identity {
	metadata, err := member.GetConsumerGroupMetadata()
	if err != nil { // only for a consumer that is closed, or has no group
		return nil
	}
	return &Identity{fmt.Sprintf("%s", *metadata)}
}

// AssignmentOf returns, sorted, the partitions that the coordinator has given a
// member and does not want back. known is false if it does not answer, or has no
// such member.
func (c *Client) AssignmentOf(ctx context.Context, id Identity) (partitions []address.Partition, known bool) {
	group, err := c.describeGroup(ctx, c.settings.Group)
	if err != nil {
		return nil, false
	}
	for _, member := range group.Members {
		if member.TargetAssignment == nil || !strings.Contains(id.metadata, member.ConsumerID+"\x00") {
			continue
		}
		stays := map[address.Partition]bool{}
		for _, tp := range member.TargetAssignment.TopicPartitions {
			stays[PartitionOf(tp)] = true
		}
		for _, tp := range member.Assignment.TopicPartitions {
			if stays[PartitionOf(tp)] {
				partitions = append(partitions, PartitionOf(tp))
			}
		}
		slices.SortFunc(partitions, address.Compare)
		return partitions, true
	}
	return nil, false
}
