package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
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
	byCPU      = figure{"CPU a record", "%.2f µs", func(r result) float64 { return r.micros }}
	byMemory   = figure{"Peak memory", "%.0f MB", func(r result) float64 { return r.peakMB }}
	byFirstRow = figure{"First row", "%.1f s", func(r result) float64 { return r.firstRow }}
)

func (f figure) values(results []result) []float64 {
	var values []float64
	for _, r := range results {
		values = append(values, f.of(r))
	}
	return values
}

func (f figure) median(results []result) float64 { return median(f.values(results)) }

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
			if f.median(rounds) > 0 {
				text = spread(f.format, f.values(rounds))
			}
			fmt.Fprint(columns, "\t", text)
		}
		fmt.Fprintln(columns)
	}
	fmt.Fprintln(columns)
	for _, c := range w.comparisons {
		if each := ratios(c.values(results[c.contender]), c.values(results[c.against])); len(each) > 0 {
			fmt.Fprintf(columns, "%s\t%s ÷ %s\t%s\n", c.name, c.contender, c.against, spread("%.2f", each))
		}
	}
}

// spread spells the median, and after it the lowest and the highest if there are several.
// The format is a verb and perhaps a unit.
func spread(format string, values []float64) string {
	text := fmt.Sprintf(format, median(values))
	if verb, _, _ := strings.Cut(format, " "); len(values) > 1 {
		text += fmt.Sprintf(" ("+verb+" to "+verb+")", slices.Min(values), slices.Max(values))
	}
	return text
}

// ratios divides each round's figure by another of the same round.
func ratios(values, against []float64) []float64 {
	var each []float64
	for round := range min(len(values), len(against)) {
		if against[round] > 0 {
			each = append(each, values[round]/against[round])
		}
	}
	return each
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
