// Package route is the binary's [sink.Handler]: it sends each record to the
// table that the config names for its topic.
//
// A call locks each table and takes the plan for its present shape, maps all
// records to rows by that plan, and only if none is bad writes the rows.
package route

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/table"
	"github.com/lockstep-sink/lockstep/sink"
)

// ErrMismatch is wrapped by the errors of [New] and [Router.Start] that only a
// change to the config or to a table can mend.
var ErrMismatch = errors.New("the config does not fit the database")

// Router writes records to tables. It is safe for concurrent use.
type Router struct {
	pool    *pgxpool.Pool
	routes  []*route
	byTopic map[string]*route

	rows, passedOver, unknownFields atomic.Int64
}

// Counts is what a [Router] has committed.
type Counts struct {
	// Rows is the number of rows written.
	Rows int64
	// PassedOver is the number of records that rightly gave no row: tombstones.
	PassedOver int64
}

// New returns a router for routes, without using the database.
func New(routes []config.Route, pool *pgxpool.Pool, log *slog.Logger) (*Router, error) {
	r := &Router{pool: pool, byTopic: make(map[string]*route, len(routes))}
	for _, cfg := range routes {
		route, err := newRoute(cfg, log)
		if err == nil && r.byTopic[cfg.Topic] != nil {
			err = errors.New("the topic has another route")
		}
		if err != nil {
			return nil, mismatch(cfg.Topic, err)
		}
		r.routes, r.byTopic[cfg.Topic] = append(r.routes, route), route
	}
	return r, nil
}

func mismatch(topic string, err error) error {
	return fmt.Errorf("%w: topic %q: %w", ErrMismatch, topic, err)
}

// Start checks every route against its table, and reports all that do not fit
// in an error that wraps [ErrMismatch]. After any other error it may be called
// again.
func (r *Router) Start(ctx context.Context) error {
	var mismatches []error
	for _, route := range r.routes {
		var shape *table.Shape
		err := pgx.BeginFunc(ctx, r.pool, func(tx pgx.Tx) (err error) {
			shape, err = route.describe(ctx, tx)
			return err
		})
		if _, unfit := errors.AsType[*table.UnfitError](err); err != nil && !unfit {
			return fmt.Errorf("check the route of topic %q: %w", route.Topic, err)
		}
		if err == nil {
			_, err = compile(route, shape)
		}
		if err != nil {
			mismatches = append(mismatches, mismatch(route.Topic, err))
		}
	}
	return errors.Join(mismatches...)
}

// Handle implements [sink.Handler]. It takes two round trips for each table,
// and a third on PostgreSQL 15 if only some rows take a column's default.
func (r *Router) Handle(ctx context.Context, tx pgx.Tx, records []sink.Record) error {
	c := calls.Get().(*call)
	if err := r.read(ctx, tx, c, records); err != nil {
		c.release()
		return err
	}
	var rows, unknown int64
	for _, m := range c.mappers {
		n, err := m.plan.shape.Insert(ctx, tx, &m.rows, m.plan.route.zone)
		if err != nil {
			m.plan.route.noteFailure(err)
			return err // c is not released, since a broken COPY may still read it
		}
		rows, unknown = rows+n, unknown+m.unknown
	}
	passedOver := c.passedOver
	c.release()
	sink.AfterCommit(ctx, func() {
		r.rows.Add(rows)
		r.passedOver.Add(passedOver)
		r.unknownFields.Add(unknown)
	})
	return nil
}

// read maps records to the rows of c, and returns a rejection for each bad one.
func (r *Router) read(ctx context.Context, tx pgx.Tx, c *call, records []sink.Record) error {
	var rejections []error
	var m *mapper
	for i := range records {
		record := &records[i]
		if record.Value == nil {
			c.passedOver++
			continue
		}
		if m == nil || m.plan.route.Topic != record.Topic {
			route := r.byTopic[record.Topic]
			if route == nil {
				return fmt.Errorf("topic %q has no route", record.Topic)
			}
			var err error
			if m, err = c.mapperFor(ctx, tx, route); err != nil {
				return err
			}
		}
		err := c.input.load(record)
		if err == nil {
			err = m.add(&c.input)
		}
		if err != nil {
			rejections = append(rejections, sink.Reject(i, err))
		}
	}
	return errors.Join(rejections...)
}

// Counts returns the totals since [New].
func (r *Router) Counts() Counts {
	return Counts{Rows: r.rows.Load(), PassedOver: r.passedOver.Load()}
}

// UnknownFields returns how many fields of committed records filled no column.
func (r *Router) UnknownFields() int64 { return r.unknownFields.Load() }
