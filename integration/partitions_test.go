package integration

import (
	"cmp"
	"fmt"
	"testing"
	"time"
)

func TestAMissingPartitionHoldsACurrentRecordAndCostsAnOldOne(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		route string
		// insertOnly is for a role to which PostgreSQL does not show the refused row's key.
		insertOnly bool
		key        string // of the partitions, if not the column itself
	}{
		"expression":  {route: "table: t", key: "date_trunc('year', at at time zone 'UTC')"},
		"insert":      {route: "table: t"},
		"insert only": {route: "table: t", insertOnly: true},
		"upsert":      {route: "table: t, mode: upsert"},
		"sql":         {route: "mode: sql, columns: {id: {type: int}, at: {type: timestamptz}}, sql: 'insert into t select id, at from batch'"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLoad(t, 1)
			l.runScript(`drop table t; create table t(id int, at timestamptz) partition by range (` + cmp.Or(c.key, "at") + `);
				create table old partition of t for values from ('2000-01-01Z') to ('2001-01-01Z')`)
			if c.key == "" {
				l.rows(`alter table t add primary key (id, at)`)
			}
			if c.insertOnly {
				role := "inserter_" + l.rows(`select current_database()`)[0]
				l.runScript(fmt.Sprintf(`create role %s login password 'p'; grant insert on t to %[1]s; grant create on database %s to %[1]s`,
					role, l.rows(`select current_database()`)[0]))
				l.url = l.urlAs(role, "p")
			}
			inDays := func(id, days int) string {
				return fmt.Sprintf(`{"id":%d,"at":%q}`, id, time.Now().UTC().AddDate(0, 0, days).Format(time.RFC3339))
			}
			l.produceValues(`{"id":0,"at":"2000-06-01T00:00:00Z"}`, inDays(1, -9), inDays(2, 9), inDays(3, -6), inDays(4, 0), inDays(5, 6))

			p := l.runRoute(c.route)
			p.WaitForLog("create the partition")
			l.want(`select next_offset from lockstep.offsets`, "3")
			l.want(`select id from t`, "0")
			l.rows(`create table rest partition of t default`)
			p.expect(4, "2 dead letters")
			l.want(`select id from t order by 1`, "0", "3", "4", "5")
			l.want(`select record_offset from lockstep.dead_letters order by 1`, "1", "2")
		})
	}
}

func TestADateInsideATextKeyHoldsNothing(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	l.runScript(`drop table t; create table t(region text) partition by list (region); create table eu partition of t for values in ('eu')`)
	l.produceValues(`{"region":"test `+time.Now().Format(time.DateOnly)+`"}`, `{"region":"eu"}`)
	l.runRoute("table: t").expect(4, "1 row, 1 dead letter")
}
