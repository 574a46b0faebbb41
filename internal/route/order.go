package route

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/table"
)

// piece is rows of one route that are written together.
//
// A call is written in segments, and the pieces of a segment in the order of
// their routes. A row joins its route's latest piece, and so overtakes the rows of
// other routes, unless that could show. Mostly there is one segment.
type piece struct {
	mapper  *mapper
	segment int
	// sweep says that the rows are for the plan's deletion.sweep.
	sweep bool
	// truncate says that the piece has no rows, and empties the table.
	truncate bool
	form     *form // nil for the plan's own columns and writer
	rows     table.Rows
}

// pieceFor returns the piece for the row that the mapper has read.
func (c *call) pieceFor(l *lane, m *mapper, op operation) *piece {
	sweep := op == opDelete && m.plan.deletion.sweep != nil
	form := m.form
	if sweep {
		form = nil
	}
	segment := 0
	if m.last != nil {
		if segment = m.last.segment; m.last.sweep != sweep || m.last.form != form {
			segment++
		}
	}
	if m.plan.writer != nil {
		segment = max(segment, c.floor)
	}
	key := uint64(anyKey)
	traced := m.plan.traceable && m.plan.route.sharesTable
	if traced {
		key = m.fingerprint()
	}
	for place, other := range l.mappers {
		if other == m || other == nil || other.last == nil || !m.plan.follows(other.plan, op) {
			continue
		}
		after, bound := other.last.segment, true
		if key != anyKey && m.plan.traced(other.plan) {
			after, bound = other.trace.latest(key)
		}
		if place > m.plan.route.place {
			after++
		}
		if bound {
			segment = max(segment, after)
		}
	}
	if traced {
		if m.trace == nil {
			m.trace = trace{}
		}
		m.trace[key] = segment
	}
	if m.last == nil || m.last.segment != segment {
		c.addPiece(m, segment, form).sweep = sweep
	}
	return m.last
}

func (c *call) addPiece(m *mapper, segment int, f *form) *piece {
	p, columns := reuse(&c.sparePieces), m.plan.columns
	if f != nil {
		columns = f.columns
	}
	*p = piece{mapper: m, segment: segment, form: f, rows: p.rows}
	p.rows.Reset(columns)
	c.cost += pieceCost
	m.last, c.pieces, c.top = p, append(c.pieces, p), max(c.top, segment)
	return p
}

// addTruncate gives a truncate a segment of its own, which no row overtakes.
func (c *call) addTruncate(m *mapper) {
	c.addPiece(m, c.top+1, nil).truncate = true
	c.floor = c.top + 1
}

// follows reports whether op must come after the rows that q already has.
func (p *plan) follows(q *plan, op operation) bool {
	if p.writer == nil || q.writer == nil { // under mode sql, order is the author's care
		return false
	}
	if p.shape.Meets(q.shape) {
		return true
	}
	if p.ties.table == q.ties.table {
		return p.route.mode != spec.Insert || q.route.mode != spec.Insert || p.ties.counts
	}
	// A parent may come early and a child may go early: that at most satisfies a
	// constraint. The reverse would fail, or meet a cascade.
	isParent, isChild := slices.Contains(q.ties.parents, p.ties.table), slices.Contains(p.ties.parents, q.ties.table)
	return isParent && (op == opDelete || p.ties.rewrites) || isChild && (op == opWrite || q.ties.rewrites)
}

// write writes the pieces.
func (c *call) write(ctx context.Context, tx pgx.Tx) error {
	for _, l := range c.lanes {
		// Statements run once, and see all that the routes before them wrote.
		reached := 0
		for _, m := range l.mappers {
			if m != nil && m.last != nil {
				if reached = max(reached, m.last.segment); m.plan.route.batch != nil {
					m.last.segment = reached
				}
			}
		}
	}
	slices.SortStableFunc(c.pieces, func(a, b *piece) int {
		return cmp.Or(cmp.Compare(a.segment, b.segment), cmp.Compare(a.mapper.plan.route.place, b.mapper.plan.route.place))
	})
	for _, p := range c.pieces {
		result, err := p.write(ctx, tx)
		if err != nil {
			c.spoiled = tx.Conn().IsClosed()
			return err
		}
		c.done.rows += result.Written
		c.done.passedOver += result.Ignored
	}
	c.done.passedOver += c.passedOver
	for _, m := range c.mappers {
		c.done.unknownFields += m.unknown
	}
	c.dropPieces()
	return nil
}

func (p *piece) write(ctx context.Context, tx pgx.Tx) (table.Result, error) {
	switch plan := p.mapper.plan; {
	case p.truncate:
		return plan.writer.Truncate(ctx, tx)
	case p.sweep:
		return plan.deletion.sweep.Write(ctx, tx, &p.rows, plan.route.zone)
	case plan.writer == nil:
		return plan.route.batch.Write(ctx, tx, &p.rows, plan.route.zone)
	default:
		return p.writer().Write(ctx, tx, &p.rows)
	}
}
