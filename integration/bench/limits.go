package main

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/integration/internal/orders"
)

// A backlog is a kind of topic. Its records have an id, which is stored, and a
// filler, which only takes room on the way.
type backlog struct {
	name       string
	partitions int
	records    int64
	filler     string
}

func noise(bytes int) string {
	raw := make([]byte, bytes/2)
	_, _ = rand.NewChaCha8([32]byte{}).Read(raw) // never fails
	return hex.EncodeToString(raw)
}

// maxGrowth allows for the swing between two runs of the garbage collector.
const maxGrowth = 1.35

// limits measures whether memory depends on the backlog, and how fast a topic of
// nothing but bad records moves.
func limits(ctx context.Context, rig *orders.Rig) (err error) {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	defer out.Flush()
	fmt.Fprintln(out, "\nBacklog\trecords\tpeak memory\twith ten times as many")
	for _, b := range []backlog{
		{"200 bytes each", 8, 300_000, noise(180)},
		{"1 MiB each", 8, 150, noise(1 << 20)},
		{"2 KB of one letter", 8, 200_000, strings.Repeat("x", 2000)},
		{"1,000 partitions", 1000, 300_000, noise(180)},
	} {
		var peaks [2]float64
		for i, times := range []int64{1, 10} {
			longer := b
			longer.records *= times
			_, u, err := longer.load(ctx, rig, "id bigint")
			if err != nil {
				return fmt.Errorf("%s: %w", b.name, err)
			}
			peaks[i] = float64(u.peakBytes) / 1e6
		}
		fmt.Fprintf(out, "%s\t%s\t%.0f MB\t%.0f MB\n", b.name, orders.Commas(b.records), peaks[0], peaks[1])
		if peaks[1] > maxGrowth*peaks[0] {
			err = errors.Join(err, fmt.Errorf("%s: memory grows with the backlog", b.name))
		}
	}

	fmt.Fprintln(out, "\nEvery record bad\trecords a second")
	for _, bad := range [][3]string{
		{"cannot be mapped", "id boolean", "insert"},
		{"refused by a constraint", "id bigint CHECK (id < 0)", "insert"},
		{"refused by a constraint, under upsert", "id bigint PRIMARY KEY CHECK (id < 0)", "upsert"},
	} {
		perSecond, _, loadErr := backlog{bad[0], 8, 50_000, noise(180)}.load(ctx, rig, bad[1], "--mode", bad[2])
		if loadErr != nil {
			return fmt.Errorf("%s: %w", bad[0], loadErr)
		}
		fmt.Fprintf(out, "%s\t%s\n", bad[0], orders.Commas(int64(perSecond)))
	}
	return err
}

// load produces the backlog and has one sink work it off.
func (b backlog) load(ctx context.Context, rig *orders.Rig, columns string, flags ...string) (perSecond float64, u usage, err error) {
	fmt.Fprintf(os.Stderr, "Loading %s records: %s\n", orders.Commas(b.records), b.name)
	topic := fmt.Sprint("backlog-", rand.Uint64())
	if err := rig.Kafka.CreateTopic(ctx, topic, b.partitions, nil); err != nil {
		return 0, u, err
	}
	err = rig.Kafka.Produce(ctx, func(yield func(*kafka.Message) bool) {
		m := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic}}
		for id := range b.records {
			m.TopicPartition.Partition = int32(id % int64(b.partitions))
			if m.Value = fmt.Appendf(m.Value[:0], `{"id":%d,"filler":"%s"}`, id, b.filler); !yield(m) {
				return
			}
		}
	})
	if err != nil {
		return 0, u, err
	}
	if _, err := rig.Pool.Exec(ctx, "DROP TABLE IF EXISTS "+table+"; CREATE TABLE "+table+" ("+columns+")"); err != nil {
		return 0, u, err
	}
	dir, err := os.MkdirTemp("", "lockstep-bench")
	if err != nil {
		return 0, u, err
	}
	defer os.RemoveAll(dir)
	config := filepath.Join(dir, "sink.yaml")
	if err := os.WriteFile(config, []byte("max_bad_in_a_row: 0\n"), 0o600); err != nil {
		return 0, u, err
	}

	began := time.Now()
	l, err := lockstep(rig, topic, append(flags, "-c", config)...).start(ctx)
	if err == nil {
		err = orders.Await(ctx, b.records, l.loaded)
	}
	if err != nil {
		return 0, u, err
	}
	perSecond = float64(b.records) / time.Since(began).Seconds()
	u, err = l.finish()
	return perSecond, u, err
}
