package main

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/registry"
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

// newEngine returns the sink that the config describes. It connects to nothing.
func (a *app) newEngine(c *config.Config, pool *pgxpool.Pool) (*sink.Sink, *route.Router, error) {
	router, err := a.newRouter(c, pool)
	if err != nil {
		return nil, nil, err
	}
	feeds, err := route.NewFeeds(router, c.Sink.Group, c.Routes, pool, a.log())
	if err != nil {
		return nil, nil, badInput(err)
	}
	c.Sink.Logger = a.log()
	c.Sink.OnStart = func(ctx context.Context) error {
		if err := router.Start(ctx); err != nil {
			return err
		}
		return feeds.Start(ctx)
	}
	engine, err := sink.New(pool, feeds, c.Sink)
	if err != nil {
		return nil, nil, badInput(err)
	}
	return engine, router, nil
}
