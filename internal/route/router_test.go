package route

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestAbsentFieldsTakeDefaultsInOrderAndInOneCopy(t *testing.T) {
	f := setUp(t, `create domain tier as text default 'ba\sic';
		create table t(place bigserial, id int generated always as identity, n int default 1.6, tier tier, s varchar(9) default E'a\tb',
			at timestamptz default '2031-01-02Z', unset int default nullif(1, 1), plain int);
		create table copies(); create function note() returns trigger language plpgsql as 'begin insert into copies default values; return null; end';
		create trigger note after insert on t execute function note();
		set datestyle = 'SQL, DMY'; set timezone = 'Asia/Kolkata'`, spec.Route{})
	f.write(records(`{"plain":1}`, `{"id":50,"n":null,"tier":"gold","s":"\\D","at":1930795506,"unset":1}`, `{"n":7}`))
	f.exec("reset all")
	f.want("select * from t order by place",
		"1 | 1 | 2 | ba\\sic | a\tb | 2031-01-02 00:00:00+00 | NULL | 1",
		`2 | 50 | NULL | gold | \D | 2031-03-09 04:05:06+00 | 1 | NULL`,
		"3 | 2 | 7 | ba\\sic | a\tb | 2031-01-02 00:00:00+00 | NULL | NULL")
	f.want("select count(*) from copies", "1")
}

func TestAChangedTableNeedsNoRestart(t *testing.T) {
	f := setUp(t, `create domain d as int; create table t(id int, v int)`, spec.Route{})
	f.write(records(`{"id":0,"v":1}`))
	for _, step := range []struct{ change, record, want string }{
		{`alter table t alter v type numeric`, `{"id":1,"v":1.5}`, "1 | 1.5"},
		{`alter table t add w d`, `{"id":1,"w":2}`, "1 | NULL | 2"},
		{`alter table t alter v set default 3`, `{"id":1}`, "1 | 3 | NULL"},
		{`alter table t alter v set default 4`, `{"id":1}`, "1 | 4 | NULL"},
		{`alter domain d set default 5`, `{"id":1}`, "1 | 4 | 5"},
		{`alter table t drop w`, `{"id":1,"w":"x"}`, "1 | 4"},
		{`alter table t rename v to u`, `{"id":1,"u":6}`, "1 | 6"},
		{`alter table t rename to old; create table t(id int, u bytea)`, `{"id":1,"u":"AP8="}`, `1 | \x00ff`},
	} {
		f.exec(step.change + "; delete from t")
		f.write(records(step.record, `{"id":2,"v":0,"w":0}`))
		f.want("select * from t where id = 1", step.want)
	}
	f.exec("drop table t")
	if err := f.handle(records(`{"id":"x"}`)); sqlState(err) != "42P01" || errors.Is(err, ErrMismatch) {
		t.Errorf("with the table gone: %v", err)
	}
}

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func TestACallThatWaitedForAChangeSeesIt(t *testing.T) {
	f := setUp(t, `create table t(v int)`, spec.Route{})
	f.write(records(`{"v":1}`))
	change := must(f.Pool.Begin(t.Context()))
	defer change.Rollback(t.Context())
	must(change.Exec(t.Context(), `alter table t alter v type numeric`))
	done := make(chan error, 1)
	go func() { done <- f.handle(records(`{"v":1.5}`)) }()
	stacktest.Eventually(t, "the call waits for the lock", func() bool {
		return len(stacktest.Rows(t, f.Pool, `select 1 from pg_locks where relation = 't'::regclass and not granted`)) > 0
	})
	if err := errors.Join(change.Commit(t.Context()), <-done); err != nil {
		t.Fatal(err)
	}
	f.want("table t", "1", "1.5")
}

const partitioned = `create table t(n int) partition by list (n); create table t1 partition of t for values in (1);
	create table rest partition of t default partition by list (n);`

func TestAPartitionThatTurnsUnloggedStopsTheWrites(t *testing.T) {
	f := setUp(t, partitioned, spec.Route{})
	for range 3 {
		f.write(records(`{"n":1}`))
	}
	f.exec(`create unlogged table t2 partition of rest for values in (2)`)
	wantError(t, f.handle(records(`{"n":2}`)), "ALTER TABLE t2 SET LOGGED")
}

