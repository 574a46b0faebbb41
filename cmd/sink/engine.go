package main

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/record/registry"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/sink"
)

// newRouter returns the handler for the config's routes. It connects to nothing.
func (a *app) newRouter(c *config.Config, pool *pgxpool.Pool) (*route.Router, error) {
	router, err := route.New(c.Routes, pool, a.log())
	if err != nil {
		return nil, badInput(err)
	}
	router.Settings = c.Sink.Settings
	if c.Registry.URL != "" {
		client, err := registry.New(c.Registry)
		if err != nil {
			return nil, badInput(err)
		}
		router.UseRegistry(client)
	}
	return router, nil
}

// engine is a sink with the parts of its handler that commands use.
type engine struct {
	*sink.Sink
	router *route.Router
	upkeep *route.Upkeep
}

// run is [sink.Sink.Run] with the upkeep beside it.
func (e *engine) run(ctx context.Context) error {
	var following sync.WaitGroup
	defer following.Wait()
	done := make(chan struct{})
	defer close(done)
	following.Go(func() { e.upkeep.Follow(ctx, done, e.Status) })
	return e.Run(ctx)
}

// newEngine returns the sink that the config describes. It connects to nothing.
func (a *app) newEngine(c *config.Config, pool *pgxpool.Pool) (*engine, error) {
	router, err := a.newRouter(c, pool)
	if err != nil {
		return nil, err
	}
	feeds, err := route.NewFeeds(router, c.Sink.Group, c.Routes, pool, a.log())
	if err != nil {
		return nil, badInput(err)
	}
	upkeep := route.NewUpkeep(router, feeds, c.Sink.Group)
	c.Sink.Logger = a.log()
	c.Sink.OnStart = func(ctx context.Context) error {
		if err := router.Start(ctx); err != nil {
			return err
		}
		if err := feeds.Start(ctx); err != nil {
			return err
		}
		upkeep.Look(ctx)
		return nil
	}
	s, err := newSink(pool, feeds, c.Sink)
	if err != nil {
		return nil, badInput(err)
	}
	return &engine{s, router, upkeep}, nil
}

// newSink is for the routes' handler, which must see a change to a table that its
// lock has waited for.
func newSink(pool *pgxpool.Pool, handler sink.Handler, config sink.Config) (*sink.Sink, error) {
	config.Isolation = pgx.ReadCommitted
	return sink.New(pool, handler, config)
}
