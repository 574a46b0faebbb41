package write

import (
	"slices"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
)

// blameMissingPartition makes a missing partition the operator's fault, and not the
// record's, if any of the rows has a time near now: that partition should have been
// made. [pgerr.FaultOf] decides the same by the key that PostgreSQL quotes in its error.
// This is for when it quotes none, as to a role that may not read the table, or quotes
// only an expression's result.
func blameMissingPartition(err error, table *shape.Table, rows *shape.Rows) error {
	relation, missing := pgerr.MissingPartition(err)
	key := table.PartitionKeys[relation]
	if !missing || pgerr.QuotesTime(err) && !key.Computed {
		return err
	}
	for _, name := range key.Times {
		cell := slices.IndexFunc(rows.Columns(), func(c *shape.Column) bool { return c.Name == name })
		for row := range rows.Len() {
			// A time that the record does not give is mostly now().
			absent := cell < 0 || len(rows.Cell(row, cell)) == 0
			if absent && table.Column(name).Default != "" || !absent && pgerr.HoldsCurrentTime(string(rows.Cell(row, cell))) {
				return pgerr.Blame(pgerr.AtRecord, err)
			}
		}
	}
	if key.Computed { // its result may be current although the row's time is not
		return pgerr.Blame(pgerr.OfRecord, err)
	}
	return err
}
