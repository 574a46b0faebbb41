package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/migrations"
)

// commandTimeout bounds a command that only asks the servers a few things.
const commandTimeout = time.Minute

// openPool returns a pool that connects on first use, and the way to close it.
func openPool(ctx context.Context, c *config.Config) (pool *pgxpool.Pool, closePool func(), err error) {
	pool, err = pgxpool.NewWithConfig(ctx, c.Pool)
	if err != nil {
		return nil, nil, badInput(err)
	}
	return pool, func() {
		// Close waits for a server that does not answer, and the exit must not.
		closed := make(chan struct{})
		go func() {
			pool.Close()
			close(closed)
		}()
		select {
		case <-closed:
		case <-time.After(time.Second):
		}
	}, nil
}

// openMigrated is openPool for a command that needs the lockstep schema as it is
// in this release.
func openMigrated(ctx context.Context, c *config.Config) (pool *pgxpool.Pool, closePool func(), err error) {
	if pool, closePool, err = openPool(ctx, c); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	if err := migrations.Check(ctx, pool); err != nil {
		closePool()
		return nil, nil, err
	}
	return pool, closePool, nil
}

// allTopics returns the topics that the config names, and those that its
// patterns match now.
func allTopics(ctx context.Context, kafka *cluster.Client, c *config.Config, selection *config.Selection) ([]string, error) {
	topics := selection.Named()
	if len(c.Sink.TopicPatterns) > 0 {
		existing, err := kafka.Topics(ctx)
		if err != nil {
			return nil, err
		}
		topics = append(topics, slices.DeleteFunc(existing, func(topic string) bool { return !selection.Reads(topic) })...)
	}
	if len(topics) == 0 {
		return nil, badInput(errors.New("no topic matches a topic_pattern of the config"))
	}
	return slices.Compact(slices.Sorted(slices.Values(topics))), nil
}

func (a *app) openKafka(c *config.Config) (*cluster.Client, error) {
	kafka, err := cluster.Open(cluster.Settings{Brokers: c.Sink.Brokers, Group: c.Sink.Group, Properties: c.Sink.Properties}, a.log())
	if err != nil {
		return nil, badInput(err)
	}
	kafka.UseTokens(c.Sink.Token, func(err error) {
		if err != nil {
			a.log().Warn("cannot get a token for Kafka", "cause", err)
		}
	})
	return kafka, nil
}
