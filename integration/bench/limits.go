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

// memory measures whether the peak depends on the backlog.
func (b *bench) memory(ctx context.Context) (err error) {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	defer out.Flush()
	fmt.Fprintln(out, "\nBacklog\tRecords\tPeak memory\tWith ten times as many")
	for _, short := range []backlog{
		{"1 MiB each", 8, 200, noise(1 << 20)},
		{"2 KB of one letter", 8, 300_000, strings.Repeat("x", 2000)},
		{"1,000 partitions", 1000, 400_000, noise(180)},
	} {
		var peaks [2]float64
		for i, times := range []int64{1, 10} {
			l := short
			l.records *= times
			r, err := b.workOff(ctx, l, l.records, "id bigint", "")
			if err != nil {
				return fmt.Errorf("%s: %w", l.name, err)
			}
			peaks[i] = r.peakMB
		}
		fmt.Fprintf(out, "%s\t%s\t%.0f MB\t%.0f MB\n", short.name, orders.Commas(short.records), peaks[0], peaks[1])
		if peaks[1] > maxGrowth*peaks[0] {
			err = errors.Join(err, fmt.Errorf("%s: memory grows with the backlog", short.name))
		}
	}
	return err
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
		r, err := b.workOff(ctx, backlog{bad.name, 8, bad.records, noise(180)}, 0, bad.columns, bad.mode)
		if err != nil {
			return fmt.Errorf("%s: %w", bad.name, err)
		}
		fmt.Fprintf(out, "%s\t%s\n", bad.name, orders.Commas(int64(r.rate)))
	}
	return out.Flush()
}

// workOff produces the backlog and has one sink load it.
func (b *bench) workOff(ctx context.Context, l backlog, rows int64, columns, keys string) (result, error) {
	t := &topics{b: b, ctx: ctx}
	topic := t.fillPartitions("backlog", l.partitions, orders.First(l.records), func(o orders.Order, b []byte) []byte {
		return fmt.Appendf(b, `{"id":%d,"filler":"%s"}`, o.ID, l.filler)
	})
	if t.err != nil {
		return result{}, t.err
	}
	g := goal{records: l.records, tables: "CREATE TABLE orders (" + columns + ")", rows: rows}
	r, _, err := b.measure(ctx, b.lockstep(l.name, g, "max_bad_in_a_row: 0\n"+route(topic, keys)))
	return r, err
}
