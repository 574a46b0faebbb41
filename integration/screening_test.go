package integration

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestRowsThatConstraintsRefuseAreFoundTogetherAsIfOneAtATime(t *testing.T) {
	t.Parallel()
	const records, table = 240, `create domain small as int check (value < 1000);
		create table t (id int primary key, n int check (n >= 0), s small, name text not null, rev int);
		create sequence statements;
		create function tally() returns trigger language plpgsql as $$ begin perform nextval('statements'); return null; end $$;`
	for name, c := range map[string]struct {
		keys       int
		sql, route string
		// cost must not select more than most: halving alone gives more.
		cost string
		most int
	}{
		// Each attempt that is kept has a transaction id of its own.
		"new keys": {keys: 1 << 30, cost: "select count(distinct xmin::text) from t", most: 4},
		"a trigger": {keys: 1 << 30, sql: "create trigger tally before insert on t execute function tally()",
			cost: "select (last_value - 8) / (select count(*) from lockstep.dead_letters) from statements", most: 2},
		"keys that repeat": {keys: 60, route: ", version_column: rev"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			topic, random := stacktest.Topic(t, 1, nil), rand.New(rand.NewPCG(1, 2))
			messages := make([]stacktest.Message, records)
			for i := range messages {
				fields := `"n":1,"s":1,"name":"a"`
				if i%20 == 7 {
					fields = []string{`"n":-1,"s":1,"name":"a"`, `"n":1,"s":1000,"name":"a"`, `"n":1,"s":1,"name":null`, `"n":2`, `"n":-2,"name":"b"`}[i/20%5]
				}
				messages[i].Value = fmt.Appendf(nil, `{"id":%d,"rev":%d,%s}`, random.IntN(c.keys), i+random.IntN(100), fields)
			}
			stacktest.Produce(t, topic, messages...)
			var outcomes [][]string
			for _, size := range []int{records, 1} {
				url := stacktest.Database(t)
				l := &load{t: t, url: url, pool: stacktest.Pool(t, url)}
				l.runScript(table + c.sql)
				startSink(t, "run", "--until-caught-up", "-c", writeConfig(t, fmt.Sprintf(`{group: %[1]s-%[2]d, kafka: {brokers: %[3]q}, postgres: {url: %[4]q},
  batch: {max_records: %[2]d, target_time: 20s, timeout: 2m}, routes: [{topic: %[1]s, table: t, mode: upsert%[5]s}]}`,
					topic, size, stacktest.Brokers(t), url, c.route))).Wait()
				outcomes = append(outcomes, append(l.rows("select record_offset, error from lockstep.dead_letters order by 1"), l.rows("select * from t order by 1")...))
				if l.stored() != records {
					t.Fatalf("%d of %d records are stored", l.stored(), records)
				}
				if size > 1 && c.cost != "" {
					if got, err := strconv.Atoi(l.rows(c.cost)[0]); err != nil || got > c.most {
						t.Errorf("%s: got %d, want %d at most (%v)", c.cost, got, c.most, err)
					}
				}
			}
			if !slices.Equal(outcomes[0], outcomes[1]) {
				t.Errorf("in batches:\n%s\none at a time:\n%s", strings.Join(outcomes[0], "\n"), strings.Join(outcomes[1], "\n"))
			}
		})
	}
}
