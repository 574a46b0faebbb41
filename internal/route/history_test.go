package route

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
	"github.com/lockstep-sink/lockstep/sink"
)

const versionsTable = `create table t(id int, a text, valid_from timestamptz, valid_to timestamptz, primary key (id, valid_from))`

// stamped returns records with the key {"id":1}, whose timestamps are 100, 101 and so on, in seconds.
func stamped(values ...string) (all []sink.Record) {
	for i, value := range values {
		all = append(all, keyed{`{"id":1}`, value}.record(i))
		all[i].Time = time.Unix(int64(100+i), 0)
	}
	return all
}

func event(op string, second int, row string) string {
	image := "after"
	if op == "d" {
		image = "before"
	}
	return fmt.Sprintf(`{"op":%q,%q:%s,"source":{"connector":"postgresql","ts_ms":%d000}}`, op, image, row, second)
}

func TestWhatChangesDoToAHistory(t *testing.T) {
	t.Parallel()
	f := setUp(t, "create extension citext", spec.Route{})
	from := func(c spec.Column) columns { return columns{"valid_from": c} }
	at := spec.Column{From: spec.MustSource("value.at"), Unit: spec.Seconds}
	computed, seconds := from(spec.Column{SQL: "to_timestamp(at)"}), columns{"at": {Type: "int"}}
	mongo := func(second int, document string) string {
		return strings.Replace(event("u", second, fmt.Sprintf("%q", document)), "postgresql", "mongodb", 1)
	}
	for name, c := range map[string]struct {
		sql, also string // also is a further value of each version
		route     spec.Route
		values    []string
		want      string
		bad       []int64
	}{
		"a repeated delete and its tombstone leave a later version": {route: spec.Route{Envelope: spec.Debezium},
			values: []string{event("c", 1, `{"id":1}`), event("d", 2, `{"id":1}`), "", event("c", 3, `{"id":1}`), event("d", 2, `{"id":1}`), ""},
			want:   "1 1 2, 1 3"},
		"and so does a tombstone whose event another member has read": {route: spec.Route{Envelope: spec.Debezium},
			values: []string{event("c", 3, `{"id":1}`), ""}, want: "1 3"},
		"a flattened topic must mark its deletes": {route: spec.Route{Envelope: spec.Debezium},
			values: []string{`{"id":1,"__source_ts_ms":4000}`, `{"id":1,"__deleted":"false","__source_ts_ms":5000,"__ts_ms":9000}`,
				`{"id":1,"__deleted":"true","__source_ts_ms":6000}`, "", `{"id":1,"__deleted":"false","__ts_ms":9000}`},
			want: "1 5 6, 1 104", bad: []int64{0}},
		"unless they are ignored": {route: spec.Route{Envelope: spec.Debezium, OnDelete: spec.IgnoreDelete},
			values: []string{`{"id":1,"__source_ts_ms":4000}`, ""}, want: "1 4"},
		"or it is read with no envelope": {values: []string{`{"id":1,"__op":"c","__source_ts_ms":4000}`, ""}, want: "1 100 101"},
		"a delete event's row does not tell its time": {route: spec.Route{Envelope: spec.Debezium, Columns: from(at)},
			values: []string{event("c", 2, `{"id":1,"at":1}`), event("u", 3, `{"id":1}`), event("d", 4, `{"id":1,"at":1}`)}, want: "1 1 4", bad: []int64{1}},
		"a flagged record's does": {route: spec.Route{Columns: from(at), DeleteWhen: when("value.a", "gone")},
			values: []string{`{"at":1}`, `{"at":2,"a":"gone"}`, `{"at":3}`, `{"a":"gone"}`}, want: "1 1 2, 1 3 103"},
		"a record's own period is passed over": {route: spec.Route{RejectUnknown: true},
			values: []string{`{"valid_from":"2020-01-01","valid_to":"2021-01-01"}`}, want: "1 100"},
		"infinity is no time": {route: spec.Route{Columns: from(at)}, values: []string{`{"at":"infinity"}`, `{"at":1}`}, want: "1 1", bad: []int64{0}},
		"a whole document carries nothing": {route: spec.Route{Envelope: spec.Debezium},
			values: []string{mongo(1, `{"_id":1,"a":"x"}`), mongo(2, `{"_id":1}`)}, want: "1 x 1 2, 1 2"},
		"a truncate ends what began before it": {route: spec.Route{Envelope: spec.Debezium, OnTruncate: spec.ApplyTruncate},
			values: []string{event("c", 1, `{"id":1}`), event("c", 1, `{"id":2}`), event("u", 2, `{"id":2}`), event("c", 3, `{"id":3}`), event("t", 2, "null")},
			want:   "1 1 2, 2 1 2, 3 3"},
		"a tombstone ends all the rows of a split record": {
			sql:    `create table t(id int, a text, valid_from timestamptz, valid_to timestamptz, primary key (id, a, valid_from))`,
			route:  spec.Route{KeyColumns: []string{"id", "a"}, Split: spec.MustSource("value.l"), Columns: columns{"id": {From: spec.MustSource("value.id")}}},
			values: []string{`{"id":1,"l":[{"a":"x"},{"a":"y"}]}`, `{"id":2,"l":[{"a":"x"}]}`, "", ""}, want: "1 x 100 102, 1 y 100 102, 2 x 101"},
		"surrogates are new, and other defaults are carried over": {
			sql: `create table t(n int generated always as identity primary key, u uuid unique default gen_random_uuid(), id int, a text,
				r float default random(), open bool generated always as (valid_to is null) stored, valid_from timestamptz, valid_to timestamptz);
				create index on t (id)`,
			also: "n, open, r = min(r) over ()", values: []string{`{"a":"x"}`, `{"id":1}`}, want: "1 x 1 f t 100 101, 1 x 2 t t 101"},
		"keys are equal as their type says": {sql: strings.Replace(versionsTable, "id int", "id citext", 1),
			values: []string{`{"id":"k","a":"x"}`, `{"id":"K"}`}, want: "k x 100 101, K x 101"},
		"a nested field is carried over": {sql: strings.Replace(versionsTable, "a text", "a text, n_b text", 1), route: spec.Route{Flatten: true},
			also: "n_b", values: []string{`{"n":{"b":"y"}}`, `{"a":"x"}`, `{"n":null}`}, want: "1 y 100 101, 1 x y 101 102, 1 x 102"},
		"the table is created": {sql: "select", route: spec.Route{CreateTable: true, AddColumns: true},
			values: []string{`{"id":1,"valid_to":3}`, `{"a":"x"}`, ""}, want: "1 100 101, 1 x 101 102"},
		"a write that fails where ends the version": {route: spec.Route{Where: "a <> 'draft'"},
			values: []string{`{"a":"x"}`, `{"a":"draft"}`, `{"a":"y"}`}, want: "1 x 100 101, 1 y 102"},
		"the key and the time are computed": {
			route: spec.Route{Inputs: seconds, DeleteWhen: when("value.a", "gone"), Where: "a <> 'draft'",
				Columns: columns{"valid_from": computed["valid_from"], "id": {SQL: "id * 2"}}},
			values: []string{`{"at":1,"a":"x"}`, `{"at":2,"a":"gone"}`, `{"at":3,"a":"y"}`, `{"at":4,"a":"draft"}`, `{"a":"z"}`, `{"at":5,"a":"z"}`, ""},
			want:   "2 x 1 2, 2 y 3 4, 2 z 5 106", bad: []int64{4}},
		"a move has a computed time": {route: spec.Route{Envelope: spec.Debezium, Inputs: seconds, Columns: computed},
			values: []string{event("c", 7, `{"id":1,"a":"x","at":1}`), event("u", 8, `{"id":2,"at":2},"before":{"id":1,"at":1}`), event("d", 9, `{"id":2,"at":2}`)},
			want:   "1 x 1 2, 2 x 2 9"},
		"an expression reads the default time": {route: spec.Route{Columns: from(spec.Column{SQL: "valid_from - interval '90 s'"})},
			values: []string{`{"a":"x"}`, ""}, want: "1 x 10 11"},
	} {
		t.Run(name, func(t *testing.T) {
			f.t = t
			f.exec("drop table if exists t;" + cmp.Or(c.sql, versionsTable))
			c.route.Topic, c.route.Table, c.route.Mode = "in", "t", spec.History
			if c.route.KeyColumns == nil {
				c.route.KeyColumns = []string{"id"}
			}
			query := `select concat_ws(' ', id, a, ` + cmp.Or(c.also, "null") + `, extract(epoch from valid_from)::int, extract(epoch from valid_to)::int)
				from t order by id, valid_from, a`
			for _, size := range []int{1, len(c.values)} {
				f.Router = must(New([]spec.Route{c.route}, f.Pool, f.Router.log))
				if c.also != "" {
					f.exec("truncate t restart identity")
				}
				got, bad := f.outcome(query, slices.Collect(slices.Chunk(stamped(c.values...), size)))
				if strings.Join(got, ", ") != c.want || !slices.Equal(bad, c.bad) {
					t.Errorf("in batches of %d: got %q, bad %v; want %s, bad %v", size, got, bad, c.want, c.bad)
				}
			}
		})
	}
}

