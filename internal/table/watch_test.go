package table

import (
	"testing"
)

func TestATriggerOnItsOwnTableSeesOneRowAtATime(t *testing.T) {
	t.Parallel()
	const sql = `create table t(id int primary key, main bool);
		create function demote(keep int) returns void language sql as 'update public.t set main = false where id <> keep and main';
		create function f() returns trigger language plpgsql as $$ begin perform demote(new.id); return new; end $$;`
	for _, mode := range []Mode{Insert, InsertIgnore, Upsert, Replace} {
		g := newTarget(t, sql+`create trigger f after insert on t for each row execute function f()`, Rules{Mode: mode})
		g.write(`{"id":1,"main":true}`, `{"id":2,"main":true}`)
		g.wantRows("select * from t order by 1", "1 | f", "2 | t")
	}
	g := newTarget(t, sql+`insert into t values (1, false), (2, true);
		create trigger f before update on t for each row when (new.main) execute function f()`, Rules{Mode: Update})
	g.write(`{"id":1,"main":true}`, `{"id":2,"main":true}`)
	g.wantRows("select * from t order by 1", "1 | f", "2 | t")
}

func TestATriggerOnAnotherTableOfTheSameNameKeepsRowsInSets(t *testing.T) {
	t.Parallel()
	g := newTarget(t, `create table t(id int primary key); create schema history; create table history.t(id int);
		create function f() returns trigger language plpgsql as $$ declare r t%rowtype; begin insert into history.t values (1); return null; end $$;
		create trigger f after insert on t for each statement execute function f()`, Rules{Mode: Upsert})
	g.write(`{"id":1}`, `{"id":2}`)
	g.wantRows("select count(*) from history.t", "1")
}
