package write

import (
	"testing"

	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestATriggerOnItsOwnTableSeesOneRowAtATime(t *testing.T) {
	t.Parallel()
	const sql = `create table t(id int primary key, main bool);
		create function demote(keep int) returns void language sql as 'update public.t set main = false where id <> keep and main';
		create function f() returns trigger language plpgsql as $$ begin perform demote(new.id); return new; end $$;`
	for _, mode := range []spec.Mode{spec.Insert, spec.InsertIgnore, spec.Upsert, spec.Replace} {
		g := newTarget(t, sql+`create trigger f after insert on t for each row execute function f()`, shape.Rules{Mode: mode})
		g.write(`{"id":1,"main":true}`, `{"id":2,"main":true}`)
		g.wantRows("select * from t order by 1", "1 | f", "2 | t")
	}
	g := newTarget(t, sql+`insert into t values (1, false), (2, true);
		create trigger f before update on t for each row when (new.main) execute function f()`, shape.Rules{Mode: spec.Update})
	g.write(`{"id":1,"main":true}`, `{"id":2,"main":true}`)
	g.wantRows("select * from t order by 1", "1 | f", "2 | t")
}

func TestATriggerOnAnotherTableOfTheSameNameKeepsRowsInSets(t *testing.T) {
	t.Parallel()
	g := newTarget(t, `create table t(id int primary key); create schema history; create table history.t(id int);
		create function f() returns trigger language plpgsql as $$ declare r t%rowtype; begin insert into history.t values (1); return null; end $$;
		create trigger f after insert on t for each statement execute function f()`, shape.Rules{Mode: spec.Upsert})
	g.write(`{"id":1}`, `{"id":2}`)
	g.wantRows("select count(*) from history.t", "1")
}

func TestATriggerSeesOneRowAtATimeHoweverItReachesItsTable(t *testing.T) {
	t.Parallel()
	g := newSession(t)
	const demote = `update t set main = false where id <> new.id and main`
	for name, c := range map[string]struct{ more, body string }{
		"a view":  {`create view v as table t`, `update v set main = false where id <> new.id and main`},
		"EXECUTE": {``, `execute 'update t set main = false where id <> $1 and main' using new.id`},
		"another table's trigger": {`create table log(id int);
			create function g() returns trigger language plpgsql as $$ begin ` + demote + `; return new; end $$;
			create trigger g before insert on log for each row execute function g()`, `insert into log values (new.id)`},
	} {
		g.run(`drop schema public cascade; create schema public; create table t(id int primary key, main bool);` + c.more + `;
			create function f() returns trigger language plpgsql as $$ begin ` + c.body + `; return new; end $$;
			create trigger f after insert on t for each row execute function f()`)
		if err := g.use(shape.Rules{Mode: spec.Insert}); err != nil {
			t.Fatal(err)
		}
		g.write(`{"id":1,"main":true}`, `{"id":2,"main":true}`)
		if got := g.run("select id from t where main"); len(got) != 1 || got[0] != "2" {
			t.Errorf("through %s, the main rows are %v, want only 2", name, got)
		}
	}
}
