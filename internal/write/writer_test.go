package write

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestRulesThatDoNotFitSayHowToMendThem(t *testing.T) {
	t.Parallel()
	g := newSession(t)
	for _, c := range []struct {
		sql   string
		rules shape.Rules
		says  string
	}{
		{`create table t(a int)`, shape.Rules{Mode: spec.Upsert}, "ADD PRIMARY KEY"},
		{`create table t(a int, b int, unique (a, b))`, shape.Rules{Mode: spec.Update, Key: []string{"a"}}, `CREATE UNIQUE INDEX ON t ("a")`},
		{`create table t(a int); create unique index on t (a) where a > 0`, shape.Rules{Mode: spec.Upsert, Key: []string{"a"}}, "no unique index"},
		{`create table t(a int primary key deferrable)`, shape.Rules{Mode: spec.InsertIgnore}, "no unique index"},
		{`create table t(a int primary key)`, shape.Rules{Mode: spec.Upsert, Key: []string{"b"}}, `key_columns: table t has no column "b"`},
		{`create table t(a int, b int generated always as (a) stored primary key)`, shape.Rules{Mode: spec.Upsert}, "generated or skipped"},
		{`create table t(a int primary key, v jsonb)`, shape.Rules{Mode: spec.Upsert, Version: "v"}, "has no order"},
		{`create table t(a int primary key)`, shape.Rules{Mode: spec.Upsert, Mark: "gone"}, `ADD COLUMN "gone" boolean`},
		{`create table t(a int primary key, gone int)`, shape.Rules{Mode: spec.Upsert, Mark: "gone"}, "must be a boolean"},
		{`create table t(a int primary key); create rule r as on delete to t do instead nothing`, shape.Rules{Mode: spec.Upsert}, "has rules"},
	} {
		g.run("drop table if exists t; " + c.sql)
		err := g.use(c.rules)
		if _, ok := errors.AsType[*shape.UnfitError](err); !ok || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want an shape.UnfitError with %q", c.sql, err, c.says)
		}
	}
}

func TestEqualKeysAreKnownInEverySpelling(t *testing.T) {
	t.Parallel()
	g := newSession(t)
	g.run(`create schema far; create extension citext schema far; create domain code as varchar(2) not null; create type mood as enum ('ok')`)
	for keyType, spellings := range map[string][2]string{
		"int":          {`"007"`, `7`},
		"bigint":       {`-0`, `"+0"`},
		"uuid":         {`"0B7E3C52-1111-4222-8333-ABCDEFABCDEF"`, `"{0b7e3c52111142228333abcdefabcdef}"`},
		"far.citext":   {`"Zoe"`, `"ZOE"`},
		"code":         {`"ab"`, `"ab  "`},
		"char(3)":      {`"a"`, `"a "`},
		"numeric(3,1)": {`1.24`, `1.16`},
		"timestamptz":  {`"2031-03-09T06:00:00+02"`, `"2031-03-09T04:00:00Z"`},
		"int[]":        {`[1,2]`, `"{ 1, 2 }"`},
		"jsonb":        {`{"a":1,"b":2}`, `{"b":2.0,"a":1}`},
		"mood":         {`"ok"`, `"ok"`},
	} {
		g.run(`drop table if exists t; create table t(k ` + keyType + ` primary key, n int, id serial)`)
		if err := g.use(shape.Rules{Mode: spec.Upsert}); err != nil {
			t.Fatal(keyType, err)
		}
		for n := range 2 { // as an insert, and as an update
			g.write(fmt.Sprintf(`{"k":%s,"n":9}`, spellings[n]), fmt.Sprintf(`{"k":%s,"n":%d}`, spellings[1-n], n))
			g.wantRows(`select '`+keyType+`', n from t`, fmt.Sprint(keyType, " | ", n))
		}
	}
}

