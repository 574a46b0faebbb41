package route

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
	"github.com/lockstep-sink/lockstep/sink"
)

// setUpRoutes is setUp for several routes of the topic "in".
func setUpRoutes(t testing.TB, sql string, routes ...spec.Route) *fixture {
	t.Helper()
	f := setUp(t, sql, spec.Route{})
	routes = slices.Clone(routes)
	for i := range routes {
		if routes[i].Topic == "" {
			routes[i].Topic = "in"
		}
	}
	f.Router = must(New(routes, f.Pool, slog.New(slog.NewTextHandler(&f.log, nil))))
	return f
}

func when(source, text string) []spec.Condition {
	return []spec.Condition{{Source: spec.MustSource(source), Values: []string{`"` + text + `"`}}}
}

func ofType(name string) []spec.Condition { return when("value.type", name) }

// apply halves a batch that fails, as the engine does, and returns the offsets of
// the records that fail alone.
func (f *fixture) apply(tx pgx.Tx, batch []sink.Record) (bad []int64) {
	err := pgx.BeginFunc(f.t.Context(), tx, func(tx pgx.Tx) error { return f.Handle(f.t.Context(), tx, batch) })
	switch {
	case err == nil:
		return nil
	case len(batch) > 1:
		return append(f.apply(tx, batch[:len(batch)/2]), f.apply(tx, batch[len(batch)/2:])...)
	case !strings.HasPrefix(err.Error(), "record 0:") && pgerr.FaultOf(err) != pgerr.OfRecord:
		f.t.Fatal(err)
	}
	return []int64{batch[0].Offset}
}

// outcome applies batches in a transaction that it rolls back.
func (f *fixture) outcome(query string, batches [][]sink.Record) (rows []string, bad []int64) {
	tx := must(f.Pool.Begin(f.t.Context()))
	defer tx.Rollback(f.t.Context())
	for _, batch := range batches {
		bad = append(bad, f.apply(tx, batch)...)
	}
	return must(pgx.CollectRows(must(tx.Query(f.t.Context(), query)), pgx.RowTo[string])), bad
}

type keyed struct{ key, value string } // an empty value is a tombstone

