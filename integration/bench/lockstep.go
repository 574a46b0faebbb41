package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
)

const sinkName = "Lockstep"

// builds returns the contender, and its twin if it has one.
func (c contender) builds() []contender {
	if c.twin == nil {
		return []contender{c}
	}
	return []contender{c, *c.twin}
}

// route is the config of one route into the table orders, with more of its keys.
func route(topic, more string) string {
	return fmt.Sprintf("routes: [{topic: %s, table: orders, %s}]\n", topic, more)
}

// lockstep runs one sink process, under a new group each time.
func (b *bench) lockstep(name string, g goal, config string) contender {
	return b.lockstepAt(b.Postgres.URL(), name, g, config)
}

func (b *bench) lockstepAt(url, name string, g goal, config string) contender {
	c := b.binaryAt(b.Binary, url, name, g, config)
	if b.against != "" {
		c.twin = new(b.binaryAt(b.against, url, name+", the other build", g, config))
	}
	return c
}

func (b *bench) binaryAt(binary, url, name string, g goal, config string) contender {
	return contender{name: name, goal: g, start: func(ctx context.Context) (load, error) {
		group := "bench-" + rand.Text()
		sink, err := b.StartSinkWith(binary, group, url, config)
		if err != nil {
			return load{}, err
		}
		return load{
			loaded: func() (int64, error) {
				n, err := b.Loaded(ctx, group)
				return n, errors.Join(err, sink.Alive())
			},
			failure: sink.Alive,
			pid:     sink.Pid(),
			stop:    sink.Drain,
		}, nil
	}}
}
