// Command bench measures the sink beside what PostgreSQL can do alone.
//
// Each contender loads the same records into a new table, in turn, for several
// rounds. A rate is taken from 20% to 95% loaded, so that start-up does not
// count. Absolute rates swing with the machine; the result is the median of
// each round's ratio to the first contender.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
	"github.com/lockstep-sink/lockstep/internal/stack"
)

// minRecords leaves several of the sink's batches between 20% and 95%.
const minRecords = 200_000

func main() {
	records := flag.Int64("records", 3_000_000, "records in each load")
	rounds := flag.Int("rounds", 3, "loads by each contender")
	onlyLimits := flag.Bool("limits", false, "instead, measure memory by backlog, and the rate of bad records")
	flag.Parse()
	if *records < minRecords || *rounds < 1 || flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "bench takes only -limits, -records, at least %d, and -rounds, at least 1\n", minRecords)
		os.Exit(2)
	}
	options := stack.PostgresOptions{
		Durable: true,
		// No checkpoint falls inside one contender's load and not another's.
		Settings: map[string]string{"shared_buffers": "512MB", "max_wal_size": "16GB", "checkpoint_timeout": "1h"},
	}
	orders.Main(options, func(ctx context.Context, rig *orders.Rig) error {
		if err := printSetting(ctx, rig); err != nil {
			return err
		}
		if *onlyLimits {
			return limits(ctx, rig)
		}
		for _, prepare := range workloads {
			w, err := prepare(ctx, rig, *records)
			if err != nil {
				return err
			}
			results, err := w.run(ctx, rig, *rounds)
			if err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			report(os.Stdout, w, results)
		}
		return nil
	})
}

func printSetting(ctx context.Context, rig *orders.Rig) error {
	kind, err := stack.Chosen()
	if err != nil {
		return err
	}
	var version, fsync string
	if err := rig.Pool.QueryRow(ctx, "SELECT current_setting('server_version'), current_setting('fsync')").Scan(&version, &fsync); err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, %s stack, PostgreSQL %s, fsync %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), kind, version, fsync)
	return nil
}
