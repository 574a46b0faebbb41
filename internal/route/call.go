package route

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5"
)

// maxPooled is the most memory that a call hands on to the next.
const maxPooled = 64 << 20

var calls = sync.Pool{New: func() any { return new(call) }}

// call is the memory of one call of Handle.
type call struct {
	input      input
	mappers    []*mapper // one for each route met so far
	spare      []*mapper
	passedOver int64
}

// mapperFor locks the route's table when the call first meets it.
func (c *call) mapperFor(ctx context.Context, tx pgx.Tx, r *route) (*mapper, error) {
	for _, m := range c.mappers {
		if m.plan.route == r {
			return m, nil
		}
	}
	p, err := r.lock(ctx, tx)
	if err != nil {
		return nil, err
	}
	var m *mapper
	if last := len(c.spare) - 1; last >= 0 {
		m, c.spare = c.spare[last], c.spare[:last]
	} else {
		m = new(mapper)
	}
	m.reset(p)
	c.mappers = append(c.mappers, m)
	return m, nil
}

func (c *call) release() {
	c.spare = append(c.spare, c.mappers...)
	c.mappers, c.passedOver = c.mappers[:0], 0
	size := 0
	for _, m := range c.spare {
		size += m.rows.Size()
	}
	if size <= maxPooled {
		calls.Put(c)
	}
}