func TestPartialWritesAndHotKeysTakeFewStatements(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sql     string
		rules   shape.Rules
		partial bool
	}{
		"partial":     {``, shape.Rules{Mode: spec.Upsert}, true},
		"constrained": {`alter table t add check (a >= 0)`, shape.Rules{Mode: spec.Upsert}, false},
		"versioned":   {``, shape.Rules{Mode: spec.Upsert, Version: "v"}, false},
	} {
		g := newTarget(t, `create table t(k int primary key, v int, a int, b int, c int);`+c.sql, c.rules)
		var objects []string
		for i := range 3000 {
			object := fmt.Sprintf(`{"k":%d,"v":%d,"a":%[2]d,"b":%[2]d,"c":%[2]d}`, i%2, i)
			if c.partial {
				object = fmt.Sprintf(`{"k":%d,"%c":%d}`, i%2, "abc"[i%3], i)
			}
			objects = append(objects, object)
		}
		err := g.inTx(func(tx pgx.Tx) error {
			result, err := g.writer.Write(t.Context(), tx, g.target, rowsOf(t, g.target.Columns, objects))
			if result != (Result{Written: 3000}) {
				t.Errorf("%s: got %+v, want all written", name, result)
			}
			g.wantRows(`select n_tup_ins + n_tup_upd from pg_stat_xact_user_tables where relname = 't'`, "2")
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		g.wantRows(`select max(c), count(a + b + c) from t`, "2999 | 2")
	}
}

func TestWritesWithNoEffectAreCounted(t *testing.T) {
	t.Parallel()
	g := newTarget(t, `create table t(k int primary key, v int, gone timestamptz); insert into t values (1, 5)`, shape.Rules{Mode: spec.InsertIgnore})
	for _, c := range []struct {
		rules   shape.Rules
		objects []string
		want    Result
	}{
		{shape.Rules{Mode: spec.InsertIgnore}, []string{`{"k":1}`, `{"k":2,"v":1}`, `{"k":2}`}, Result{1, 2}},
		{shape.Rules{Mode: spec.Update}, []string{`{"k":2,"v":2}`, `{"k":3,"v":1}`, `-{"k":4}`}, Result{1, 2}},
		{shape.Rules{Mode: spec.Upsert, Version: "v", Mark: "gone"}, []string{`{"k":1,"v":4}`, `{"k":2,"v":2}`, `-{"k":2}`}, Result{2, 1}},
	} {
		if err := g.use(c.rules); err != nil {
			t.Fatal(err)
		}
		if got := g.write(c.objects...); got != c.want {
			t.Errorf("%+v: got %+v, want %+v", c.rules, got, c.want)
		}
	}
	g.wantRows(`select k, v, gone is not null from t order by 1`, "1 | 5 | f", "2 | 2 | t")
}

func TestEveryModeWritesUnderRowSecurity(t *testing.T) {
	t.Parallel()
	for _, mode := range []spec.Mode{spec.Insert, spec.InsertIgnore, spec.Upsert, spec.Replace} {
		g := newTarget(t, `create table t(k int primary key, "_step" text default 'ours', id serial);
			alter table t enable row level security; create policy ours on t using ("_step" = 'ours');
			grant all on t, t_id_seq to pg_monitor; set role pg_monitor`, shape.Rules{Mode: mode})
		g.write(`{"k":2}`, `{"k":1,"_step":"ours"}`)
		if _, err := g.tryWrite(`{"k":3,"_step":"theirs"}`); pgerr.Code(err) != "42501" {
			t.Errorf("%s: got %v, want the policy's refusal", mode, err)
		}
		g.wantRows(`select k from t order by id`, "2", "1")
	}
}

func TestStagingDoesNotGrowTheCatalog(t *testing.T) {
	t.Parallel()
	g := newTarget(t, `create table t(k int primary key, s text); create table sums(n int)`, shape.Rules{Mode: spec.Upsert})
	first, second := g.batch(`insert into sums select n from batch`, "n", "int"), g.batch(`select m from batch`, "m", "text")
	round := func() []string {
		g.write(`{"k":1,"s":"a"}`, `{"k":2}`)
		if err := errors.Join(first(`{"n":1}`), second(`{"m":"a"}`)); err != nil {
			t.Fatal(err)
		}
		return g.run(`select max(xmin::text::bigint) from (select xmin from pg_class union all select xmin from pg_attribute) catalog`)
	}
	if before, after := round(), round(); before[0] != after[0] {
		t.Error("a second batch wrote to the catalog")
	}
	g.wantRows(`select count(*) from sums`, "2")
}

// batch returns a function that runs SQL over a batch with one column.
func (g *session) batch(sql, column, columnType string) func(objects ...string) error {
	g.t.Helper()
	b, err := newScript([]shape.NewColumn{{Name: column, Type: columnType}}, sql, time.UTC)
	var table *shape.Table
	if err == nil {
		err = g.inTx(func(tx pgx.Tx) (err error) {
			if table, err = b.Describe(g.t.Context(), tx); err != nil {
				return err
			}
			return b.Check(g.t.Context(), tx)
		})
	}
	return func(objects ...string) error {
		if err != nil {
			return err
		}
		return g.inTx(func(tx pgx.Tx) error {
			_, err := b.Write(g.t.Context(), tx, nil, rowsOf(g.t, writable(table, ""), objects))
			return err
		})
	}
}

func TestStatementsOfEveryKindSeeTheBatch(t *testing.T) {
	t.Parallel()
	g := newSession(t)
	g.run(`create table t(s text);
		create function load() returns void language plpgsql as $$ begin insert into t select n from batch; end $$`)
	for _, sql := range []string{
		`insert into t select n from batch`,
		`/* a; /* b; */ */ WITH x AS (select n from BATCH) insert into t select n from x; -- c;`,
		`with recursive x(n) as (table batch) insert into t select n from x`,
		`select ';', E'\';', $a$;$$;$a$ as "a;"; ; insert into t select "batch".n from "batch";`,
		`merge into t using batch on false when not matched then insert values (n)`,
		`do $$ begin insert into t select n from batch; end $$`,
		`select load()`,
		`lock t; insert into t select n from batch`,
	} {
		if err := g.batch(sql, "n", "numeric(3,1)")(`{"n":2}`, `{}`, `{"n":1}`); err != nil {
			t.Errorf("%s: %v", sql, err)
		}
		g.wantRows(`delete from t returning s`, "2.0", "NULL", "1.0")
	}
}

func TestSQLThatCannotWorkIsRefusedBeforeItRuns(t *testing.T) {
	t.Parallel()
	g := newSession(t)
	for _, c := range [][3]string{
		{`select 1; commit`, "int", "statement 2 is a COMMIT"},
		{` -- nothing`, "int", "no statement"},
		{`select 'open`, "int", "never closed"},
		{`select 1; select m from batch`, "int", `statement 2: ERROR: column "m" does not exist`},
		{`insert into nowhere table batch`, "int", "nowhere"},
		{`table batch`, "integr", `column "n": type`},
		{`table batch`, "int); create table x(); --", `column "n": type`},
	} {
		err := g.batch(c[0], "n", c[1])(`{"n":1}`)
		if _, ok := errors.AsType[*shape.UnfitError](err); !ok || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want an shape.UnfitError with %q", c[0], err, c[2])
		}
	}
}

func TestReplaceKeepsAPrimaryKeyThatTheRecordLacks(t *testing.T) {
	t.Parallel()
	g := newTarget(t, `create table t(id serial primary key, code text unique, n int)`, shape.Rules{Mode: spec.Replace, Key: []string{"code"}})
	g.write(`{"code":"a","n":1}`)
	g.write(`{"code":"a"}`)
	g.wantRows("table t", "1 | a | NULL")
	g.write(append([]string{`{"code":"a","id":50}`}, slices.Repeat([]string{`{"code":"a","n":2}`}, 2*fewRounds)...)...)
	g.wantRows("table t", "50 | a | 2")
}
