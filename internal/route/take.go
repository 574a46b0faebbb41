package route

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/sink"
)

// take offers a record to the routes of its topic: writes in their order, and
// then deletes in reverse. After an error the call's pieces must not be written.
func (c *call) take(ctx context.Context, tx pgx.Tx, l *lane, record *sink.Record) error {
	for _, in := range l.inputs {
		in.load(ctx, record)
	}
	c.maxCost = c.cost + max(maxExpansion, expansionFactor*(len(record.Key)+len(record.Value)))
	taken := false
	deleting := make([]*route, 0, 8)
	for _, r := range l.routes {
		in := l.inputs[r.place]
		op, err := r.operationFor(in)
		switch {
		case err != nil:
			return l.blame(r, err)
		case op == opWrite:
			wrote, err := c.takeWrite(ctx, tx, l, r, in)
			if err != nil {
				return l.blame(r, err)
			}
			taken = taken || wrote
		case op == opTruncate && r.OnTruncate == "ignore":
		case op == opTruncate && (r.OnTruncate != "apply" || r.batch != nil):
			return l.blame(r, errTruncate)
		case op == opTruncate, op == opDelete && r.Deletes():
			deleting = append(deleting, r)
		}
	}
	var doubt error
	for _, r := range slices.Backward(deleting) {
		deleted, err := c.takeDelete(ctx, tx, l, r)
		// Where the value picks the route, a tombstone may well be another route's,
		// with a key of another form.
		if _, wait := errors.AsType[waitError](err); err != nil && (wait || len(r.onValue) == 0) {
			return l.blame(r, err)
		}
		taken, doubt = taken || deleted, cmp.Or(l.blame(r, err), doubt)
	}
	if taken {
		return nil
	}
	c.passedOver++
	return doubt
}

// blame says which of several routes refuses a record.
func (l *lane) blame(r *route, err error) error {
	switch {
	case err == nil || !r.shared:
		return err
	case r.batch != nil:
		return fmt.Errorf("route %d of the topic: %w", r.place+1, err)
	}
	return fmt.Errorf("table %s: %w", r.name, err)
}

// operationFor returns what the record asks of the route. A tombstone has no
// value, so it is held only to the conditions on the record's other parts.
func (r *route) operationFor(in *input) (operation, error) {
	if ok, err := holdAll(r.onRecord, in); !ok {
		return opNone, err
	}
	if err := in.open(); err != nil {
		return opNone, err
	}
	op := in.op
	if in.isDebezium() {
		var err error
		if op, err = r.operationOfEvent(in); err != nil {
			return opNone, err
		}
	}
	if op == opWrite {
		if ok, err := holdAll(r.onValue, in); !ok {
			return opNone, err
		}
	}
	return op, nil
}

func (c *call) takeWrite(ctx context.Context, tx pgx.Tx, l *lane, r *route, in *input) (wrote bool, err error) {
	if r.split == nil {
		return true, c.takeRow(ctx, tx, l, r, in)
	}
	rows, err := r.eachItem(in, func() error { return c.takeRow(ctx, tx, l, r, in) })
	return rows > 0, err
}

// eachItem splits a record, and calls take with in at each item that the route
// matches. It returns how many those are.
func (r *route) eachItem(in *input, take func() error) (taken int64, err error) {
	array, err := in.read(r.split, false)
	switch {
	case err != nil:
		return 0, err
	case array.Kind != decode.Array && r.reading.lines:
		in.index = 0
		return r.offerItem(in, take)
	case array.Kind != decode.Array && array.Kind > decode.Null:
		return 0, fmt.Errorf("split: %s is %s, not an array", r.Split.Text, array.Kind)
	}
	items := array.Members()
	for index, item := 0, items.Next(); item != nil; index, item = index+1, items.Next() {
		in.row, in.index = &item.Value, index
		n, err := r.offerItem(in, take)
		if err != nil {
			return 0, err
		}
		taken += n
	}
	return taken, nil
}

func (r *route) offerItem(in *input, take func() error) (taken int64, err error) {
	ok, err := holdAll(r.onItem, in)
	if ok {
		taken, err = 1, take()
	}
	if err != nil {
		return 0, fmt.Errorf("item %d: %w", in.index, err)
	}
	return taken, nil
}

func (c *call) takeRow(ctx context.Context, tx pgx.Tx, l *lane, r *route, in *input) error {
	m, err := c.mapperFor(ctx, tx, l, r)
	if err != nil {
		return err
	}
	if m.plan.shape == nil {
		return m.plan.growthFor(in)
	}
	if err := m.fill(in); err != nil {
		return err
	}
	to := c.pieceFor(l, m, opWrite)
	before := to.rows.Cost()
	err = m.add(in, to)
	if c.cost += to.rows.Cost() - before; c.cost > c.maxCost {
		return errExpansion
	}
	return err
}

func (c *call) takeDelete(ctx context.Context, tx pgx.Tx, l *lane, r *route) (deleted bool, err error) {
	in := l.inputs[r.place]
	m, err := c.mapperFor(ctx, tx, l, r)
	switch {
	case err != nil:
		return false, err
	case in.op == opTruncate && m.plan.shape != nil:
		c.addTruncate(m)
		return true, nil
	case m.plan.shape == nil && in.record.Key == nil && !in.isDebezium():
		return false, errors.New("a tombstone needs a key, and the record has none")
	case len(m.plan.deletion.key) == 0:
		return false, nil
	}
	if err = m.fillDelete(in); err == nil {
		err = m.addDelete(c.pieceFor(l, m, opDelete))
	}
	if errors.Is(err, errEchoed) {
		return false, nil
	}
	return err == nil, err
}
