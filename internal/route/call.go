package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/store"
	"github.com/lockstep-sink/lockstep/sink"
)

// A split, or a field that fills several columns, makes rows that are far larger than
// their records. So rows have bounds of their own, in bytes.
const (
	// maxPending is the size at which a call writes the rows that it has.
	maxPending = 16 << 20
	// One record's rows may take maxExpansion, or expansionFactor times its own size.
	maxExpansion, expansionFactor = 64 << 20, 8
	// maxPooled is the most memory that is kept for later rows.
	maxPooled = 32 << 20
	// pieceCost is about what a piece takes without its rows.
	pieceCost = 512
)

var errExpansion = fmt.Errorf("its rows would take more than %d MiB, and more than %d times its own size: "+
	"send it as several records, or store a large field once and not in each row", maxExpansion>>20, expansionFactor)

var calls = sync.Pool{New: func() any { return newCall() }}

// call is the memory of one call of Handle.
type call struct {
	lanes  map[string]*lane // by topic
	inputs []*input         // one for each reading

	// What has been read and not yet written:
	pieces     []*piece
	passedOver int64
	// cost is the pieces' memory, and maxCost what the record at hand may take it to.
	cost, maxCost int
	// top is the last segment so far, and floor the first after the last truncate.
	top, floor int

	done tally
	// growing holds the tables that may grow, and whether this call locks them to do so.
	growing map[spec.Name]bool
	missing []spec.Name

	mappers, spareMappers []*mapper
	sparePieces           []*piece
	// spoiled says that a broken COPY may still read the pieces.
	spoiled bool
}

// tally is what a call has written.
type tally struct {
	rows, passedOver, unknownFields int64
	grown                           []*growth
}

func newCall() *call { return &call{lanes: map[string]*lane{}, growing: map[spec.Name]bool{}} }

// run writes records[from:], which must not make a table grow.
func (c *call) run(ctx context.Context, tx pgx.Tx, records []sink.Record, from int) error {
	for from < len(records) {
		at, _, err := c.read(ctx, tx, records, from)
		if err != nil {
			return err
		}
		if err := c.write(ctx, tx); err != nil {
			return err
		}
		from = at
	}
	return nil
}

// read makes pieces of records[from:], in place of any that the call has, and
// returns a rejection for each bad record. It stops at one that asks for growth, or
// before one when the pieces are due to be written, and returns that one's index.
func (c *call) read(ctx context.Context, tx pgx.Tx, records []sink.Record, from int) (at int, _ *growth, _ error) {
	c.dropPieces()
	var rejections []error
	var l *lane
	for at = from; at < len(records); at++ {
		if c.cost >= maxPending {
			if len(rejections) == 0 {
				return at, nil, nil
			}
			c.dropPieces() // they will not be written, and the rest is read only for its bad records
		}
		record := &records[at]
		if l == nil || l.topic != record.Topic {
			l = c.lanes[record.Topic]
		}
		err := c.take(ctx, tx, l, record)
		if err == nil {
			continue
		}
		if g, ok := errors.AsType[*growth](err); ok {
			return at, g, errors.Join(rejections...)
		}
		if wait, ok := errors.AsType[waitError](err); ok {
			return at, nil, wait.error
		}
		if errors.Is(err, errTruncate) {
			return at, nil, errors.Join(append(rejections, sink.StopAt(at, err))...)
		}
		rejections = append(rejections, sink.Reject(at, err))
	}
	return at, nil, errors.Join(rejections...)
}

// mapperFor locks the route's table when the call first has a row for it.
func (c *call) mapperFor(ctx context.Context, tx pgx.Tx, l *lane, r *route) (*mapper, error) {
	if m := l.mappers[r.place]; m != nil {
		return m, nil
	}
	var p *plan
	var err error
	if r.CreateTable && slices.Contains(c.missing, r.name) {
		p = planCreation(r)
	} else if p, err = c.lock(ctx, tx, r); err != nil {
		return nil, waitError{err}
	}
	m := reuse(&c.spareMappers)
	m.reset(p)
	c.mappers, l.mappers[r.place] = append(c.mappers, m), m
	return m, nil
}

// lock is [route.lock], but once in a transaction whose batch is being split.
func (c *call) lock(ctx context.Context, tx pgx.Tx, r *route) (*plan, error) {
	// A call that may grow a table must be able to let go of its locks.
	if len(c.growing) > 0 || !store.Retains(ctx) {
		return r.lock(ctx, tx)
	}
	question := fmt.Sprint("route ", r.place, " of ", r.Topic)
	if version, ok := store.Recall(ctx, question); ok {
		if known := r.plan.Load(); known != nil && string(known.version) == version {
			return known, nil
		}
	}
	p, err := r.lock(ctx, tx)
	if err != nil {
		return nil, err
	}
	if err := p.prepare(ctx, tx); err != nil {
		return nil, err
	}
	return p, store.Retain(ctx, string(p.version), question)
}

func reuse[T any](spare *[]*T) *T {
	last := len(*spare) - 1
	if last < 0 {
		return new(T)
	}
	item := (*spare)[last]
	*spare = (*spare)[:last]
	return item
}

func (c *call) dropPieces() {
	pooled := 0
	c.sparePieces = slices.DeleteFunc(append(c.sparePieces, c.pieces...), func(p *piece) bool {
		pooled += pieceCost + p.rows.Size()
		return pooled > maxPooled
	})
	clear(c.pieces)
	c.pieces, c.passedOver, c.cost, c.top, c.floor = c.pieces[:0], 0, 0, 0, 0
	for _, m := range c.mappers {
		m.last, m.trace, m.unknown = nil, nil, 0
	}
}

func (c *call) dropMappers() {
	c.dropPieces()
	c.spareMappers, c.mappers = append(c.spareMappers, c.mappers...), c.mappers[:0]
	for _, l := range c.lanes {
		clear(l.mappers)
	}
}

func (c *call) release() {
	if c.spoiled {
		return
	}
	c.dropMappers()
	clear(c.lanes)
	clear(c.growing)
	c.done, c.missing = tally{}, nil
	calls.Put(c)
}
