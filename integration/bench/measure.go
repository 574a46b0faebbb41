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

// A result is one load by one contender.
type result struct {
	rate float64 // records a second
	usage
	checksum int64 // of the table afterwards
}

// run returns the results by contender, then by round.
func (w workload) run(ctx context.Context, rig *orders.Rig, rounds int) ([][]result, error) {
	results := make([][]result, len(w.contenders))
	for round := 1; round <= rounds; round++ {
		for i, c := range w.contenders {
			r, err := w.measure(ctx, rig, c)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			results[i] = append(results[i], r)
			if r.checksum != results[0][0].checksum {
				return nil, fmt.Errorf("%s and %s stored different values", c.name, w.contenders[0].name)
			}
			fmt.Fprintf(os.Stderr, "Round %d of %d: %s, %s records a second\n", round, rounds, c.name, orders.Commas(int64(r.rate)))
		}
	}
	return results, nil
}

func (w workload) measure(ctx context.Context, rig *orders.Rig, c contender) (r result, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, statement := range []string{"DROP TABLE IF EXISTS " + table, "CREATE TABLE " + table + " (" + w.columns + ")", "CHECKPOINT"} {
		if _, err := rig.Pool.Exec(ctx, statement); err != nil {
			return r, err
		}
	}
	l, err := c.start(ctx)
	if err != nil {
		return r, err
	}
	var samples []sample
	err = orders.Await(ctx, w.records, func() (int64, error) {
		n, err := l.loaded()
		samples = append(samples, sample{time.Now(), n})
		return n, err
	})
	if err != nil {
		return r, err
	}
	if r.usage, err = l.finish(); err != nil {
		return r, err
	}
	if r.rate, err = rate(samples, w.records); err != nil {
		return r, err
	}

	var rows int64
	err = rig.Pool.QueryRow(ctx, "SELECT count(*), coalesce(sum(hashtext(t::text)), 0) FROM "+table+" t").Scan(&rows, &r.checksum)
	if err == nil && rows != w.rows {
		err = fmt.Errorf("the table has %d rows, not %d", rows, w.rows)
	}
	return r, err
}

type sample struct {
	at     time.Time
	loaded int64
}

// rate returns records a second, between the first samples at or past 20% and 95% of total.
func rate(samples []sample, total int64) (float64, error) {
	reaching := func(percent int64) int {
		return slices.IndexFunc(samples, func(s sample) bool { return s.loaded*100 >= total*percent })
	}
	from, to := reaching(20), reaching(95)
	if to <= from {
		return 0, errors.New("the load went from 20% to 95% in one step: use more records")
	}
	return float64(samples[to].loaded-samples[from].loaded) / samples[to].at.Sub(samples[from].at).Seconds(), nil
}
