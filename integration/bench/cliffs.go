package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// cliffLimit is the longest that a build gets for a load that it may be very slow at.
const cliffLimit = 90 * time.Second

// cliffs measures the loads under which a small cost can come to rule all others.
func (b *bench) cliffs(ctx context.Context) error {
	var failures error
	for _, cliff := range []part{
		{"scans", (*bench).staleStatistics}, {"locks", (*bench).partitionLocks},
		{"refused upserts", (*bench).refusedUpserts}, {"many tables", (*bench).oneInEachTable},
	} {
		if err := cliff.run(b, ctx); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", cliff.name, err))
		}
	}
	return failures
}

// reach waits for progress to get to the goal, and fails after cliffLimit.
func reach(ctx context.Context, goal int64, progress func() (int64, error)) error {
	reached, err := awaitWithin(ctx, cliffLimit, goal, progress)
	if err == nil && !reached {
		err = fmt.Errorf("it was not done after %s", cliffLimit)
	}
	return err
}

// climb has the contender load the tables as they are, and calls watch as it goes. It
// returns the seconds from the start of the process, or an error after cliffLimit.
//
// It goes by the sink's offsets, which commit with the rows, since a query on these
// tables would add to the locks and the scans that are being counted.
func climb(ctx context.Context, c contender, watch func() error) (float64, error) {
	began := time.Now()
	l, err := c.start(ctx)
	if err != nil {
		return 0, err
	}
	err = reach(ctx, c.records, func() (int64, error) {
		n, err := l.loaded()
		if err == nil && watch != nil {
			err = watch()
		}
		return n, err
	})
	seconds := time.Since(began).Seconds()
	if err = errors.Join(err, l.stop()); err != nil {
		return 0, fmt.Errorf("%s: %w", c.name, err)
	}
	return seconds, nil
}

// staleStatistics counts the scans of a table that the planner believes to be empty.
func (b *bench) staleStatistics(ctx context.Context) error {
	// A sink starts with small batches, so it first loads another table of the same name.
	// The long wait then makes one batch of the upserts that count.
	const before, counted, config = 40_000, 20_000, "postgres: {writers: 1}\nbatch: {max_wait: 1s}\n"
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	defer out.Flush()
	fmt.Fprintf(out, "\n%s upserts into a table analyzed while empty\tSequential scans\tIndex scans\n", orders.Commas(counted))
	for build := range 1 + min(1, len(b.against)) {
		t := &topics{b: b, ctx: ctx}
		topic := t.fill("json", orders.First(before), orders.Order.AppendJSON)
		c := b.lockstep(sinkName, goal{}, config+route(topic, "mode: upsert")).builds()[build]
		if err := errors.Join(t.err, b.makeTables(ctx, ordersTable)); err != nil {
			return err
		}
		l, err := c.start(ctx)
		if err != nil {
			return err
		}
		if err = reach(ctx, before, l.loaded); err == nil {
			err = b.makeTables(ctx, ordersTable+"; ANALYZE orders")
		}
		if err == nil {
			t.send(orders.First(counted), orders.Order.AppendJSON, func(id int64) (*string, int64) { return &topic, id % orders.Partitions })
			err = cmp.Or(t.err, reach(ctx, before+counted, l.loaded))
		}
		if err = errors.Join(err, l.stop()); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		// A session reports its counts at the latest as it ends, and a table's all at once.
		var sequential, indexed int64
		if err := reach(ctx, counted, func() (inserted int64, err error) {
			err = b.Pool.QueryRow(ctx, "SELECT n_tup_ins, seq_scan, idx_scan FROM pg_stat_user_tables WHERE relid = 'orders'::regclass").
				Scan(&inserted, &sequential, &indexed)
			return inserted, err
		}); err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\t%s\t%s\n", c.name, orders.Commas(sequential), orders.Commas(indexed))
	}
	fmt.Fprintln(out, "Building the index is one of the sequential scans.")
	return nil
}

