package route

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/table"
	"github.com/lockstep-sink/lockstep/sink"
)

// errStartOver says that the call must alter a table that it holds only for writing.
var errStartOver = errors.New("start over")

// runGrowing is [call.run] for routes that may create or alter their tables.
//
// Two writers that hold a table for writing and both wait to alter it would
// deadlock. So a call that finds it must alter one first undoes all that it did,
// which lets go of its locks, and starts over with the stronger lock.
func (c *call) runGrowing(ctx context.Context, tx pgx.Tx, records []sink.Record) error {
	for {
		c.done = tally{}
		savepoint, err := tx.Begin(ctx)
		if err != nil {
			return fmt.Errorf("make a savepoint: %w", err)
		}
		if err := c.runReserved(ctx, tx, records); !errors.Is(err, errStartOver) {
			return err
		}
		if err := savepoint.Rollback(ctx); err != nil {
			return fmt.Errorf("let go of the tables: %w", err)
		}
	}
}

// runReserved writes a record that makes a table grow on its own, after those
// before it. So it has been taken before any later one is held to its columns,
// and the types are the same however the records are cut into batches.
func (c *call) runReserved(ctx context.Context, tx pgx.Tx, records []sink.Record) error {
	if err := c.reserve(ctx, tx); err != nil {
		return err
	}
	for from := 0; from < len(records); {
		at, g, err := c.read(ctx, tx, records, from)
		switch {
		case err != nil:
			return err
		case g == nil:
			if err := c.write(ctx, tx); err != nil {
				return err
			}
			from = at
			continue
		case !c.growing[g.plan.route.name]:
			return c.grow(ctx, tx, g)
		}
		if err := c.run(ctx, tx, records[:at], from); err != nil {
			return err
		}
		for g != nil {
			if err := c.grow(ctx, tx, g); err != nil {
				return err
			}
			if _, g, err = c.read(ctx, tx, records[:at+1], at); err != nil {
				return err
			}
		}
		if err := c.write(ctx, tx); err != nil {
			return err
		}
		from = at + 1
	}
	return nil
}

// reserve locks the tables that may grow, and forgets what the call knew of all.
func (c *call) reserve(ctx context.Context, tx pgx.Tx) (err error) {
	c.dropMappers()
	c.missing, err = table.Reserve(ctx, tx, c.growing)
	return err
}

func (c *call) grow(ctx context.Context, tx pgx.Tx, g *growth) (err error) {
	r := g.plan.route
	if !c.growing[r.name] {
		for name := range c.growing { // all, so that none of them appears meanwhile
			c.growing[name] = true
		}
		return errStartOver
	}
	if g.plan.shape == nil {
		err = table.Create(ctx, tx, r.name, g.columns, g.key)
	} else {
		err = table.AddColumns(ctx, tx, g.plan.shape, g.columns)
	}
	if err != nil {
		return err
	}
	c.done.grown = append(c.done.grown, g)
	return c.reserve(ctx, tx)
}

func (g *growth) report() {
	var columns []string
	for _, c := range g.columns {
		columns = append(columns, c.Name+" "+c.Type)
	}
	if g.plan.shape == nil {
		g.plan.route.log.Info("created the table", "columns", columns)
	} else {
		g.plan.route.log.Info("added columns to the table", "columns", columns)
	}
}