func TestATableThatCannotKeepAHistoryIsRefused(t *testing.T) {
	t.Parallel()
	f := setUp(t, "select", debeziumHistory)
	for definition, want := range map[string]string{
		"id int, valid_from timestamptz, valid_to timestamptz":             `run CREATE INDEX ON "t" ("id", "valid_from")`,
		"id int primary key, valid_from timestamptz, valid_to timestamptz": "only one version",
		"id int, valid_from timestamptz":                                   `ADD COLUMN "valid_to" timestamptz`,
		"id int, valid_from date, valid_to timestamptz":                    "must be a timestamptz",
		"id int, valid_from timestamptz, valid_to timestamptz not null":    "DROP NOT NULL",
		"id int, valid_from timestamptz(3), valid_to timestamptz":          "one precision",
	} {
		f.exec("drop table if exists t; create table t(" + definition + ")")
		wantError(t, f.Start(t.Context()), want)
	}
}

func TestTwoWritersOfANewKeyLeaveOneOpenVersion(t *testing.T) {
	t.Parallel()
	f := setUp(t, versionsTable, debeziumHistory)
	first := must(f.Pool.Begin(t.Context()))
	defer first.Rollback(t.Context())
	if err := f.Handle(t.Context(), first, stamped(event("c", 1, `{"id":1,"a":"x"}`))); err != nil {
		t.Fatal(err)
	}
	impatient := pgx.BeginFunc(t.Context(), f.Pool, func(tx pgx.Tx) error {
		must(tx.Exec(t.Context(), "set local lock_timeout = 1"))
		return f.Handle(t.Context(), tx, stamped(event("u", 2, `{"id":1}`)))
	})
	if wantError(t, impatient, "lock timeout"); pgerr.FaultOf(impatient) == pgerr.OfRecord {
		t.Errorf("the record is blamed for the wait: %v", impatient)
	}
	second := make(chan error, 1)
	go func() { second <- f.handle(stamped(event("u", 2, `{"id":1}`))) }()
	stacktest.Eventually(t, "the second writer waits or is done", func() bool {
		return len(second) > 0 || len(stacktest.Rows(t, f.Pool, `select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`)) > 0
	})
	if err := cmp.Or(first.Commit(t.Context()), <-second); err != nil {
		t.Fatal(err)
	}
	f.want("select a || (valid_to is null) from t order by valid_from", "xfalse", "xtrue")
}

