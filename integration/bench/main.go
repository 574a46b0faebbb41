// Command bench measures the sink beside PostgreSQL alone, a bare Poll loop and
// Kafka Connect's JDBC sink.
//
// Each contender loads its records into new tables, in turn, for several rounds.
// Absolute rates swing with the machine, so a result is the median of each round's
// ratio between two contenders.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

// minRecords leaves several of the sink's batches between 20% and 95% of each load.
const minRecords = 600_000

// bench is one run.
type bench struct {
	*orders.Rig
	records int64
	rounds  int
	// peerJars is the folder of the JDBC sink, or empty to go without it.
	peerJars string
	// against is another build of the sink, to run each of its loads too, or empty.
	against string
	chart   []chartGroup
}

type part struct {
	name string
	run  func(*bench, context.Context) error
}

var parts = []part{
	{"inserts", (*bench).inserts}, {"upserts", (*bench).upserts}, {"variants", (*bench).variants}, {"wide", (*bench).wide},
	{"latency", (*bench).latency}, {"length", (*bench).length}, {"bad", (*bench).bad}, {"memory", (*bench).memory},
	{"fairness", (*bench).fairness},
}

func main() {
	b := &bench{}
	flag.Int64Var(&b.records, "records", 3_000_000, "records in a load of inserts; the other loads are in proportion")
	flag.IntVar(&b.rounds, "rounds", 3, "loads by each contender")
	only := flag.String("parts", "inserts,upserts,variants,wide,latency", "what to measure; there are also length, bad, memory and fairness")
	flag.StringVar(&b.against, "against", "", "another sink `binary`, such as the last release's, to compare each load with")
	chart := flag.String("chart", "bin/bench.svg", "where to draw the inserts and the upserts")
	flag.Parse()
	var chosen []part
	for name := range strings.SplitSeq(*only, ",") {
		i := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		if i < 0 {
			refuse("-parts: there is no part %q", name)
		}
		chosen = append(chosen, parts[i])
	}
	if b.records < minRecords || b.rounds < 1 || flag.NArg() > 0 {
		refuse("bench takes only flags, with -records at least %d and -rounds at least 1", minRecords)
	}
	if dir := os.Getenv(peerVariable); dir != "" {
		b.peerJars, _ = filepath.Abs(dir) // an error leaves no jars to find
		if jars, _ := filepath.Glob(filepath.Join(b.peerJars, "*.jar")); len(jars) == 0 {
			refuse("%s: there are no jars in %s", peerVariable, dir)
		}
	}

	options := stack.PostgresOptions{
		Durable: true,
		// No checkpoint or vacuum falls inside one contender's load and not another's.
		Settings: map[string]string{"shared_buffers": "512MB", "max_wal_size": "16GB", "checkpoint_timeout": "1h", "autovacuum": "off"},
	}
	orders.Main(options, func(ctx context.Context, rig *orders.Rig) error {
		b.Rig = rig
		if err := b.printSetting(ctx); err != nil {
			return err
		}
		for _, p := range chosen {
			if err := p.run(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
		return saveChart(*chart, b.chart)
	})
}

func refuse(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	os.Exit(2)
}

func (b *bench) printSetting(ctx context.Context) error {
	kind, err := stack.Chosen()
	if err != nil {
		return err
	}
	var version, fsync string
	if err := b.Pool.QueryRow(ctx, "SELECT current_setting('server_version'), current_setting('fsync')").Scan(&version, &fsync); err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, %s stack, PostgreSQL %s, fsync %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), kind, version, fsync)
	if b.peerJars == "" {
		fmt.Printf("Without %s: %s names no folder of its jars\n", peerName, peerVariable)
		return nil
	}
	_, err = stack.ConnectJars(ctx) // now, or it would count as the peer's start-up
	return err
}
