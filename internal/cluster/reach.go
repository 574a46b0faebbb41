package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agext/levenshtein"
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// ErrNoListener is in the error of [Client.Reach] if no broker takes a connection.
var ErrNoListener = errors.New("cannot reach Kafka")

// Reach returns the addresses that the brokers advertise. It is for a command
// that a person waits for: unlike the client's other calls, it fails at once if
// nothing listens, or if the brokers refuse the credentials.
func (c *Client) Reach(ctx context.Context) (advertised []string, err error) {
	if failures := Dial(ctx, c.settings.Brokers); !slices.Contains(failures, nil) {
		return nil, fmt.Errorf("%w: %w", ErrNoListener, errors.Join(failures...))
	}
	// The call takes no context, and waits out its timeout whatever the cause.
	for _, timeout := range []int{1000, 3000, 6000} {
		var metadata *kafka.Metadata
		if metadata, err = c.admin.GetMetadata(nil, false, timeout); err == nil {
			for _, broker := range metadata.Brokers {
				advertised = append(advertised, net.JoinHostPort(broker.Host, strconv.Itoa(broker.Port)))
			}
			break
		}
		trouble := c.trouble.Load()
		if ctx.Err() != nil || trouble != nil && (trouble.Code() == kafka.ErrAuthentication || trouble.Code() == kafka.ErrSsl) {
			break
		}
	}
	return advertised, c.outcome("reach Kafka", err)
}

// Dial returns for each address why it takes no TCP connection, or nil. It reads
// addresses as the client does: a protocol may come first, and the port is optional.
func Dial(ctx context.Context, addresses []string) []error {
	failures := make([]error, len(addresses))
	var dials sync.WaitGroup
	for i, address := range addresses {
		if _, rest, found := strings.Cut(address, "://"); found {
			address, _, _ = strings.Cut(rest, "/")
		}
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), "9092")
		}
		dials.Go(func() {
			conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", address)
			if failures[i] = err; err == nil {
				_ = conn.Close()
			}
		})
	}
	dials.Wait()
	return failures
}

// Nearest returns the topic that name may be a misspelling of, or "".
func (c *Client) Nearest(ctx context.Context, name string) (nearest string) {
	topics, _ := c.Topics(ctx) // with no list there is no guess
	least := max(2, len(name)/3) + 1
	for _, topic := range topics {
		if d := levenshtein.Distance(strings.ToLower(name), strings.ToLower(topic), nil); d < least {
			nearest, least = topic, d
		}
	}
	return nearest
}

// UnreadableTopics returns those of the topics that the client may describe and
// not read, as far as the brokers tell.
func (c *Client) UnreadableTopics(ctx context.Context, names []string) (unreadable []string) {
	if len(names) == 0 {
		return nil
	}
	result, _ := c.admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames(names),
		kafka.SetAdminRequestTimeout(requestTimeout), kafka.SetAdminOptionIncludeAuthorizedOperations(true))
	for _, d := range result.TopicDescriptions {
		if deniesRead(d.AuthorizedOperations) {
			unreadable = append(unreadable, d.Name)
		}
	}
	return unreadable
}

// MayJoin asks the group's coordinator, without joining, whether the client has
// the right to.
func (c *Client) MayJoin(ctx context.Context, group string) (may bool, err error) {
	// A new cluster elects its coordinators only when it is first asked for one, and
	// the client gives up on one that is still loading.
	for deadline := time.Now().Add(6 * requestTimeout); ; {
		if may, err = c.mayJoin(ctx, group); err == nil || !may || time.Now().After(deadline) {
			return may, err
		}
		select {
		case <-ctx.Done():
			return may, err
		case <-time.After(250 * time.Millisecond):
		}
	}
}

func (c *Client) mayJoin(ctx context.Context, group string) (bool, error) {
	d, err := c.describeGroup(ctx, group, kafka.SetAdminOptionIncludeAuthorizedOperations(true))
	if err != nil {
		return !Forbidden(err), err
	}
	switch d.Error.Code() {
	case kafka.ErrNoError, kafka.ErrGroupIDNotFound:
		return !deniesRead(d.AuthorizedOperations), nil
	default:
		return !Forbidden(d.Error), errors.New(d.Error.Code().String()) // its own text may be empty
	}
}

// deniesRead takes an empty list for a broker that does not tell.
func deniesRead(allowed []kafka.ACLOperation) bool {
	return len(allowed) > 0 && !slices.Contains(allowed, kafka.ACLOperationRead) && !slices.Contains(allowed, kafka.ACLOperationAll)
}

// Forbidden reports whether err is for want of an ACL.
func Forbidden(err error) bool {
	refusal, ok := errors.AsType[kafka.Error](err)
	return ok && (refusal.Code() == kafka.ErrTopicAuthorizationFailed || refusal.Code() == kafka.ErrGroupAuthorizationFailed)
}