func (k keyed) record(offset int) sink.Record {
	r := sink.Record{Topic: "in", Offset: int64(offset), Key: []byte(k.key)}
	if k.value != "" {
		r.Value = []byte(k.value)
	}
	return r
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

type batchingCase struct {
	sql, query string
	routes     []spec.Route
	draw       func(r *rand.Rand, n int) keyed
	// mayMend says that a batch may satisfy a constraint that a record alone does not.
	mayMend bool
}

var batchingCases = map[string]batchingCase{
	"a parent and its child": {
		sql: `create table shelf(shelf int primary key, n int check (n >= 0));
			create table jar(jar int primary key, n int, stands int references shelf on delete cascade)`,
		query: `select s::text from shelf s union all select j::text from jar j order by 1`,
		routes: []spec.Route{
			{Table: "jar", Mode: "upsert", Match: ofType("jar")}, {Table: "shelf", Mode: "upsert", Match: ofType("shelf")},
		},
		draw: func(r *rand.Rand, n int) keyed {
			shelf, jar := fmt.Sprintf(`{"shelf":%d}`, r.IntN(2)), fmt.Sprintf(`{"jar":%d}`, r.IntN(8))
			write := keyed{shelf, fmt.Sprintf(`{"type":"shelf","n":%d}`, pick(r, n, n, n, n, -1))}
			fill := keyed{jar, fmt.Sprintf(`{"type":"jar","n":%d,"stands":%d}`, n, r.IntN(2))}
			return pick(r, write, write, fill, fill, fill, keyed{jar, fmt.Sprintf(`{"type":"jar","n":%d}`, n)}, keyed{key: shelf}, keyed{key: jar})
		},
		mayMend: true,
	},
	"routes into one table": {
		sql:   `create table t(id int primary key, a int, b int check (b >= 0))`,
		query: `select t::text from t order by 1`,
		routes: []spec.Route{
			{Table: "t", Mode: "update", Match: ofType("u"), OnDelete: "ignore"},
			{Table: "t", Mode: "replace", Match: ofType("r")},
			{Table: "t", Mode: "insert_ignore", Match: ofType("i")},
		},
		draw: func(r *rand.Rand, n int) keyed {
			key := fmt.Sprintf(pick(r, "%d", "%d.0", `"%d"`, `"0%d"`), r.IntN(6))
			value := fmt.Sprintf(`{"type":%q,%q:%d}`, pick(r, "u", "u", "r", "i", "other"), pick(r, "a", "b"), n)
			return keyed{key, pick(r, value, value, value, value, value, "", `{"type":"r","a":"bad"}`)}
		},
	},
	"two logs with one serial": {
		sql:    `create table t(place int generated always as identity, n int)`,
		query:  `select n::text from t order by place`,
		routes: []spec.Route{{Table: "t", Match: ofType("a")}, {Table: "public.t", Match: ofType("b")}},
		draw: func(r *rand.Rand, n int) keyed {
			return keyed{"", fmt.Sprintf(`{"type":%q,"n":%d}`, pick(r, "a", "b"), n)}
		},
	},
	"an order and its lines": {
		sql: `create table orders(id int primary key, n int);
			create table lines(order_id int references orders, pos int, sku int, primary key (order_id, pos))`,
		query: `select o::text from orders o union all select l::text from lines l order by 1`,
		routes: []spec.Route{
			{Table: "orders", Mode: "upsert"},
			{Table: "lines", Mode: "upsert", Split: spec.MustSource("value.lines"), Columns: columns{"order_id": {From: spec.MustSource("value.id")}, "pos": {From: spec.MustSource("index")}}},
		},
		draw: func(r *rand.Rand, n int) keyed {
			id, line := r.IntN(4), fmt.Sprintf(`{"sku":%d}`, n)
			value := fmt.Sprintf(`{"id":%d,"n":%d,"lines":[%s]}`, id, n, pick(r, "", line, line, line+","+line, line+","+line, line+`,{"sku":"x"}`))
			return keyed{fmt.Sprint(id), pick(r, value, value, value, "")}
		},
	},
	"a table that grows": {
		sql: `create table t(id int primary key check (id > 0))`,
		query: `select to_jsonb(t)::text from t union all select attnum || attname || atttypid
			from pg_attribute where attrelid = 't'::regclass and attnum > 0 order by 1`,
		routes: []spec.Route{{Table: "t", Mode: "upsert", AddColumns: true}},
		draw: func(r *rand.Rand, _ int) keyed {
			return keyed{fmt.Sprint(r.IntN(3)), fmt.Sprintf(`{%q:%s}`, pick(r, "a_b", "aB", "c"), pick(r, "1", `"x"`, "null", "true"))}
		},
	},
}

func TestBatchingIsInvisibleAcrossRoutes(t *testing.T) {
	for name, c := range batchingCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUpRoutes(t, c.sql, c.routes...)
			for seed := range uint64(5) {
				r := rand.New(rand.NewPCG(seed, 3))
				var all []sink.Record
				for n := range 30 {
					all = append(all, c.draw(r, n).record(n))
				}
				want, wantBad := f.outcome(c.query, slices.Collect(slices.Chunk(all, 1)))
				if c.mayMend {
					all = slices.DeleteFunc(all, func(r sink.Record) bool { return slices.Contains(wantBad, r.Offset) })
					wantBad = nil
				}
				for _, size := range []int{2 + r.IntN(8), len(all)} {
					got, bad := f.outcome(c.query, slices.Collect(slices.Chunk(all, size)))
					if !slices.Equal(got, want) || !slices.Equal(bad, wantBad) {
						t.Fatalf("seed %d, batches of %d:\ngot  %q, bad %v\nwant %q, bad %v", seed, size, got, bad, want, wantBad)
					}
				}
			}
		})
	}
}

func TestRoutesWriteInSetsWhereOrderCannotShow(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		format []string
		most   int
	}{
		"an order and its lines": {[]string{`{"id":%d,"lines":[{"sku":1},{"sku":2}]}`}, 2},
		"a parent and its child": {[]string{`{"type":"shelf","shelf":%d}`, `{"type":"jar","jar":%[1]d,"stands":%[1]d}`}, 2},
		"routes into one table":  {[]string{`{"type":"r","id":%d}`, `{"type":"i","id":1%03d}`, `{"type":"u","id":2%03d}`}, 3},
	} {
		f := setUpRoutes(t, batchingCases[name].sql, batchingCases[name].routes...)
		var values []string
		for n := range 50 {
			for _, format := range c.format {
				values = append(values, fmt.Sprintf(format, n))
			}
		}
		err := pgx.BeginFunc(t.Context(), f.Pool, func(tx pgx.Tx) error {
			a := f.newAttempt(tx)
			_, _, err := a.mapRecords(t.Context(), records(values...), 0)
			if len(a.mapper.RowSets()) > c.most {
				t.Errorf("%s: %d writes", name, len(a.mapper.RowSets()))
			}
			return errors.Join(err, a.write(t.Context()))
		})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestATriggerSeesTheOtherRoutesRowsAsOneAtATime(t *testing.T) {
	t.Parallel()
	f := setUpRoutes(t, `create table a(n int); create table b(n int, seen int);
		create function look() returns trigger language plpgsql as 'begin new.seen := (select count(*) from a); return new; end';
		create trigger look before insert on b for each row execute function look()`, spec.Route{Table: "a"}, spec.Route{Table: "b"})
	f.write(records(`{"n":1}`, `{"n":2}`, `{"n":3}`))
	if got := stacktest.Rows(t, f.Pool, "select seen from b order by n"); !slices.Equal(got, []string{"1", "2", "3"}) {
		t.Errorf("the trigger saw %v rows", got)
	}
}
