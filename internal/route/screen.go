package route

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/mapping"
	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/write"
	"github.com/lockstep-sink/lockstep/sink"
)

// maxScreenedSets bounds the row sets that are screened at once. Each costs round trips.
const maxScreenedSets = 16

// Screen is called by the engine after a constraint has refused some record. It returns, in
// order, those among the first n of records that are likely to be refused. tx is to be undone.
func (t *transaction) Screen(ctx context.Context, tx pgx.Tx, records []sink.Record) (suspects []pgerr.Suspect, n int, err error) {
	topic, err := t.router.Topic(records[0].Topic)
	if err != nil {
		return nil, 0, err
	}
	screened := func(r *Route) bool { return write.Screens(r.Mode) }
	if !slices.ContainsFunc(topic.Routes, screened) || slices.ContainsFunc(records, func(r sink.Record) bool { return r.Topic != records[0].Topic }) {
		return nil, len(records), nil
	}
	// The mapper is not from the pool, which then need not ask if a COPY is still reading its rows.
	a := &attempt{transaction: t, tx: tx, topic: topic, mapper: new(mapping.Mapper)}
	a.mapper.Reset(topic.Mapping, t.router.Schemas.Within(ctx))
	var owners [maxScreenedSets][]int // the record of each row of each set
	a.mapped = func(at int) {
		sets := a.mapper.RowSets()
		for i, set := range sets[:min(len(sets), maxScreenedSets)] {
			for len(owners[i]) < set.Rows.Len() {
				owners[i] = append(owners[i], at)
			}
		}
	}
	n, growth, err := a.mapRecords(ctx, records, 0)
	if err != nil || growth != nil {
		return nil, n, err
	}
	sets := a.mapper.RowSets()
	for i, set := range sets[:min(len(sets), maxScreenedSets)] {
		if set.Action != mapping.Apply {
			continue
		}
		final, err := topic.Routes[set.Route.Place].Compute(ctx, tx, set)
		if err != nil {
			return nil, 0, err
		}
		rows, err := write.Screen(ctx, tx, set.Target, &final.Rows, topic.Routes[set.Route.Place].TimeZone)
		if err != nil {
			return nil, 0, err
		}
		for _, row := range rows {
			if final.From != nil { // an expression may read what earlier records write
				row.Index, row.Independent = final.From[row.Index], false
			}
			at := owners[i][row.Index]
			// A record's other rows, and rows of other sets, may have a bearing on it.
			first, _ := slices.BinarySearch(owners[i], at)
			end, _ := slices.BinarySearch(owners[i], at+1)
			suspects = append(suspects, pgerr.Suspect{Index: at, Independent: row.Independent && len(sets) == 1 && end-first == 1})
		}
	}
	slices.SortFunc(suspects, func(a, b pgerr.Suspect) int { return cmp.Compare(a.Index, b.Index) })
	return slices.Compact(suspects), n, nil
}
