package write

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Elements are the rows of one child for a set of its parent's rows.
type Elements struct {
	*shape.Child
	// Rows have no link cells yet. Spans are by the parent's row, and those beyond its end are not given.
	Rows  *shape.Rows
	Spans []shape.Span
	// Finish takes some of Rows with their link cells, and their places in Rows. It returns the rows
	// for Target, which inserts, and for each the one that it came from, or nil if nothing is left out.
	Finish func(ctx context.Context, linked *shape.Rows, origins []int) (*shape.Rows, []int, error)
	Target *shape.Target
	Writer *ChildWriter
	// Nested are by the Child's Children.
	Nested []Elements
}

// given reports whether a parent's row has the array.
func (e *Elements) given(origin int) bool { return origin < len(e.Spans) && e.Spans[origin].Given }

// ChildWriter writes the rows of one child. It is safe for concurrent use.
type ChildWriter struct {
	insert insert
	merge  merge
}

// NewChildWriter does no I/O.
func NewChildWriter(name spec.Name, zone *time.Location) *ChildWriter {
	base := tableWriter{name, zone}
	return &ChildWriter{insert{base}, merge{tableWriter: base}}
}

// Parents are rows of a table with the elements of its children.
type Parents struct {
	Writer Writer
	Target *shape.Target
	Rows   *shape.Rows
	// Origins holds for each row its place in the children's Spans. If it is nil, that is its own.
	Origins  []int
	Children []Elements
}

func (p *Parents) origin(row int) int {
	if p.Origins == nil {
		return row
	}
	return p.Origins[row]
}

// pick returns some of the rows, which are listed in rising order.
func (p *Parents) pick(rows []int) *Parents {
	if len(rows) == p.Rows.Len() {
		return p
	}
	part := *p
	part.Rows, part.Origins = p.Rows.Pick(rows), make([]int, len(rows))
	for i, row := range rows {
		part.Origins[i] = p.origin(row)
	}
	return &part
}

// without returns all rows but some, which are listed in rising order.
func (p *Parents) without(rows []int) *Parents {
	return p.pick(where(p.Rows, func(row int) bool {
		if len(rows) == 0 || rows[0] != row {
			return true
		}
		rows = rows[1:]
		return false
	}))
}

// where lists the rows that pass a test.
func where(rows *shape.Rows, test func(row int) bool) []int {
	list := make([]int, 0, rows.Len())
	for row := range rows.Len() {
		if test(row) {
			list = append(list, row)
		}
	}
	return list
}

// Family is one write to a table that has children.
//
// The parent's rows go in rounds in which no key comes twice. In each, the deleted rows lose
// their children, the mode's writer applies the rows, and those that took effect (parents.go)
// have their children replaced (children.go). A child with children does the same in its turn.
type Family struct {
	*shape.Family
	Tx   pgx.Tx
	Zone *time.Location
	// Result counts the rows of all tables so far.
	Result Result

	// appends says that each parent row that takes effect is new, and so has no children yet.
	appends bool
}

// Write is [Writer.Write] for the parents and their children.
func (f *Family) Write(ctx context.Context, p *Parents) error {
	f.appends = !p.Target.Mode.Traits().Updates
	return f.write(ctx, p, f.Order)
}

func (f *Family) write(ctx context.Context, p *Parents, order shape.Order) error {
	if p.Rows.Len() == 0 {
		return nil
	}
	if len(p.Children) == 0 {
		_, err := f.apply(ctx, p)
		return err
	}
	keys, err := f.rankKeys(ctx, p.Target, p.Rows)
	if err != nil {
		return err
	}
	rounds := roundsOf(p.Rows, keys, order)
	if len(rounds) > 1 && f.folds(p) {
		return f.writeFolded(ctx, p, keys, rounds)
	}
	for _, rows := range rounds {
		written, err := f.writeRound(ctx, p.pick(rows))
		for i := 0; err == nil && i < len(p.Children); i++ {
			err = f.writeChild(ctx, &p.Children[i], written)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeRound applies the deletes, and then the writes. It returns as [Family.writeParents] does.
func (f *Family) writeRound(ctx context.Context, p *Parents) (*Parents, error) {
	if p.Rows.HasDeletes() {
		rows := where(p.Rows, p.Rows.IsDelete)
		deletes := p.pick(rows)
		if err := f.orphan(ctx, p.Target, deletes.Rows); err != nil {
			return nil, err
		}
		_, err := f.apply(ctx, deletes)
		if p = p.without(rows); err != nil || p.Rows.Len() == 0 {
			return p, err
		}
	}
	return f.writeParents(ctx, p)
}

// apply has the rows' own writer write them, and returns how many had an effect.
func (f *Family) apply(ctx context.Context, p *Parents) (int, error) {
	result, err := p.Writer.Write(ctx, f.Tx, p.Target, p.Rows)
	f.count(result)
	return int(result.Written), err
}

func (f *Family) count(r Result) {
	f.Result.Written, f.Result.Ignored = f.Result.Written+r.Written, f.Result.Ignored+r.Ignored
}

// roundsOf returns the rows of each round, given the ranks of their keys.
func roundsOf(rows *shape.Rows, keys []int, order shape.Order) (rounds [][]int) {
	next := make([]int, len(keys)) // by key, the first round that does not have it
	for row, key := range keys {
		number := next[key]
		switch {
		case order == shape.OneByOne:
			number = row
		// A round's deletes go first, and must not overtake a write.
		case order == shape.InOrder && row > 0 && rows.IsDelete(row) && !rows.IsDelete(row-1):
			number = len(rounds)
		case order == shape.InOrder:
			number = max(number, len(rounds)-1)
		}
		if number == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[number], next[key] = append(rounds[number], row), number+1
	}
	return rounds
}

// rankKeys is [staging.rank] for rows that may lack their key. Each of those has a number of its own.
func (f *Family) rankKeys(ctx context.Context, target *shape.Target, rows *shape.Rows) ([]int, error) {
	keys := where(rows, func(int) bool { return true })
	keyed := where(rows, func(row int) bool { return hasKey(target, rows, row) })
	if len(keyed) < 2 {
		return keys, nil
	}
	unversioned := *target
	unversioned.VersionCell = -1
	ranks, _, err := newStaging(&unversioned, rows.Pick(keyed), f.Zone).rank(ctx, f.Tx.Conn().PgConn())
	if err != nil {
		return nil, fmt.Errorf("write to table %s: %w", target.Table.Name, err)
	}
	for i, row := range keyed {
		keys[row] = keyed[ranks[i]]
	}
	return keys, nil
}

func hasKey(target *shape.Target, rows *shape.Rows, row int) bool {
	return len(target.KeyCells) > 0 && !slices.ContainsFunc(target.KeyCells, func(cell int) bool { return !rows.HasValue(row, cell) })
}

// cellOf returns the place of a column among those of some rows, or -1.
func cellOf(rows *shape.Rows, c *shape.Column) int {
	return slices.IndexFunc(rows.Columns(), func(own *shape.Column) bool { return own.Name == c.Name })
}

// badRecord is an error that the record which gives it alone is to blame for.
func badRecord(table *shape.Table, reason string) error {
	return pgerr.Blame(pgerr.OfRecord, fmt.Errorf("table %s: %s", table.Name, reason))
}
