package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// A figure is one of a result's.
type figure struct {
	name, format string
	of           func(result) float64
}

var (
	byRate     = figure{"Rate", "", func(r result) float64 { return r.rate }}
	byCPU      = figure{"CPU a record", "%.1f µs", func(r result) float64 { return r.micros }}
	byMemory   = figure{"Peak memory", "%.0f MB", func(r result) float64 { return r.peakMB }}
	byFirstRow = figure{"First row", "%.1f s", func(r result) float64 { return r.firstRow }}
)

func (f figure) median(results []result) float64 {
	var values []float64
	for _, r := range results {
		values = append(values, f.of(r))
	}
	return median(values)
}

// A comparison is one contender's figure divided by another's in the same round.
type comparison struct {
	figure
	contender, against string
}

// report prints each contender's medians, and then the comparisons with their spread.
func report(out io.Writer, w workload, results map[string][]result) {
	columns := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	defer columns.Flush()
	fmt.Fprintf(columns, "\n%s\tRecords\tA second\t%s\t%s\t%s\n", w.name, byCPU.name, byMemory.name, byFirstRow.name)
	for _, c := range w.contenders {
		rounds := results[c.name]
		if len(rounds) == 0 {
			continue
		}
		fmt.Fprintf(columns, "%s\t%s\t%s", c.name, orders.Commas(c.records), orders.Commas(int64(byRate.median(rounds))))
		for _, f := range []figure{byCPU, byMemory, byFirstRow} {
			text := "-"
			if value := f.median(rounds); value > 0 {
				text = fmt.Sprintf(f.format, value)
			}
			fmt.Fprint(columns, "\t", text)
		}
		fmt.Fprintln(columns)
	}
	fmt.Fprintln(columns)
	for _, c := range w.comparisons {
		var ratios []float64
		for round, theirs := range results[c.against] {
			if c.of(theirs) > 0 {
				ratios = append(ratios, c.of(results[c.contender][round])/c.of(theirs))
			}
		}
		if len(ratios) > 0 {
			fmt.Fprintf(columns, "%s\t%s ÷ %s\t%.2f (%.2f to %.2f)\n", c.name, c.contender, c.against,
				median(ratios), slices.Min(ratios), slices.Max(ratios))
		}
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
