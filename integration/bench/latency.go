package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

const (
	// One record comes each millisecond. The first are not timed.
	warmUpRecords, timedRecords = 1000, 4000
	idleTime                    = 2 * time.Second
)

// latency measures the time from produce until a query sees the row, and what a
// contender takes when it has nothing to do.
func (b *bench) latency(ctx context.Context) error {
	entrants := func(topic string) []contender {
		all := append(b.lockstep(sinkName, goal{}, route(topic, "")).builds(),
			b.lockstep(sinkName+", max_wait: 0", goal{}, "batch: {max_wait: 0}\n"+route(topic, "")).builds()...)
		if b.peerJars != "" {
			all = append(all, b.peer(peerName, goal{}, topic, peerInserts))
		}
		return all
	}
	medians, tails, idle := map[string][]float64{}, map[string][]float64{}, map[string]float64{}
	for round := 0; round <= b.rounds; round++ {
		for i, c := range entrants("") {
			if round == 0 && !c.warms { // Round 0 does not count.
				continue
			}
			t := &topics{b: b, ctx: ctx}
			topic := t.fill("latency", orders.First(orders.Partitions), appendEnvelope)
			delays, share, err := b.trickle(ctx, t, topic, entrants(topic)[i], round == b.rounds)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			if slices.Sort(delays); round > 0 {
				medians[c.name], tails[c.name] = append(medians[c.name], median(delays)), append(tails[c.name], delays[len(delays)*99/100])
				idle[c.name] = share
			}
		}
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(out, "\nProduce to visible, at 1,000 a second\tMedian\t99th percentile\t÷ the JDBC sink's\tIdle, of a core")
	for _, c := range entrants("") {
		ofPeer := "-"
		if each := ratios(tails[c.name], tails[peerName]); len(each) > 0 && c.name != peerName {
			ofPeer = spread("%.2f", each)
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%.1f%%\n", c.name, spread("%.1f ms", medians[c.name]), spread("%.1f ms", tails[c.name]), ofPeer, 100*idle[c.name])
	}
	return out.Flush()
}

// trickle returns each timed record's delay in milliseconds. With thenIdle, it also
// returns the share of a core that the contender takes afterwards.
func (b *bench) trickle(ctx context.Context, t *topics, topic string, c contender, thenIdle bool) (delays []float64, idle float64, err error) {
	if err := errors.Join(t.err, b.makeTables(ctx, ordersTable)); err != nil {
		return nil, 0, err
	}
	l, err := c.start(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, l.stop()) }()
	if err := orders.Await(ctx, orders.Partitions, l.loaded); err != nil {
		return nil, 0, err
	}

	const last = warmUpRecords + timedRecords
	sent, seen := make([]time.Time, last+1), make([]time.Time, last+1)
	limited, cancel := context.WithTimeout(ctx, last*time.Millisecond+time.Minute)
	defer cancel()
	both, running := errgroup.WithContext(limited)
	both.Go(func() error { return b.watchRows(running, seen, warmUpRecords+1) })
	both.Go(func() error {
		began := time.Now()
		t.send(func(yield func(orders.Order) bool) {
			for id := int64(orders.Partitions + 1); id <= last && running.Err() == nil; id++ {
				time.Sleep(time.Until(began.Add(time.Duration(id) * time.Millisecond)))
				if sent[id] = time.Now(); !yield(orders.New(id)) {
					return
				}
			}
		}, appendEnvelope, func(id int64) (*string, int64) { return &topic, id % orders.Partitions })
		return t.err
	})
	if err := both.Wait(); err != nil {
		return nil, 0, err
	}
	for id := warmUpRecords + 1; id <= last; id++ {
		delays = append(delays, seen[id].Sub(sent[id]).Seconds()*1000)
	}
	if !thenIdle {
		return delays, 0, nil
	}
	time.Sleep(time.Second) // for the last commit of offsets
	before := cpuTime(l.pid)
	time.Sleep(idleTime)
	return delays, float64(cpuTime(l.pid)-before) / float64(idleTime), nil
}

// watchRows notes when each id from next on is first seen.
func (b *bench) watchRows(ctx context.Context, seen []time.Time, next int) error {
	for ; next < len(seen); time.Sleep(time.Millisecond) {
		rows, _ := b.Pool.Query(ctx, "SELECT id FROM orders WHERE id BETWEEN $1 AND $1 + 2000", pgx.QueryExecModeExec, next)
		ids, err := pgx.CollectRows(rows, pgx.RowTo[int])
		if err != nil {
			return err
		}
		now := time.Now()
		for _, id := range ids {
			if seen[id].IsZero() {
				seen[id] = now
			}
		}
		for next < len(seen) && !seen[next].IsZero() {
			next++
		}
	}
	return nil
}
