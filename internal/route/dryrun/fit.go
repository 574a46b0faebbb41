package dryrun

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/mapping"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Fit is how a route stands to its table.
type Fit struct {
	// Route has a Topic, which is a pattern's text if no topic matches that.
	spec.Route
	// Number is as [mapping.Route.Number] returns it.
	Number int
	// Err is why the route cannot write. It is Unfit if only a change to the
	// config or to the table mends that.
	Err   error
	Unfit bool
	// Staged says that its rows pass through a temporary table.
	Staged bool
	// Delete is what becomes of a delete, unless Err is set. LosesDeletes says that it
	// is passed over although the route asks for deletes.
	Delete       mapping.Fate
	LosesDeletes bool
	Cautions     []mapping.Caution
}

// Fits checks what [route.Router.Start] does, and also the routes of the topics that
// patterns match. It goes on after an error, and leaves nothing behind.
func Fits(ctx context.Context, router *route.Router, matched []string) (fits []Fit) {
	var routes []*route.Route
	for _, topic := range matched {
		if s, err := router.Topic(topic); err != nil {
			fits = append(fits, Fit{Route: spec.Route{Topic: topic}, Err: err, Unfit: true})
		} else {
			routes = append(routes, s.Routes...)
		}
	}
	known := slices.DeleteFunc(slices.Clone(router.Known), func(p *route.Route) bool {
		return p.TopicPattern != "" && slices.ContainsFunc(routes, func(t *route.Route) bool { return t.Table == p.Table && t.Mode == p.Mode && t.SQL == p.SQL })
	})
	for _, r := range append(known, routes...) {
		fit := Fit{Route: r.Route.Route, Number: r.Number(), Staged: r.Mode != spec.Insert}
		fit.Err = fit.check(ctx, router, r)
		fit.Unfit = shape.IsUnfit(fit.Err)
		fits = append(fits, fit)
	}
	return fits
}

func (fit *Fit) check(ctx context.Context, router *route.Router, r *route.Route) error {
	tx, err := router.Begin(ctx, "")
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	if _, err := tx.Exec(ctx, "set local lock_timeout = '5s'"); err != nil {
		return err
	}
	if err := r.Check(ctx, tx); err != nil {
		return err
	}
	plan, err := r.Plan(ctx, tx, func(member *route.Route) (*mapping.Plan, error) {
		table, err := inspect(ctx, tx, member)
		if err != nil {
			return nil, err
		}
		fit.Staged = fit.Staged || table != nil && table.StagesInserts()
		return member.NewPlan(ctx, tx, table, shape.Dependencies{})
	})
	if err == nil {
		fit.Delete, fit.LosesDeletes = plan.DeleteFate()
		fit.Cautions = plan.Cautions
	}
	return err
}

// inspect returns the shape that the route's rows must fit, or nil for a table that it is yet to create.
func inspect(ctx context.Context, tx pgx.Tx, r *route.Route) (*shape.Table, error) {
	if awaits, err := r.AwaitsTable(ctx, tx); err != nil || awaits {
		return nil, err
	}
	table, err := r.Writer.Inspect(ctx, tx)
	if err != nil {
		return nil, err
	}
	return r.WithTimeline(ctx, tx, table)
}