func TestStartSaysHowToMendAMismatch(t *testing.T) {
	f := setUp(t, "select", spec.Route{})
	const plain, server = `create table t(n int, g int generated always as (n) stored)`, `create foreign data wrapper w; create server s foreign data wrapper w;`
	for _, c := range []struct {
		sql     string
		columns columns
		want    string
	}{
		{`select`, nil, `table "t" does not exist`},
		{`create view t as select 1 n`, nil, "not a table"},
		{`create unlogged table t(n int)`, nil, "ALTER TABLE t SET LOGGED"},
		{partitioned + `create unlogged table t2 partition of rest default`, nil, "ALTER TABLE t2 SET LOGGED"},
		{server + partitioned + `create foreign table far partition of rest default server s`, nil, "far is a foreign table"},
		{`create table t()`, nil, "no column that can be written"},
		{plain, columns{"m": {From: spec.MustSource("offset")}}, `no column "m"`},
		{plain, columns{"g": {From: spec.MustSource("offset")}}, "is generated"},
		{plain, columns{"n": {Const: `"x"`}}, "not a whole number"},
		{plain, columns{"n": {From: spec.MustSource("value.n"), Unit: spec.Millis}}, "unit is for"},
		{`create table t(d date)`, columns{"d": {From: spec.MustSource("value.d"), Layout: "%d/%m"}}, "a year"},
	} {
		f.exec("drop schema public cascade; create schema public;" + c.sql)
		err := must(New([]spec.Route{{Topic: "in", Table: "t", Columns: c.columns}}, f.Pool, f.Router.log)).Start(t.Context())
		if wantError(t, err, c.want); !errors.Is(err, ErrMismatch) {
			t.Errorf("%v is no mismatch", err)
		}
	}
	if err := f.Start(t.Context()); err != nil {
		t.Errorf("a route that fits: %v", err)
	}
}

func TestPostgreSQLsErrorsArePassedOn(t *testing.T) {
	f := setUp(t, `create table t(words tsvector)`, spec.Route{})
	err := f.handle(records(`{"words":"fine"}`, `{"words":"'open"}`))
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || !strings.Contains(refusal.Where, "line 2, column words") {
		t.Errorf("a type's input error: %v", err)
	}
	f.exec("set role pg_monitor") // on the pool's one connection
	if err := f.Start(t.Context()); err != nil {
		t.Errorf("Start with a missing grant: %v", err)
	}
	if err := f.handle(records(`{"words":"fine"}`)); sqlState(err) != "42501" {
		t.Errorf("Handle with a missing grant: %v", err)
	}
}

func TestOverlappingCallsKeepTheirRowsApart(t *testing.T) {
	f := setUp(t, `create table t(n int, s text)`, spec.Route{})
	var calls sync.WaitGroup
	for n := 1; n <= 4; n++ {
		calls.Go(func() {
			record := fmt.Sprintf(`{"n":%d,"s":%q}`, n, strings.Repeat(fmt.Sprint(n), n*30000))
			for range 5 {
				if err := f.handle(slices.Repeat(records(record), 3)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	calls.Wait()
	f.want("select count(*) from t where s = repeat(n::text, n * 30000)", "60")
}

func TestAChangeToAFunctionThatATriggerCallsIsNoticed(t *testing.T) {
	f := setUp(t, `create table t(id int, main bool);
		create function inner_step(keep int) returns void language sql as '';
		create function outer_step(keep int) returns void language sql as 'select inner_step(keep)';
		create function f() returns trigger language plpgsql as $$ begin perform outer_step(new.id); return new; end $$;
		create trigger f after insert on t for each row execute function f()`, spec.Route{})
	f.write(records(`{"id":1}`))
	f.write(records(`{"id":2}`))
	f.exec(`create or replace function inner_step(keep int) returns void language sql as 'update t set main = false where id <> keep'`)
	f.write(records(`{"id":3,"main":true}`, `{"id":4,"main":true}`))
	f.want("select id from t where main", "4")
}

// The trigger hides the error of its stale plan, so that nothing could react to it.
func TestATriggerKeepsWorkingAfterAColumnIsRetyped(t *testing.T) {
	f := setUp(t, `create table t(v bigint); create table other(v bigint); insert into other values (1);
		create function look() returns trigger language plpgsql as $$
		declare o record;
		begin select v into o from other; new.v := new.v + o.v; return new; exception when others then return null; end $$;
		create trigger look before insert on t for each row execute function look()`, spec.Route{})
	f.write(records(`{"v":0}`))
	f.write(records(`{"v":1}`))
	f.exec(`alter table other alter v type numeric`)
	f.write(records(`{"v":2}`))
	f.exec(`alter table t alter v type float8`)
	f.write(records(`{"v":2.5}`))
	f.want("select v from t order by v", "1", "2", "3", "3.5")
}