// partitionLocks counts the locks of upserts that all go to one partition of a table.
func (b *bench) partitionLocks(ctx context.Context) error {
	const (
		// After five runs of a statement PostgreSQL may change to a plan that locks more, so
		// one session gets many small batches.
		config = "postgres: {writers: 1}\nbatch: {max_records: 500}\n"
		tables = ordersTable + ` PARTITION BY RANGE (id); DO $$ BEGIN FOR i IN 0..999 LOOP
			EXECUTE format('CREATE TABLE orders_%s PARTITION OF orders FOR VALUES FROM (%s) TO (%s)', i, i * 1000000, (i + 1) * 1000000);
			END LOOP; END $$`
		held = `SELECT coalesce(max(locks), 0) FROM (SELECT count(*) AS locks FROM pg_locks GROUP BY pid
			HAVING bool_or(relation = 'orders_0'::regclass AND mode = 'RowExclusiveLock')) AS writers`
	)
	t := &topics{b: b, ctx: ctx}
	g, records := rewritten(20_000)
	topic := t.fill("json", records, orders.Order.AppendJSON)
	if err := errors.Join(t.err, b.makeTables(ctx, tables)); err != nil {
		return err
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	defer out.Flush()
	fmt.Fprintln(out, "\nUpserts into one of a table's 1,000 partitions\tLocks of a transaction\tTime")
	for _, c := range b.lockstep(sinkName, g, config+route(topic, "mode: upsert")).builds() {
		if _, err := b.Pool.Exec(ctx, "TRUNCATE orders_0"); err != nil {
			return err
		}
		var seen []float64
		seconds, err := climb(ctx, c, func() error {
			var locks float64
			err := b.Pool.QueryRow(ctx, held).Scan(&locks)
			if locks > 0 {
				seen = append(seen, locks)
			}
			return err
		})
		if err == nil && len(seen) == 0 {
			err = errors.New("no transaction was seen while it wrote")
		}
		if err = errors.Join(err, b.checkRows(ctx, "orders", g.rows)); err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\t%s\t%.1f s\n", c.name, spread("%.0f", seen), seconds)
	}
	return nil
}

// refusedUpserts compares upserts of which only PostgreSQL finds some bad with clean ones.
func (b *bench) refusedUpserts(ctx context.Context) error {
	t, n, picked := &topics{b: b, ctx: ctx}, b.records/5, oneIn(100)
	clean, records := rewritten(b.records / 2)
	return b.run(ctx, t, besideTheFirst("Upserts under a CHECK",
		b.lockstep("None refused", clean.holding("").in(checkedTable), route(t.fill("json", records, orders.Order.AppendJSON), "mode: upsert")),
		b.lockstep("1 in 100 refused", keying(rewriting).goal(n, picked).in(checkedTable),
			route(t.fill("refused", keying(rewriting).orders(n), refused(picked)), "mode: upsert")),
	))
}

// oneInEachTable times one writer that puts one row into each of many tables, each from
// its own topic. The time for a table should not depend on how many there are.
func (b *bench) oneInEachTable(ctx context.Context) error {
	const few, many = 100, 500
	t := &topics{b: b, ctx: ctx}
	t.fillMany("single", many, 1, orders.First(many))
	if err := errors.Join(t.err, b.makeTables(ctx, manyTables(many))); err != nil {
		return err
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	defer out.Flush()
	fmt.Fprintln(out, "\nOne row into each table, one writer\tTables\tInserts\tUpserts\tUpserts ÷ inserts")
	for _, count := range []int{few, many} {
		inserts, upserts := b.intoEach(count, "insert").builds(), b.intoEach(count, "upsert").builds()
		for build, c := range inserts {
			rounds := b.rounds
			if build > 0 {
				rounds = 1 // The other build may take a minute for each.
			}
			var seconds [2][]float64
			for range rounds {
				for i, c := range []contender{c, upserts[build]} {
					if _, err := b.Pool.Exec(ctx, c.tables); err != nil {
						return err
					}
					took, err := climb(ctx, c, nil)
					if err = errors.Join(err, b.checkRows(ctx, "orders", c.rows)); err != nil {
						return err
					}
					seconds[i] = append(seconds[i], took)
				}
			}
			fmt.Fprintf(out, "%s\t%d\t%s\t%s\t%s\n", c.name, count,
				spread("%.1f s", seconds[0]), spread("%.1f s", seconds[1]), spread("%.2f", ratios(seconds[1], seconds[0])))
		}
	}
	return nil
}

// intoEach is the sink for the first count of those tables. Its goal empties them, which is
// far quicker than making them anew.
func (b *bench) intoEach(count int, mode string) contender {
	var routes, empty []string
	for i := range count {
		routes = append(routes, fmt.Sprintf("{topic: single-%d, table: %s, mode: %s}", i, manyTable(i), mode))
		empty = append(empty, "DELETE FROM "+manyTable(i))
	}
	g := goal{records: int64(count), tables: strings.Join(empty, ";"), rows: int64(count)}
	return b.lockstep(sinkName, g, "postgres: {writers: 1}\nroutes: ["+strings.Join(routes, ", ")+"]")
}
