package cluster

import (
	"context"
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// CountMembers returns how many live members a group has, without joining it.
func (c *Client) CountMembers(ctx context.Context, group string) (int, error) {
	result, err := c.admin.DescribeConsumerGroups(ctx, []string{group}, kafka.SetAdminRequestTimeout(requestTimeout))
	members := 0
	for _, d := range result.ConsumerGroupDescriptions {
		if code := d.Error.Code(); code != kafka.ErrNoError && code != kafka.ErrGroupIDNotFound {
			err = d.Error
		}
		members += len(d.Members)
	}
	return members, c.outcome(fmt.Sprintf("list the members of group %q", group), err)
}
