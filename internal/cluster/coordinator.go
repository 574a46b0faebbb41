package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// libraryTimeout goes with each request to a coordinator. It is the longest that
// the library takes, so that [askCoordinator] always gives up first.
var libraryTimeout = kafka.SetAdminRequestTimeout(time.Hour)

// keepSpare is how long connections wait for the next question to a coordinator.
const keepSpare = 10 * time.Second

// asker is a consumer that has at most one request under way.
type asker struct {
	consumer *kafka.Consumer
	admin    *kafka.AdminClient
	close    func()
	expiry   *time.Timer
}

// askCoordinator makes one request to a group's coordinator, within requestTimeout.
//
// librdkafka goes on looking for the coordinator after such a request has timed
// out, and aborts the process when it finds it:
// https://github.com/confluentinc/librdkafka/issues/4605
// So the request has a consumer to itself, which is closed if the request fails.
// That also forgets a coordinator that has moved. The library has the same fault
// where it cannot build the request, and there is no way around that one.
func askCoordinator[T any](ctx context.Context, c *Client, request func(context.Context, *kafka.AdminClient) (T, error)) (answer T, err error) {
	a := c.spare.Swap(nil)
	if a != nil {
		a.expiry.Stop()
	} else if a, err = c.newAsker(); err != nil {
		return answer, err
	}
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answer, err = request(bounded, a.admin)
	for event := a.consumer.Poll(0); event != nil; event = a.consumer.Poll(0) {
		c.note(event)
	}

	a.expiry.Reset(keepSpare)
	if err != nil || !c.spare.CompareAndSwap(nil, a) {
		a.close()
	}
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		err = kafka.NewError(kafka.ErrTimedOut, fmt.Sprintf("no answer from the group's coordinator within %v", requestTimeout), false)
	}
	return answer, err
}

func (c *Client) newAsker() (*asker, error) {
	consumer, closeReader, err := c.newReader()
	if err != nil {
		return nil, err
	}
	admin, err := kafka.NewAdminClientFromConsumer(consumer)
	if err != nil {
		closeReader()
		return nil, err
	}
	a := &asker{consumer: consumer, admin: admin, close: closeReader}
	a.expiry = time.AfterFunc(keepSpare, func() {
		if c.spare.CompareAndSwap(a, nil) {
			a.close()
		}
	})
	return a, nil
}

// describeGroup returns the coordinator's description of a group, which may hold an error.
func (c *Client) describeGroup(ctx context.Context, name string, options ...kafka.DescribeConsumerGroupsAdminOption) (kafka.ConsumerGroupDescription, error) {
	return askCoordinator(ctx, c, func(ctx context.Context, admin *kafka.AdminClient) (kafka.ConsumerGroupDescription, error) {
		result, err := admin.DescribeConsumerGroups(ctx, []string{name}, append(options, libraryTimeout)...)
		if err != nil || len(result.ConsumerGroupDescriptions) == 0 {
			return kafka.ConsumerGroupDescription{}, err
		}
		group := result.ConsumerGroupDescriptions[0]
		if code := group.Error.Code(); code == kafka.ErrNotCoordinator {
			err = kafka.NewError(code, "", false)
		}
		return group, err
	})
}
