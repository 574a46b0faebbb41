package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// Membership is who is in a group, by its coordinator's word.
type Membership struct {
	Members int
	// Rebalancing means that Hosts may lack partitions that have an owner.
	Rebalancing bool
	// Hosts has the address of each assigned partition's member.
	Hosts map[address.Partition]string
}

// coordinatorPatience is how long a coordinator may be on the move. A new
// cluster only begins to make one when it is first asked.
const coordinatorPatience = 20 * time.Second

// Membership describes a group without joining it. A group that
// Kafka has never met has no members.
func (c *Client) Membership(ctx context.Context, group string) (Membership, error) {
	for deadline := time.Now().Add(coordinatorPatience); ; time.Sleep(200 * time.Millisecond) {
		m, err := c.membership(ctx, group)
		if refusal, ok := errors.AsType[kafka.Error](err); ok {
			switch refusal.Code() {
			case kafka.ErrGroupIDNotFound:
				err = nil
			case kafka.ErrNotCoordinator, kafka.ErrCoordinatorNotAvailable, kafka.ErrCoordinatorLoadInProgress:
				if ctx.Err() == nil && time.Now().Before(deadline) {
					continue
				}
			}
		}
		return m, c.outcome(fmt.Sprintf("ask Kafka for the members of group %q", group), err)
	}
}

func (c *Client) membership(ctx context.Context, name string) (Membership, error) {
	group, err := c.describeGroup(ctx, name)
	m := Membership{Hosts: map[address.Partition]string{}}
	if code := group.Error.Code(); code != kafka.ErrNoError {
		return m, kafka.NewError(code, "", false) // the client's own text may leave out the cause
	}
	m.Members = len(group.Members)
	m.Rebalancing = group.State == kafka.ConsumerGroupStatePreparingRebalance || group.State == kafka.ConsumerGroupStateCompletingRebalance
	for _, member := range group.Members {
		for _, tp := range member.Assignment.TopicPartitions {
			m.Hosts[PartitionOf(tp)] = strings.TrimPrefix(member.Host, "/")
		}
	}
	return m, err
}
