package route

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/table"
)

// Fit is how a route stands to its table.
type Fit struct {
	// Route has a Topic, which is a pattern's text if no topic matches that.
	spec.Route
	// Err is why the route cannot write. It is Unfit if only a change to the
	// config or to the table mends that.
	Err   error
	Unfit bool
	// Staged says that its rows pass through a temporary table.
	Staged bool
}

// Fits checks what [Router.Start] does, and also the routes of the topics that
// patterns match. It goes on after an error, and leaves nothing behind.
func (r *Router) Fits(ctx context.Context, matched []string) (fits []Fit) {
	var routes []*route
	for _, topic := range matched {
		if s, err := r.streamOf(topic); err != nil {
			fits = append(fits, Fit{Route: spec.Route{Topic: topic}, Err: err, Unfit: true})
		} else {
			routes = append(routes, s.routes...)
		}
	}
	known := slices.DeleteFunc(slices.Clone(r.routes), func(p *route) bool {
		return p.TopicPattern != "" && slices.ContainsFunc(routes, func(t *route) bool { return t.Table == p.Table && t.Mode == p.Mode && t.SQL == p.SQL })
	})
	for _, route := range append(known, routes...) {
		fit := Fit{Route: route.Route, Staged: route.mode != spec.Insert}
		fit.Err = r.fit(ctx, route, &fit)
		fit.Unfit = isUnfit(fit.Err)
		fits = append(fits, fit)
	}
	return fits
}

func (r *Router) fit(ctx context.Context, route *route, fit *Fit) error {
	tx, err := r.begin(ctx, pgx.TxOptions{})
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	if _, err := tx.Exec(ctx, "set local lock_timeout = '5s'"); err != nil {
		return err
	}
	if err := route.check(ctx, tx); err != nil || fit.Staged {
		return err
	}
	shape, err := route.describeIfThere(ctx, tx)
	fit.Staged = shape != nil && shape.StagesInserts()
	return err
}

func isUnfit(err error) bool {
	_, ours := errors.AsType[unfitError](err)
	_, tables := errors.AsType[*table.UnfitError](err)
	return ours || tables
}
