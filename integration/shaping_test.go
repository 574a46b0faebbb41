package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
	"github.com/lockstep-sink/lockstep/migrations"
)

func TestEachCommandTakesAComputedHistoryWithOnlyTheDocumentedGrants(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	if err := migrations.Up(t.Context(), l.pool); err != nil {
		t.Fatal(err)
	}
	role := "shaping_" + l.topic
	l.runScript(fmt.Sprintf(`create role %s login password 'hunter2';
		create table plans(plan text, seats int); insert into plans values ('free', 1);
		create table versions(id int, plan text, share int, valid_from timestamptz, valid_to timestamptz, primary key (id, valid_from));
		create table log(plan text, p int, o bigint);
		revoke all on database %s from public; revoke all on schema public from public; revoke all on all functions in schema lockstep from public;
		grant connect, temporary on database %[2]s to %[1]s; grant usage on schema lockstep, public to %[1]s;
		grant execute on function lockstep.fail to %[1]s; grant select on lockstep.goose_db_version to %[1]s;
		grant select, insert, update on lockstep.offsets, lockstep.feeds to %[1]s; grant insert on lockstep.dead_letters, lockstep.gaps to %[1]s;
		grant select, insert, update, delete on versions to %[1]s; grant insert on log to %[1]s`, role, l.rows(`select current_database()`)[0]))
	routes := fmt.Sprintf(`{topic: %s, table: versions, mode: history, key_columns: id, where: "plan <> 'draft'", inputs: {chosen: value.plan},
		columns: {share: {sql: "60 / coalesce((select seats from plans where plan = chosen), 0)"}}},
		{topic: %[1]s, table: log, columns: {plan: {sql: upper(plan)}, p: partition, o: offset}}`, l.topic)
	routes = strings.Join(strings.Fields(routes), " ")
	limited, owner := verifyConfig(t, l.urlAs(role, "hunter2"), routes), verifyConfig(t, l.url, routes)
	values := []string{`{"id":1,"plan":"free"}`, `{"id":1,"plan":"team"}`, `{"id":2,"plan":"team"}`, `{"id":1,"plan":"draft"}`}
	for i, value := range values {
		stacktest.Produce(t, l.topic, stacktest.Message{Value: []byte(value), Time: time.Unix(1_900_000_000+int64(i), 0)})
	}

	startSink(t, "check", "-c", limited).expect(4, "permission denied for table plans")
	l.runScript("grant select on plans to " + role)
	startSink(t, "check", "-c", limited).expect(0, "")
	p := newSink(t, "preview", "-c", limited, "--file", "-")
	p.cmd.Stdin = strings.NewReader(values[0] + "\n" + values[3])
	p.start().expect(0, `(?s)share +60.*FREE.*does not meet where is a delete`)

	startSink(t, "run", "-c", limited, "--until-caught-up").expect(4, "2 dead letters")
	l.runScript(`insert into plans values ('team', 5)`)
	startSink(t, "dead-letters", "-c", owner, "replay", "--all", "--allow-overwrite").expect(0, "Replayed 2 dead letters")
	l.want(`select id, share, extract(second from valid_from)::int - 40, extract(second from valid_to)::int - 40 from versions order by 1, 3`,
		"1 | 60 | 0 | 3", "2 | 12 | 2 | NULL")
	expectVerified(t, owner, 0, "records=4 rows=4")
}
