package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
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
}

// A load is a contender at work.
type load struct {
	// loaded returns how many records are committed.
	loaded func() (int64, error)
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
	results, checksums := map[string][]result{}, map[string]int64{}
	for round := 1; round <= b.rounds; round++ {
		for _, c := range contenders {
			if c.start == nil {
				continue
			}
			r, checksum, err := b.measure(ctx, c)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			if first, ok := checksums[c.values]; ok && c.values != "" && checksum != first {
				return nil, fmt.Errorf("%s stored other values than the load before it", c.name)
			}
			results[c.name], checksums[c.values] = append(results[c.name], r), checksum
			fmt.Fprintf(os.Stderr, "Round %d of %d: %s, %s records a second\n", round, b.rounds, c.name, orders.Commas(int64(r.rate)))
		}
	}
	return results, nil
}

func (b *bench) makeTables(ctx context.Context, tables string) error {
	for _, statement := range []string{"DROP SCHEMA public CASCADE; CREATE SCHEMA public", tables, "CHECKPOINT"} {
		if _, err := b.Pool.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) measure(ctx context.Context, c contender) (r result, checksum int64, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := b.makeTables(ctx, c.tables); err != nil {
		return r, 0, err
	}
	began := time.Now()
	l, err := c.start(ctx)
	if err != nil {
		return r, 0, err
	}
	var samples []sample
	err = orders.Await(ctx, c.records, func() (int64, error) {
		if l.pid != 0 && r.firstRow == 0 {
			var found bool
			if err := b.Pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM orders)").Scan(&found); err != nil {
				return 0, err
			} else if found {
				r.firstRow = time.Since(began).Seconds()
			}
		}
		n, err := l.loaded()
		samples = append(samples, sample{time.Now(), n, cpuTime(l.pid)})
		return n, err
	})
	r.peakMB = peakMB(l.pid)
	if err = errors.Join(err, l.stop()); err != nil {
		return r, 0, err
	}
	if r.rate, r.micros, err = rate(samples, c.records); err != nil {
		return r, 0, err
	}

	var rows int64
	sum := "0"
	if c.values != "" {
		sum = "coalesce(sum(hash_record(t)), 0)"
	}
	err = b.Pool.QueryRow(ctx, "SELECT count(*), "+sum+" FROM orders t").Scan(&rows, &checksum)
	if err == nil && rows != c.rows {
		err = fmt.Errorf("it left %d rows, not %d", rows, c.rows)
	}
	return r, checksum, err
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
