// Command demo streams orders through two sinks, kills one, and counts what
// reached the table. It exits with status 1 unless each order is there once.
package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

const (
	group, topic, table = "demo", "orders", "orders"

	total     = 300_000
	perSecond = 15_000
	killAt    = total / 4
)

type demo struct {
	*orders.Rig
	a, b     *orders.Sink
	produced atomic.Int64
	killed   chan struct{}
	shown    time.Time
}

func main() {
	orders.Main(stack.PostgresOptions{}, func(ctx context.Context, rig *orders.Rig) error {
		d := &demo{Rig: rig, killed: make(chan struct{})}
		if err := d.startSinks(ctx); err != nil {
			return err
		}
		fmt.Printf("Producing %s orders\n", orders.Commas(total))
		both, bothCtx := errgroup.WithContext(ctx)
		both.Go(func() error { return d.Kafka.Produce(bothCtx, orders.Messages(topic, d.stream(bothCtx))) })
		both.Go(func() error { return d.killMidStream(bothCtx) })
		if err := both.Wait(); err != nil {
			return err
		}
		return d.count(ctx)
	})
}

func (d *demo) startSinks(ctx context.Context) (err error) {
	if err = d.Kafka.CreateTopic(ctx, topic, orders.Partitions, nil); err != nil {
		return err
	}
	if _, err = d.Pool.Exec(ctx, "CREATE TABLE "+table+" ("+orders.Columns+")"); err != nil {
		return err
	}
	fmt.Printf("Table %s has no unique key, so a duplicate would show\n", table)
	if d.a, err = d.StartSink(group, topic, table); err != nil {
		return err
	}
	if d.b, err = d.StartSink(group, topic, table); err != nil {
		return err
	}

	// Killing a sink that owns nothing would prove nothing.
	admin, err := kafka.NewAdminClient(d.Kafka.ClientConfig())
	if err != nil {
		return err
	}
	defer admin.Close()
	err = orders.Await(ctx, 2, func() (int64, error) {
		return owners(ctx, admin), errors.Join(d.a.Alive(), d.b.Alive())
	})
	if err != nil {
		return fmt.Errorf("wait for both sinks to own partitions: %w", err)
	}
	fmt.Printf("Sinks A (pid %d) and B (pid %d) share %d partitions\n", d.a.Pid(), d.b.Pid(), orders.Partitions)
	return nil
}

// owners counts the members that own a partition: none while the group's
// coordinator is not ready to say.
func owners(ctx context.Context, admin *kafka.AdminClient) (n int64) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	result, err := admin.DescribeConsumerGroups(ctx, []string{group})
	if err != nil {
		return 0
	}
	for _, member := range result.ConsumerGroupDescriptions[0].Members {
		if len(member.Assignment.TopicPartitions) > 0 {
			n++
		}
	}
	return n
}

// stream paces the orders. It holds the last third back until the kill, which
// therefore falls in mid-stream however slow the machine is.
func (d *demo) stream(ctx context.Context) iter.Seq[orders.Order] {
	return func(yield func(orders.Order) bool) {
		start := time.Now()
		for order := range orders.First(total) {
			if order.ID == total*2/3 {
				select {
				case <-d.killed:
				case <-ctx.Done():
				}
			}
			if order.ID%100 == 0 {
				time.Sleep(time.Until(start.Add(time.Duration(order.ID) * time.Second / perSecond)))
			}
			if ctx.Err() != nil || !yield(order) {
				return
			}
			d.produced.Add(1)
		}
	}
}

func (d *demo) killMidStream(ctx context.Context) error {
	if err := errors.Join(d.follow(ctx, killAt), d.a.Alive()); err != nil {
		return err
	}
	if err := d.a.Stop(syscall.SIGKILL); err != nil {
		return err
	}
	fmt.Println("Killed A with SIGKILL. B takes its partitions once Kafka sees that it is gone")
	close(d.killed)
	if err := d.follow(ctx, total); err != nil {
		return err
	}
	err := d.b.Drain()
	return err
}

// follow shows progress until the stored offsets add up to goal.
func (d *demo) follow(ctx context.Context, goal int64) error {
	return orders.Await(ctx, goal, func() (int64, error) {
		loaded, err := d.Loaded(ctx, group)
		if err == nil && loaded > 0 && time.Since(d.shown) >= 2*time.Second {
			d.shown = time.Now()
			fmt.Printf("  %7s produced  %7s committed\n", orders.Commas(d.produced.Load()), orders.Commas(loaded))
		}
		return loaded, errors.Join(err, d.b.Alive())
	})
}

func (d *demo) count(ctx context.Context) error {
	produced := d.produced.Load()
	var stored, duplicated, missing int64
	err := d.Pool.QueryRow(ctx, `
		SELECT count(*), count(*) - count(DISTINCT id), $1 - count(DISTINCT id) FILTER (WHERE id BETWEEN 1 AND $1::bigint)
		FROM `+table, produced).Scan(&stored, &duplicated, &missing)
	if err != nil {
		return err
	}
	fmt.Printf("\nproduced   %7s\nstored     %7s\nduplicated %7s\nmissing    %7s\n",
		orders.Commas(produced), orders.Commas(stored), orders.Commas(duplicated), orders.Commas(missing))
	if stored != produced || duplicated != 0 || missing != 0 {
		return errors.New("the table does not hold each order exactly once")
	}
	return nil
}
