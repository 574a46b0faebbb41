package write

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestModeSQLRunsUnderTheTransactionsOwnPlannerSettings(t *testing.T) {
	t.Parallel()
	g := newTarget(t, "create table t (id int primary key); create table seen (at serial, settings text)", shape.Rules{Mode: spec.Upsert})
	script := must(New(Options{Mode: spec.SQL, Zone: time.UTC, Columns: []shape.NewColumn{{Name: "id", Type: "int"}},
		SQL: "insert into seen (settings) select current_setting('enable_nestloop') || ' ' || current_setting('enable_seqscan') from batch"}))
	for _, nestloop := range []string{"off", "on"} {
		if err := g.inTx(func(tx pgx.Tx) error {
			g.run("set local enable_nestloop = " + nestloop)
			for _, w := range []Writer{script, g.writer, g.writer, script} {
				if _, err := w.Write(t.Context(), tx, g.target, rowsOf(t, g.target.Columns, []string{`{"id":1}`})); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	g.wantRows("select settings from seen order by at", "off on", "off on", "on on", "on on")
}

func TestATableWhoseIndexCannotFindTheKeysIsNotReadOnceForEachRow(t *testing.T) {
	t.Parallel()
	const fill = "insert into %s select generate_series(0, 999); analyze t; analyze %[1]s;"
	for name, setUp := range map[string]string{
		// Under a policy, only an operator that is leakproof may use an index.
		"a policy": "create table t (id numeric primary key, n int);" + fmt.Sprintf(fill, "t") + `
			alter table t enable row level security; create policy p on t using (n is null); grant all on t to pg_monitor; set role pg_monitor`,
		"an index that ignores case": `create collation loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
			create table t (id text, n int); create unique index on t (id collate loose);` + fmt.Sprintf(fill, "t"),
		"a child with no index": "create table t (id int primary key, n int); create table child () inherits (t);" + fmt.Sprintf(fill, "child"),
	} {
		g := newTarget(t, setUp, shape.Rules{Mode: spec.Upsert, Key: []string{"id"}})
		g.run("select pg_stat_force_next_flush()")
		const readSQL = "select sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) from pg_stat_xact_user_tables where schemaname = 'public'"
		if got := g.countAfter(readSQL, objects(`{"id":%d}`, 500, 100)...); got > 2000 {
			t.Errorf("%s: a write of 100 rows to a table of 1,000 read %d", name, got)
		}
	}
}

// A condition of prune.go that leaves out a row would make an update miss it, with no error.
func TestAnUpdateFindsEachRowAmongManyPartitions(t *testing.T) {
	t.Parallel()
	const letters = `chr(ascii('a') + i % 26 - i / 26 % 2 * 32) || (array['', '''', '%s', '\', '"', '$1', ' ', ') TO ('])[i / 52 + 1]`
	g := newSession(t)
	g.run("create extension citext")
	for _, c := range []struct{ column, value string }{
		{`text collate "und-x-icu"`, letters},
		{`varchar(9) collate "C"`, letters},
		{"citext", letters + " || i"},
		{"numeric", "(i - 200) / 8.0"},
		{"float8", "(i - 200) / 7.0"},
		{"timestamptz", "timestamptz '2021-11-07 04:00Z' + i * interval '61.000001 s'"},
	} {
		for _, by := range []string{"range", "hash"} {
			// The ranges are more than one condition holds, and the first level leaves some rows to a default.
			g.run(fmt.Sprintf(`drop table if exists t, keys; create table keys as select i, (%[2]s)::%[1]s k from generate_series(0, 415) i;
				create table t (k %[1]s, part int, n int, primary key (k, part)) partition by list (part);
				create table rest partition of t default; create table one partition of t for values in (1) partition by %[3]s (k);
				do $$ declare r record; begin
					for r in select row_number() over w - 1 i, coalesce(quote_literal(lag(k) over w), 'minvalue') low,
						case when lead(k) over w is null then 'maxvalue' else quote_literal(k) end high, count(*) over () parts
						from keys where i %% %[4]d = 0 window w as (order by k) loop
						execute format('create table t%%s partition of one for values ', r.i) || case '%[3]s'
							when 'range' then format('from (%%s) to (%%s)', r.low, r.high) else format('with (modulus %%s, remainder %%s)', r.parts, r.i) end;
					end loop;
				end $$;
				insert into t select k, least(i %% 9, 1), 0 from keys`, c.column, c.value, by, map[string]int{"range": 5, "hash": 25}[by]))
			if err := g.use(shape.Rules{Mode: spec.Update}); err != nil {
				t.Fatal(err)
			}
			g.writer = must(New(Options{Mode: spec.Update, Table: "t", Zone: must(time.LoadLocation("America/New_York"))}))
			g.write(g.run("select json_build_object('k', k, 'part', part, 'n', 1) from t")...)
			if missed := g.count("select count(*) from t where n = 0"); missed > 0 {
				t.Errorf("%s by %s: the update missed %d rows", c.column, by, missed)
			}
		}
	}
}

func TestASweepFindsItsRowsAmongManyPartitions(t *testing.T) {
	t.Parallel()
	g := newSession(t)
	g.run("create domain tag as varchar(9) not null")
	for by, bounds := range map[string]string{
		"range": `format('from (%L) to (%L)', to_char(i, 'fm00'), to_char(i + 1, 'fm00'))`,
		"hash":  "format('with (modulus 20, remainder %s)', i)",
	} {
		g.run(fmt.Sprintf(`drop table if exists t; create table t (item int, k tag, primary key (item, k)) partition by %s (k);
			do $$ begin for i in 0..19 loop execute format('create table t%%s partition of t for values ', i) || %s; end loop; end $$;
			insert into t select item, to_char(i, 'fm00') from generate_series(1, 2) item, generate_series(0, 19) i`, by, bounds))
		if err := g.use(shape.Rules{Mode: spec.Upsert}); err != nil {
			t.Fatal(err)
		}
		target := &shape.Target{Table: g.target.Table, Columns: g.target.Columns, KeyCells: []int{1}}
		for _, keys := range [][]string{{`{"k":"zz"}`}, {`{"k":"03"}`, `{"k":"17"}`}} {
			if err := g.inTx(func(tx pgx.Tx) error {
				_, err := Sweep(t.Context(), tx, target, rowsOf(t, target.Columns, keys), time.UTC)
				return err
			}); err != nil {
				t.Fatal(err)
			}
		}
		g.wantRows("select count(*), count(*) filter (where k in ('03', '17')) from t", "36 | 0")
	}
}

func TestAWriteThatInsertsNothingDoesNotReadATableThatSeemsEmpty(t *testing.T) {
	t.Parallel()
	const readSQL = "select seq_tup_read + idx_tup_fetch from pg_stat_xact_user_tables where relname = 't'"
	for _, mode := range []spec.Mode{spec.Upsert, spec.Update} {
		for _, format := range []string{`-{"id":%d}`, `{"id":%d,"n":1}`} {
			for _, rows := range []int{1, 100} {
				// The statistics have pages and no rows, so the planner expects none however the table grows.
				g := newTarget(t, `create table t (id int primary key, n int) with (autovacuum_enabled = off);
					insert into t select generate_series(0, 999); delete from t`, shape.Rules{Mode: mode})
				g.run("analyze t")
				g.run("insert into t select generate_series(0, 999)")
				g.run("select pg_stat_force_next_flush()")
				if got := g.countAfter(readSQL, objects(format, 500, rows)...); got > 3*rows {
					t.Errorf("%s: %d of %s read %d rows", mode, rows, format, got)
				}
			}
		}
	}
}
