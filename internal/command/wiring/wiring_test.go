package wiring

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/sink"
)

// file writes a config with one route, and returns its path.
func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, []byte(text+"\ngroup: g\nroutes: [{topic: t}, {topic_pattern: 'a.*', exclude_topics: ab}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(path string) (*config.Config, error) {
	return config.Load(config.Input{File: path, Checks: Checks})
}

func mustLoad(t *testing.T, path string) *config.Config {
	t.Helper()
	c, err := load(path)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func problems(t *testing.T, path string) string {
	t.Helper()
	_, err := load(path)
	if err == nil {
		t.Fatal("the config was accepted")
	}
	return err.Error()
}

func mustPool(t *testing.T, p config.Postgres) *pgxpool.Config {
	t.Helper()
	pool, err := PoolConfig(p)
	if err != nil {
		t.Fatal(err)
	}
	return pool
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestEveryKeyReachesTheEngine(t *testing.T) {
	c := mustLoad(t, file(t, `
kafka: {brokers: [a:1, b:2], start_from: latest, on_gap: skip, properties: {fetch.min.bytes: 10}}
postgres: {url: postgres://u@h/d, settings: {synchronous_commit: off}, migrate: false, writers: 7}
batch: {max_records: 5000, max_bytes: 2MiB, max_wait: 5ms, target_time: 2s, timeout: 1m}
on_bad_record: stop
max_bad_in_a_row: 9`))
	equal(t, SinkConfig(c), sink.Config{
		Brokers: []string{"a:1", "b:2"}, Group: "g", Topics: []string{"t"}, TopicPatterns: []sink.TopicPattern{{Regexp: "a.*", Exclude: []string{"ab"}}},
		StartFrom: sink.FromLatest(), SkipGaps: true, SkipMigrations: true, Writers: 7, StopOnBadRecord: true, MaxBadInARow: 9,
		Properties: map[string]string{"fetch.min.bytes": "10"},
		Settings:   map[string]string{"synchronous_commit": "off"},
		Batch:      sink.Batch{MaxRecords: 5000, MaxBytes: 2 << 20, MaxWait: 5 * time.Millisecond, TargetTime: 2 * time.Second, Timeout: time.Minute},
		Isolation:  pgx.ReadCommitted,
	})
}

func TestEveryStartReachesTheEngine(t *testing.T) {
	at := time.Unix(0, 0).UTC()
	for start, want := range map[config.Start]sink.Start{
		{}:                 {},
		{Latest: true}:     sink.FromLatest(),
		{StoredOnly: true}: sink.FromStored(),
		{Group: "old"}:     sink.FromGroup("old"),
		{Time: at}:         sink.FromTime(at),
	} {
		equal(t, startFrom(start), want)
	}
}

func TestTheLibrariesProblemsComeWithTheOthers(t *testing.T) {
	path := file(t, `kafka:
  brokers: b:1
  properties: {fetch.min.bytes: many}
  token_command: [x]
batch: {max_records: 0}
postgres: {url: 'mysql://h/d'}`)
	lines := strings.Split(problems(t, path), "\n")
	want := []string{":3: kafka.properties.fetch.min.bytes: ", ":4: kafka.token_command: ", ":5: batch.max_records: ", ":6: postgres.url: "}
	if !slices.EqualFunc(lines, want, func(line, begin string) bool { return strings.HasPrefix(line, path+begin) }) {
		t.Errorf("got %q, want lines that begin with %q", lines, want)
	}
}
