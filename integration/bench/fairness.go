package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

const (
	neighbourRecords, neighbourPartitions = 200_000, 64
	// A probe is one record on the healthy topic. The first comes as the sink starts to
	// write, and none waits for longer than probeLimit.
	probes, probeEvery, probeLimit = 40, 250 * time.Millisecond, 15 * time.Second
)

// A neighbour is what is wrong with the table of a topic that has a backlog.
type neighbour struct{ name, tables, lock string }

var neighbours = []neighbour{
	{name: "a trigger that takes 1 ms", tables: `
		CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.001); RETURN new; END';
		CREATE TRIGGER slow BEFORE INSERT ON other FOR EACH ROW EXECUTE FUNCTION slow()`},
	{name: "a lock", lock: "LOCK TABLE other IN SHARE MODE"},
	{name: "a check that refuses all", tables: "ALTER TABLE other ADD CHECK (false)"},
}

// fairness measures how long a healthy topic's records wait beside a topic in trouble.
func (b *bench) fairness(ctx context.Context) error {
	t := &topics{b: b, ctx: ctx}
	backlog := t.fillPartitions("backlog", neighbourPartitions, orders.First(neighbourRecords), orders.Order.AppendJSON)
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(out, "\nA healthy topic's wait\tBeside a table with\tMedian\tLongest\tPeak memory")
	for _, n := range neighbours {
		for build := range 1 + min(1, len(b.against)) {
			healthy := t.fillPartitions("healthy", 1, orders.First(0), orders.Order.AppendJSON)
			c := b.lockstep(sinkName, goal{}, fmt.Sprintf("routes: [{topic: %s, table: orders}, {topic: %s, table: other}]", healthy, backlog)).builds()[build]
			waits, peak, err := b.probe(ctx, t, healthy, n, c)
			if err != nil {
				return fmt.Errorf("%s beside %s: %w", c.name, n.name, err)
			}
			longest := fmt.Sprintf("%.2f s", slices.Max(waits))
			if slices.Max(waits) >= probeLimit.Seconds() {
				longest = fmt.Sprint("over ", probeLimit)
			}
			fmt.Fprintf(out, "%s\t%s\t%.2f s\t%s\t%.0f MB\n", c.name, n.name, median(waits), longest, peak)
		}
	}
	return out.Flush()
}

// probe returns each probe's seconds from produce until a query sees its row, and the
// contender's peak memory.
func (b *bench) probe(ctx context.Context, t *topics, healthy string, n neighbour, c contender) (waits []float64, peak float64, err error) {
	if err := errors.Join(t.err, b.makeTables(ctx, ordersTable+"; CREATE TABLE other (LIKE orders);"+n.tables)); err != nil {
		return nil, 0, err
	}
	locker, err := b.Pool.Begin(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer locker.Rollback(ctx)
	if _, err := locker.Exec(ctx, n.lock); err != nil {
		return nil, 0, err
	}
	l, err := c.start(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, locker.Rollback(ctx), l.stop()) }()
	if err := orders.Await(ctx, 1, func() (writing int64, err error) {
		err = b.Pool.QueryRow(ctx, "SELECT count(*) FROM pg_locks WHERE relation = 'other'::regclass AND mode = 'RowExclusiveLock'").Scan(&writing)
		return writing, err
	}); err != nil {
		return nil, 0, err
	}
	for id := int64(1); id <= probes && !slices.Contains(waits, probeLimit.Seconds()); id++ {
		t.send(slices.Values([]orders.Order{orders.New(id)}), orders.Order.AppendJSON, func(int64) (*string, int64) { return &healthy, 0 })
		sent := time.Now()
		for seen := false; !seen && time.Since(sent) < probeLimit; time.Sleep(5 * time.Millisecond) {
			if err := errors.Join(t.err, b.Pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM orders WHERE id = $1)", id).Scan(&seen)); err != nil {
				return nil, 0, err
			}
		}
		waits = append(waits, min(time.Since(sent), probeLimit).Seconds())
		time.Sleep(time.Until(sent.Add(probeEvery)))
	}
	return waits, peakMB(l.pid), nil
}
