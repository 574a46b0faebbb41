package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/command/sample"
	"github.com/lockstep-sink/lockstep/internal/config"
)

func checkSampleLimit(limit int) error {
	if limit < 1 || limit > sample.MaxRecords {
		return fmt.Errorf("--limit must be from 1 to %d", sample.MaxRecords)
	}
	return nil
}

// reachKafka is openKafka that fails at once where the brokers are wrong.
func (a *app) reachKafka(ctx context.Context, c *config.Config) (*cluster.Client, error) {
	kafka, err := a.openKafka(c)
	if err != nil {
		return nil, err
	}
	if _, err := kafka.Reach(ctx); err != nil {
		kafka.Close()
		return nil, fmt.Errorf("%w\nCheck the brokers' addresses, and for TLS or SASL the config's kafka.properties", err)
	}
	return kafka, nil
}

// sampleFailure gives exit status 2 to a topic, a partition or an offset that does not exist.
func sampleFailure(err error) error {
	if _, wrong := errors.AsType[sample.RequestError](err); wrong {
		return badInput(err)
	}
	return err
}
