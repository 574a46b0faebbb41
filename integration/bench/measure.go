package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// A contender is one way to get some records into tables.
type contender struct {
	name string
	goal
	// start is nil for one that cannot take part.
	start func(ctx context.Context) (load, error)
	// twin is the same load by the binary of -against, or nil.
	twin *contender
	// warms says that its process lasts through the run, and gets faster as it is used.
	warms bool
}

// A goal is what a whole load comes to.
type goal struct {
	records int64
	// tables makes them, in an empty schema. The relation orders then has all their
	// rows, of which there must be so many.
	tables string
	rows   int64
	// values names what the rows hold. Contenders with the same name must store the
	// same, unless it is empty.
	values string
	// markers are what the meter looks for. A load that has none, since it adds no rows
	// or they have no key, goes by the contender's own count and is compared with no other.
	markers markers
	// spread is the number of tables that the ids are dealt to, or 0 for the one.
	spread int
	// lines is how many rows each order has in the table lines. The figures are then for rows of both tables.
	lines int64
}

// A load is a contender at work.
type load struct {
	// loaded returns how many records the contender says that it has committed.
	loaded func() (int64, error)
	// failure returns nil for as long as the load can go on.
	failure func() error
	// pid is the contender's process, or 0 if it has none of its own.
	pid  int
	stop func() error
}

// A result is one load by one contender. A figure that does not apply is 0.
type result struct {
	rate     float64 // records a second
	micros   float64 // of CPU, a record
	peakMB   float64
	firstRow float64 // seconds after the start
}

// compete returns the results by contender's name, then by round.
func (b *bench) compete(ctx context.Context, contenders []contender) (map[string][]result, error) {
	contenders = slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool { return c.start == nil })
	syscall.Sync() // or the new topics would go to disk during the first load
	for _, c := range contenders {
		if err := b.warmUp(ctx, c); err != nil {
			return nil, fmt.Errorf("warm up %s: %w", c.name, err)
		}
	}
	results, checksums := map[string][]result{}, map[string]int64{}
	for round := 1; round <= b.rounds; round++ {
		for _, c := range contenders {
			r, err := b.measure(ctx, c)
			if err == nil && round == 1 && c.values != "" {
				err = b.compareValues(ctx, c.values, checksums)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			results[c.name] = append(results[c.name], r)
			fmt.Fprintf(os.Stderr, "Round %d of %d: %s, %s records a second, %.1f µs each\n",
				round, b.rounds, c.name, orders.Commas(int64(r.rate)), r.micros)
		}
	}
	return results, nil
}

// compareValues holds the rows to those of the first load that had the same name for its values.
func (b *bench) compareValues(ctx context.Context, values string, checksums map[string]int64) error {
	var checksum int64
	if err := b.Pool.QueryRow(ctx, "SELECT coalesce(sum(hash_record(t)), 0) FROM orders t").Scan(&checksum); err != nil {
		return err
	}
	if first, ok := checksums[values]; ok && checksum != first {
		return errors.New("it stored other values than the load before it")
	}
	checksums[values] = checksum
	return nil
}

// warmUpTime is the longest that a JVM gets to compile the code of a load.
const warmUpTime = 20 * time.Second

// warmUp gives a contender that warms a load that does not count.
func (b *bench) warmUp(ctx context.Context, c contender) error {
	if !c.warms {
		return nil
	}
	if err := b.makeTables(ctx, c.tables); err != nil {
		return err
	}
	l, err := c.start(ctx)
	if err != nil {
		return err
	}
	_, err = awaitWithin(ctx, warmUpTime, c.records, l.loaded)
	return errors.Join(err, l.stop())
}

// awaitWithin is [orders.Await] that gives up after the limit, and says whether it got there.
func awaitWithin(ctx context.Context, limit time.Duration, goal int64, progress func() (int64, error)) (reached bool, err error) {
	began := time.Now()
	err = orders.Await(ctx, goal, func() (int64, error) {
		n, err := progress()
		if reached = n >= goal; time.Since(began) > limit {
			return goal, err
		}
		return n, err
	})
	return reached, err
}

func (b *bench) makeTables(ctx context.Context, tables string) error {
	for _, statement := range []string{"DROP SCHEMA public CASCADE; CREATE SCHEMA public", tables, "CHECKPOINT"} {
		if _, err := b.Pool.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// measure has the contender load new tables.
func (b *bench) measure(ctx context.Context, c contender) (r result, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := b.makeTables(ctx, c.tables); err != nil {
		return r, err
	}
	m, err := b.openMeter(ctx, c.goal)
	if err != nil {
		return r, err
	}
	defer m.conn.Close(ctx)
	began := time.Now()
	l, err := c.start(ctx)
	if err != nil {
		return r, err
	}
	total, progress := m.total, func() (int64, error) { return m.read(ctx) }
	if c.markers == nil {
		total, progress = c.records, l.loaded
	}
	var samples []sample
	err = orders.Await(ctx, total, func() (int64, error) {
		n, err := progress()
		samples = append(samples, sample{time.Now(), n, cpuTime(l.pid)})
		if n > 0 && r.firstRow == 0 && l.pid != 0 && !c.warms {
			r.firstRow = time.Since(began).Seconds()
		}
		return n, cmp.Or(err, l.failure())
	})
	if err == nil { // A few records come after the last markers.
		err = orders.Await(ctx, c.records, l.loaded)
	}
	r.peakMB = peakMB(l.pid)
	if err = errors.Join(err, l.stop()); err != nil {
		return r, err
	}
	if r.rate, r.micros, err = rate(samples, total); err != nil {
		return r, err
	}
	r.rate, r.micros = r.rate*float64(1+c.lines), r.micros/float64(1+c.lines)
	if c.lines > 0 {
		err = b.checkRows(ctx, "lines", c.rows*c.lines)
	}
	return r, errors.Join(err, b.checkRows(ctx, "orders", c.rows))
}

func (b *bench) checkRows(ctx context.Context, table string, want int64) error {
	var rows int64
	err := b.Pool.QueryRow(ctx, "SELECT count(*) FROM "+table).Scan(&rows)
	if err == nil && rows != want {
		err = fmt.Errorf("it left %d rows in %s, not %d", rows, table, want)
	}
	return err
}

type sample struct {
	at     time.Time
	loaded int64
	cpu    time.Duration
}

// rate goes by the first samples at or past 20% and 95% of total, so that
// nobody's start-up counts.
func rate(samples []sample, total int64) (perSecond, micros float64, err error) {
	reaching := func(percent int64) int {
		return slices.IndexFunc(samples, func(s sample) bool { return s.loaded*100 >= total*percent })
	}
	first, last := reaching(20), reaching(95)
	if last <= first {
		return 0, 0, errors.New("the load went from 20% to 95% in one step: use more records")
	}
	from, to := samples[first], samples[last]
	records := float64(to.loaded - from.loaded)
	return records / to.at.Sub(from.at).Seconds(), float64((to.cpu - from.cpu).Microseconds()) / records, nil
}
