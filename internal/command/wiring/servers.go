package wiring

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/routing"
	"github.com/lockstep-sink/lockstep/migrations"
)

// OpenPool returns a pool that connects on first use, and the way to close it.
func OpenPool(ctx context.Context, c *config.Config) (pool *pgxpool.Pool, closePool func(), err error) {
	settings, err := PoolConfig(c.Postgres)
	if err == nil {
		pool, err = pgxpool.NewWithConfig(ctx, settings)
	}
	if err != nil {
		return nil, nil, command.BadInput(err)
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

// OpenMigrated is OpenPool for a command that needs the lockstep schema as it is
// in this release.
func OpenMigrated(ctx context.Context, c *config.Config) (pool *pgxpool.Pool, closePool func(), err error) {
	if pool, closePool, err = OpenPool(ctx, c); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, command.Timeout)
	defer cancel()
	if err := migrations.Check(ctx, pool); err != nil {
		closePool()
		return nil, nil, err
	}
	return pool, closePool, nil
}

// AllTopics returns the topics that the config names, and those that its
// patterns match now.
func AllTopics(ctx context.Context, kafka *cluster.Client, c *config.Config, selection *routing.Selection) ([]string, error) {
	topics := selection.Named()
	if len(c.TopicPatterns) > 0 {
		existing, err := kafka.Topics(ctx)
		if err != nil {
			return nil, err
		}
		topics = append(topics, slices.DeleteFunc(existing, func(topic string) bool { return !selection.Reads(topic) })...)
	}
	if len(topics) == 0 {
		return nil, command.BadInput(errors.New("no topic matches a topic_pattern of the config"))
	}
	return slices.Compact(slices.Sorted(slices.Values(topics))), nil
}

// OpenKafka returns a client that joins no group, and connects on first use.
func OpenKafka(c *config.Config, log *slog.Logger) (*cluster.Client, error) {
	kafka, err := cluster.Open(cluster.Settings{Brokers: c.Kafka.Brokers, Group: c.Group, Properties: c.Kafka.Properties}, log)
	if err != nil {
		return nil, command.BadInput(err)
	}
	kafka.UseTokens(tokenSource(c.Kafka), func(err error) {
		if err != nil {
			log.Warn("cannot get a token for Kafka", "cause", err)
		}
	})
	return kafka, nil
}

// ReachKafka is OpenKafka that fails at once where the brokers are wrong.
func ReachKafka(ctx context.Context, c *config.Config, log *slog.Logger) (*cluster.Client, error) {
	kafka, err := OpenKafka(c, log)
	if err != nil {
		return nil, err
	}
	if _, err := kafka.Reach(ctx); err != nil {
		kafka.Close()
		return nil, fmt.Errorf("%w\nCheck the brokers' addresses, and for TLS or SASL the config's kafka.properties", err)
	}
	return kafka, nil
}
