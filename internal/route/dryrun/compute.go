package dryrun

import (
	"context"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/mapping"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
)

// compute returns the rows that a set comes to, or else why the record is bad.
func (p *preview) compute(ctx context.Context, set *mapping.RowSet) (final mapping.Final, refusal, err error) {
	if !set.Route.Computes() {
		return mapping.Final{RowSet: set}, nil, nil
	}
	if _, err := p.tx.Exec(ctx, "savepoint lockstep_compute"); err != nil {
		return final, nil, err
	}
	switch final, err = p.topic.Routes[set.Route.Place].Compute(ctx, p.tx, set); {
	case pgerr.Code(err) == pgerr.ReadOnly:
		return final, nil, fmt.Errorf("a preview writes nothing, so it cannot run an expression that does: %w", err)
	case err != nil && pgerr.FaultOf(err) != pgerr.OfRecord:
		return final, nil, err
	}
	return final, err, p.tx.Conn().PgConn().Exec(ctx, "rollback to lockstep_compute; release lockstep_compute").Close()
}