func TestAHistoryIsReadOnlyWhereItsKeysAre(t *testing.T) {
	t.Parallel()
	// The statistics say that the table is empty, and each key has 50 versions.
	f := setUp(t, versionsTable+` with (autovacuum_enabled = off); create index on t (valid_from); analyze t;
		insert into t select id, 'x', to_timestamp(n), to_timestamp(nullif(n + 1, 51)) from generate_series(1, 100) id, generate_series(1, 50) n`, debeziumHistory)
	var values []string
	for id := range 30 {
		values = append(values, event([]string{"u", "u", "d"}[id%3], 50+id%2, fmt.Sprintf(`{"id":%d}`, id+1)))
	}
	tx := must(f.Pool.Begin(t.Context()))
	defer tx.Rollback(t.Context())
	read := func() int {
		const sql = "select (seq_tup_read + idx_tup_fetch)::int from pg_stat_xact_user_tables where relname = 't'"
		return must(pgx.CollectOneRow(must(tx.Query(t.Context(), sql)), pgx.RowTo[int]))
	}
	before := read()
	if err := f.Handle(t.Context(), tx, stamped(values...)); err != nil {
		t.Fatal(err)
	}
	if n := read() - before; n > 5*len(values) {
		t.Errorf("%d changes read %d rows", len(values), n)
	}
}

func TestAHotKeysVersionsTakeFewStatements(t *testing.T) {
	t.Parallel()
	f := setUp(t, versionsTable, debeziumHistory)
	var values []string
	for n := range 600 {
		values = append(values, event([]string{"u", "u", "u", "u", "d"}[n%5], 1+n/3, fmt.Sprintf(`{"id":1,"a":"%d"}`, n)))
	}
	err := pgx.BeginFunc(t.Context(), f.Pool, func(tx pgx.Tx) error {
		if err := f.Handle(t.Context(), tx, stamped(values...)); err != nil {
			return err
		}
		var versions, statements int
		err := tx.QueryRow(t.Context(), "select count(*), count(distinct cmin::text) from t").Scan(&versions, &statements)
		if versions != 160 || statements != 1 {
			t.Errorf("%d versions by %d statements", versions, statements)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
