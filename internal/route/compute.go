package route

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/catalog"
	"github.com/lockstep-sink/lockstep/internal/mapping"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/write"
)

// NewPlan returns the route's plan for a shape of its table, or for nil if that is yet to be
// created. It only reads, and returns a [shape.UnfitError] if the route does not fit.
func (r *Route) NewPlan(ctx context.Context, tx pgx.Tx, table *shape.Table, d shape.Dependencies) (*mapping.Plan, error) {
	expressions, err := r.planExpressions(ctx, tx, table)
	switch {
	case err != nil:
		return nil, err
	case table == nil:
		return mapping.CreationPlan(r.Route), nil
	}
	return mapping.NewComputingPlan(r.Route, table, d, expressions)
}

// planExpressions returns nil for a route that has none.
func (r *Route) planExpressions(ctx context.Context, tx pgx.Tx, table *shape.Table) (*shape.Expressions, error) {
	if !r.Computes() {
		return nil, nil
	}
	unstored, err := r.Unstored(table)
	if err != nil {
		return nil, err
	}
	typed, err := catalog.Predict(ctx, tx, r.Name, nil, unstored, nil)
	if err != nil {
		return nil, err
	}
	expressions := r.Expressions(table, typed.Columns)
	err = write.PlanExpressions(ctx, tx, r.Name, expressions, r.TimeZone)
	if shape.IsUnfit(err) && r.Grows() {
		err = fmt.Errorf("%w; a column that the sink is to create can be named only if columns gives its type", err)
	}
	return expressions, err
}

// Compute runs the route's expressions, and returns the rows that one of its sets comes to.
// [pgerr.FaultOf] tells whether its error is a record's.
func (r *Route) Compute(ctx context.Context, tx pgx.Tx, set *mapping.RowSet) (mapping.Final, error) {
	evaluation := write.Evaluation{Tx: tx, Zone: r.TimeZone}
	final, err := set.Compute(func(e *shape.Expression, raw *shape.Rows, cells, rows []int) (*shape.Rows, error) {
		return evaluation.Evaluate(ctx, e, raw, cells, rows)
	})
	if final.Flaw != nil {
		err = pgerr.Blame(pgerr.OfRecord, final.Flaw)
	}
	return final, r.Blame(err)
}
