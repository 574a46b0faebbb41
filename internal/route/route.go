package route

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"
	_ "time/tzdata" // time_zone must work on a host with no zone files

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/decode"
	"github.com/lockstep-sink/lockstep/internal/table"
)

var units = map[string]decode.Unit{
	"": decode.NoUnit, "s": decode.Seconds, "ms": decode.Millis, "us": decode.Micros, "ns": decode.Nanos, "days": decode.Days,
}

// route is a route of the config, parsed.
type route struct {
	config.Route
	name    table.Name
	zone    *time.Location
	rules   map[string]rule
	unknown unknownLog
	plan    atomic.Pointer[plan] // for the shape that was last seen
	// changedAt is when a table that the route writes to last showed a change.
	changedAt atomic.Pointer[time.Time]
}

// rule is an entry of columns. With no source, constant or skip, the column is
// filled by name.
type rule struct {
	source   *decode.Source
	constant *decode.Value
	skip     bool
	unit     decode.Unit
	layout   table.Layout
}

func newRoute(cfg config.Route, log *slog.Logger) (*route, error) {
	r := &route{Route: cfg, rules: make(map[string]rule, len(cfg.Columns))}
	var err error
	if r.name, err = table.ParseName(cfg.Table); err != nil {
		return nil, err
	}
	if r.zone, err = time.LoadLocation(cfg.TimeZone); err != nil || r.zone == time.Local {
		return nil, fmt.Errorf("time_zone %q is not a name such as UTC or Europe/Paris", cfg.TimeZone)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Columns)) {
		if r.rules[name], err = newRule(cfg.Columns[name]); err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
	}
	r.unknown.log = log.With("topic", cfg.Topic, "table", cfg.Table)
	return r, nil
}

func newRule(cfg config.Column) (rule, error) {
	r := rule{skip: cfg.Skip}
	var ok bool
	if r.unit, ok = units[cfg.Unit]; !ok {
		return r, fmt.Errorf("unit %q is not s, ms, us, ns or days", cfg.Unit)
	}
	if cfg.From != "" {
		source, err := decode.ParseSource(cfg.From)
		if err != nil {
			return r, err
		}
		r.source = &source
	}
	if cfg.Const != "" {
		constant, err := new(decode.Decoder).JSON([]byte(cfg.Const))
		if err != nil {
			return r, fmt.Errorf("const: %w", err)
		}
		r.constant = &constant
	}
	var err error
	r.layout, err = table.ParseLayout(cfg.Layout)
	return r, err
}

func (r *route) describe(ctx context.Context, tx pgx.Tx) (*table.Shape, error) {
	if err := table.CheckZone(ctx, tx, r.zone); err != nil {
		return nil, err
	}
	return table.Describe(ctx, tx, r.name)
}

// lock returns the plan for the table as it is, and will be until tx ends.
func (r *route) lock(ctx context.Context, tx pgx.Tx) (*plan, error) {
	known := r.plan.Load()
	version, err := table.Lock(ctx, tx, r.name, known != nil && known.shape.Partitioned)
	if err != nil {
		return nil, err
	}
	if known != nil && known.version == version {
		return known, r.replan(ctx, tx)
	}
	if known != nil {
		r.noteChange()
	}
	shape, err := r.describe(ctx, tx)
	if err != nil {
		return nil, err
	}
	p, err := compile(r, shape)
	if err != nil {
		return nil, err
	}
	p.version = version
	r.plan.Store(p)
	return p, r.replan(ctx, tx)
}
