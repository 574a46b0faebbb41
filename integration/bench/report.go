package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// report prints a line for each contender: medians over the rounds, but the highest peak memory.
func report(out io.Writer, w workload, results [][]result) {
	fmt.Fprintf(out, "\n%s: %s records, median of %d\n", w.name, orders.Commas(w.records), len(results[0]))
	columns := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	defer columns.Flush()
	fmt.Fprintf(columns, "\trecords a second\tshare of %s\tCPU a record\tpeak memory\n", w.contenders[0].name)
	for i, c := range w.contenders {
		var rates, shares, micros []float64
		var peak int64
		for round, r := range results[i] {
			rates = append(rates, r.rate)
			shares = append(shares, 100*r.rate/results[0][round].rate)
			micros = append(micros, float64(r.cpu.Microseconds())/float64(w.records))
			peak = max(peak, r.peakBytes)
		}
		share, cpu, memory := "-", "-", "-"
		if i > 0 {
			share = fmt.Sprintf("%.0f%% (%.0f to %.0f)", median(shares), slices.Min(shares), slices.Max(shares))
		}
		if peak > 0 {
			cpu, memory = fmt.Sprintf("%.1f µs", median(micros)), fmt.Sprintf("%.0f MB", float64(peak)/1e6)
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t%s\n", c.name, orders.Commas(int64(median(rates))), share, cpu, memory)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
