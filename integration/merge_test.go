package integration

import (
	"strconv"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// The trigger stands in for a compressed hypertable of TimescaleDB, and gives its SQLSTATE.
func TestUpsertsGoIntoATableThatRefusesMerge(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	l.runScript(`drop table t; create table t(id int primary key, a int not null, b int); insert into t values (1, 1, 1), (2, 2, 2);
		create function no_merge() returns trigger language plpgsql as $$ begin
			if current_query() ~* 'merge into' then raise feature_not_supported; end if;
			return null;
		end $$;
		create trigger no_merge before insert or update or delete on t execute function no_merge()`)
	l.produceValues(`{"id":1,"b":10}`, `{"id":3,"a":3}`, `{"id":3,"b":30}`)
	stacktest.Produce(t, l.topic, stacktest.Message{Key: []byte("2")})
	p := startSink(t, "run", "--until-caught-up", "--give-up-after", "30s", "-c", l.routeConfig("table: t, mode: upsert"))
	p.expect(0, "4 rows")
	l.want(`select * from t order by 1`, "1 | 1 | 10", "3 | 3 | 30")
}

func TestAKeyWithoutOverlapsIsMatchedByEquality(t *testing.T) {
	t.Parallel()
	for mode, c := range map[string]struct {
		status int
		first  string
	}{"insert_ignore": {0, "1"}, "upsert": {4, "2"}} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			l := newLoad(t, 1)
			if version, _ := strconv.Atoi(l.rows(`show server_version_num`)[0]); version < 180000 {
				t.Skip("WITHOUT OVERLAPS needs PostgreSQL 18")
			}
			l.runScript(`drop table t; create extension btree_gist; create table t(id int, during int4range, n int, primary key (id, during without overlaps))`)
			l.produceValues(`{"id":1,"during":"[1,10)","n":1}`, `{"id":1,"during":"[1,10)","n":2}`,
				`{"id":1,"during":"[5,15)","n":3}`, `{"id":1,"during":"[10,20)","n":4}`)
			l.runRoute("table: t, mode: "+mode).expect(c.status, "Caught up")
			l.want(`select during, n from t order by 1`, "[1,10) | "+c.first, "[10,20) | 4")
		})
	}
}
