// Package route is the binary's [sink.Handler]: it sends each record to the
// tables that the config names for its topic.
//
// A call reads each record (read.go), offers it to its topic's routes (take.go)
// and maps it to rows by the plan for the table's present shape, which it locks
// (plan.go, mapper.go). Only if no record is bad does it write the rows, in an
// order that leaves what one record at a time would (order.go).
package route

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/record/registry"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

// ErrMismatch is wrapped by the errors of [New] and [Router.Start] that only a
// change to the config or to a table can mend.
var ErrMismatch = errors.New("the config does not fit the database")

// Router writes records to tables. It is safe for concurrent use.
type Router struct {
	// Settings are those of the batches' transactions, so that Start sees the
	// tables as they will. Set them before Start.
	Settings map[string]string

	pool    *pgxpool.Pool
	log     *slog.Logger
	topics  *topics
	schemas *schemas
	// routes are those that Start can check: their topic or their table is known.
	routes []*route

	mu      sync.Mutex
	streams map[string]*stream // by topic

	rows, passedOver, unknownFields atomic.Int64
}

// Counts is what a [Router] has committed.
type Counts struct {
	// Rows is the number of rows written or deleted.
	Rows int64
	// PassedOver is the number of records that rightly gave no row, and of rows
	// that their mode left without effect.
	PassedOver int64
}

// New returns a router for routes, without using the database.
func New(routes []spec.Route, pool *pgxpool.Pool, log *slog.Logger) (*Router, error) {
	topics, err := newTopics(routes)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	schemas, err := loadSchemas(routes)
	if err != nil {
		return nil, err
	}
	r := &Router{pool: pool, log: log, topics: topics, schemas: schemas, streams: map[string]*stream{}}
	var mismatches []error
	for _, topic := range topics.named() {
		if s, err := r.streamOf(topic); err != nil {
			mismatches = append(mismatches, mismatch(topic, err))
		} else {
			r.routes = append(r.routes, s.routes...)
		}
	}
	for _, cfg := range routes {
		if cfg.TopicPattern == "" {
			continue
		}
		fixed := cfg.Mode == "sql" || cfg.Table != "" && !strings.Contains(cfg.Table, "{")
		if cfg.Topic = cfg.TopicPattern; !fixed {
			cfg.Table = "any"
		}
		if route, err := newRoute(cfg, log); err != nil {
			mismatches = append(mismatches, mismatch(cfg.Topic, err))
		} else if fixed {
			r.routes = append(r.routes, route)
		}
	}
	if err := errors.Join(mismatches...); err != nil {
		return nil, err
	}
	return r, nil
}

// UseRegistry says where to find the schemas that records name. Call it before Handle.
func (r *Router) UseRegistry(client *registry.Client) { r.schemas.registry = client }

func mismatch(topic string, err error) error {
	return fmt.Errorf("%w: topic %q: %w", ErrMismatch, topic, err)
}

// Start checks every route against its table, and reports all that do not fit
// in an error that wraps [ErrMismatch]. After any other error it may be called
// again.
func (r *Router) Start(ctx context.Context) error {
	return r.checkRoutes(ctx)
}

// Handle implements [sink.Handler]. A plain insert takes two round trips for each
// table, and a third on PostgreSQL 15 if only some rows take a column's default.
func (r *Router) Handle(ctx context.Context, tx pgx.Tx, records []sink.Record) error {
	c := calls.Get().(*call)
	defer c.release()
	for i := range records {
		if topic := records[i].Topic; (i == 0 || topic != records[i-1].Topic) && c.lanes[topic] == nil {
			s, err := r.streamOf(topic)
			if err != nil {
				return fmt.Errorf("topic %q: %w", topic, err)
			}
			c.addLane(s)
		}
	}
	var err error
	if len(c.growing) > 0 {
		err = c.runGrowing(ctx, tx, records)
	} else {
		err = c.run(ctx, tx, records, 0)
	}
	if err != nil {
		return err
	}
	done := c.done
	sink.AfterCommit(ctx, func() {
		r.rows.Add(done.rows)
		r.passedOver.Add(done.passedOver)
		r.unknownFields.Add(done.unknownFields)
		for _, g := range done.grown {
			g.report()
		}
	})
	return nil
}

// Counts returns the totals since [New].
func (r *Router) Counts() Counts {
	return Counts{Rows: r.rows.Load(), PassedOver: r.passedOver.Load()}
}

// UnknownFields returns how many fields of committed records filled no column.
func (r *Router) UnknownFields() int64 { return r.unknownFields.Load() }
