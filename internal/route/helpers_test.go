package route

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep-sink/lockstep/internal/mapping"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
	"github.com/lockstep-sink/lockstep/sink"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

type columns = map[string]spec.Column

// fixture is a router from the topic "in" to the table t of a new database.
type fixture struct {
	*Router
	t   testing.TB
	log strings.Builder
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func setUp(t testing.TB, sql string, route spec.Route, more ...spec.Route) *fixture {
	t.Helper()
	cfg := must(pgxpool.ParseConfig(stacktest.Database(t)))
	cfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	pool := must(pgxpool.NewWithConfig(t.Context(), cfg))
	t.Cleanup(pool.Close)
	route.Topic, route.Table = "in", "t"
	f := &fixture{t: t}
	f.Router = must(New(append(more, route), pool, slog.New(slog.NewTextHandler(&f.log, nil))))
	f.exec(sql)
	return f
}

func (f *fixture) exec(sql string) {
	f.t.Helper()
	if _, err := f.Pool.Exec(f.t.Context(), sql); err != nil {
		f.t.Fatal(err)
	}
}

func records(values ...string) []sink.Record {
	all := make([]sink.Record, len(values))
	for i, value := range values {
		all[i] = sink.Record{Topic: "in", Offset: int64(i), Value: []byte(value)}
	}
	return all
}

func (f *fixture) handle(records []sink.Record) error {
	return pgx.BeginFunc(f.t.Context(), f.Pool, func(tx pgx.Tx) error { return f.Handle(f.t.Context(), tx, records) })
}

func (f *fixture) write(records []sink.Record) {
	f.t.Helper()
	if err := f.handle(records); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) want(query string, want ...string) {
	f.t.Helper()
	if got := stacktest.Rows(f.t, f.Pool, query); !slices.Equal(got, want) {
		f.t.Errorf("%s:\ngot  %q\nwant %q", query, got, want)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func zone(name string) *time.Location { return must(time.LoadLocation(name)) }

// newAttempt returns an attempt for the topic "in" that has mapped nothing yet.
func (f *fixture) newAttempt(tx pgx.Tx) *attempt {
	a := &attempt{transaction: &transaction{router: f.Router}, tx: tx, topic: must(f.Topic("in")), mapper: new(mapping.Mapper)}
	a.mapper.Reset(a.topic.Mapping, f.Schemas.Within(f.t.Context()))
	return a
}
