package main

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// A backlog is a kind of topic. Its records have an id, which is stored, and a
// filler, which only takes room on the way.
type backlog struct {
	name       string
	partitions int64
	// records is enough to fill every buffer.
	records int64
	filler  string
}

func noise(bytes int) string {
	raw := make([]byte, bytes/2)
	_, _ = rand.NewChaCha8([32]byte{}).Read(raw) // never fails
	return hex.EncodeToString(raw)
}

// maxGrowth allows for the swing between two runs of the garbage collector.
const maxGrowth = 1.35

// memory measures the peak on records of 1 MiB.
func (b *bench) memory(ctx context.Context) error {
	return b.growth(ctx,
		backlog{"1 MiB of one letter", 8, 300, strings.Repeat("x", 1<<20)},
		backlog{"1 MiB of noise", 8, 300, noise(1 << 20)})
}

// backlogs measures the peak on millions of small records.
func (b *bench) backlogs(ctx context.Context) error {
	return b.growth(ctx,
		backlog{"2 KB of one letter", 8, b.records / 5, strings.Repeat("x", 2000)},
		backlog{"1,000 partitions", 1000, b.records / 4, noise(180)})
}

// growth measures whether the peak depends on the backlog, and fails if this build's does.
func (b *bench) growth(ctx context.Context, backlogs ...backlog) (err error) {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	defer out.Flush()
	fmt.Fprintln(out, "\nBacklog\tRecords\tPeak memory\tWith ten times as many")
	for _, short := range backlogs {
		long := short
		long.records *= 10
		t := &topics{b: b, ctx: ctx}
		shorts, longs := t.workOff(short, short.records, "id bigint", "").builds(), t.workOff(long, long.records, "id bigint", "").builds()
		if t.err != nil {
			return t.err
		}
		for build, c := range shorts {
			var peaks [2][]float64
			for range b.rounds {
				for i, c := range []contender{c, longs[build]} {
					peak, err := b.peak(ctx, c)
					if err != nil {
						return fmt.Errorf("%s: %w", c.name, err)
					}
					peaks[i] = append(peaks[i], peak)
				}
			}
			fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", c.name, orders.Commas(c.records), spread("%.0f MB", peaks[0]), spread("%.0f MB", peaks[1]))
			if build == 0 && median(peaks[1]) > maxGrowth*median(peaks[0]) {
				err = errors.Join(err, fmt.Errorf("%s: memory grows with the backlog", c.name))
			}
		}
	}
	return err
}

// peak returns the most memory that the contender takes for its load, however short that is.
func (b *bench) peak(ctx context.Context, c contender) (float64, error) {
	if err := b.makeTables(ctx, c.tables); err != nil {
		return 0, err
	}
	l, err := c.start(ctx)
	if err != nil {
		return 0, err
	}
	err = orders.Await(ctx, c.records, l.loaded)
	peak := peakMB(l.pid)
	return peak, errors.Join(err, l.stop(), b.checkRows(ctx, "orders", c.rows))
}

// bad measures how fast a topic of nothing but bad records moves.
func (b *bench) bad(ctx context.Context) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(out, "\nEvery record bad\tA second")
	for _, bad := range []struct {
		name, columns, mode string
		records             int64
	}{
		{"cannot be mapped", "id date", "mode: insert", 200_000},
		{"refused by a constraint", "id bigint CHECK (id < 0)", "mode: insert", 30_000},
		{"refused by a constraint, under upsert", "id bigint PRIMARY KEY CHECK (id < 0)", "mode: upsert", 20_000},
	} {
		t := &topics{b: b, ctx: ctx}
		c := t.workOff(backlog{bad.name, 8, bad.records, noise(180)}, 0, bad.columns, bad.mode)
		if t.err != nil {
			return t.err
		}
		r, err := b.measure(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", bad.name, err)
		}
		fmt.Fprintf(out, "%s\t%s\n", bad.name, orders.Commas(int64(r.rate)))
	}
	return out.Flush()
}

// workOff produces the backlog, and returns the sink that loads it.
func (t *topics) workOff(l backlog, rows int64, columns, keys string) contender {
	topic := t.fillPartitions("backlog", l.partitions, orders.First(l.records), func(o orders.Order, b []byte) []byte {
		return append(append(fmt.Appendf(b, `{"id":%d,"filler":"`, o.ID), l.filler...), `"}`...)
	})
	g := goal{records: l.records, tables: "CREATE TABLE orders (" + columns + ")", rows: rows}
	return t.b.lockstep(l.name, g, "max_bad_in_a_row: 0\n"+route(topic, keys))
}
