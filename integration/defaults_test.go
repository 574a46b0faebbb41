package integration

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// hostileDefaults are settings that a database, a role or a URL may give the sink's
// sessions, and that must change nothing in its tables.
var hostileDefaults = []string{
	"default_transaction_isolation=serializable", "default_transaction_deferrable=on",
	"datestyle=SQL,DMY", "intervalstyle=sql_standard", "timezone=Asia/Kathmandu", "timezone_abbreviations=Australia",
	"extra_float_digits=-10", "bytea_output=escape", "array_nulls=off", "xmloption=document",
	"standard_conforming_strings=off", "backslash_quote=off", "quote_all_identifiers=on", "transform_null_equals=on",
	"row_security=off", "exit_on_error=on", "search_path=nowhere,public,pg_catalog",
	"enable_nestloop=off", "enable_seqscan=off", "lock_timeout=1ms",
}

// withDefaults returns a database's URL with settings for each session.
func withDefaults(databaseURL string, settings ...string) string {
	options := url.QueryEscape("-c " + strings.Join(settings, " -c "))
	return databaseURL + "&options=" + strings.ReplaceAll(options, "+", "%20")
}

// runRoute starts a sink that catches up with the load's topic, by a route with the given keys.
func (l *load) runRoute(keys string) *process {
	l.t.Helper()
	return startSink(l.t, "run", "--until-caught-up", "-c", l.routeConfig(keys))
}

func (l *load) routeConfig(keys string) string {
	l.t.Helper()
	return writeConfig(l.t, fmt.Sprintf("{group: %[1]s, kafka: {brokers: %[2]q}, postgres: {url: %[3]q}, routes: [{topic: %[1]s, %[4]s}]}",
		l.topic, stacktest.Brokers(l.t), l.url, keys))
}

func (l *load) produceValues(values ...string) {
	l.t.Helper()
	messages := make([]stacktest.Message, len(values))
	for i, value := range values {
		messages[i].Value = []byte(value)
	}
	stacktest.Produce(l.t, l.topic, messages...)
}

func TestABatchThatWaitedBehindAlterTableSeesTheNewTable(t *testing.T) {
	t.Parallel()
	for level, c := range map[string]struct{ alter, want string }{
		`repeatable\ read`: {`alter table t alter v type bigint`, "(2,20)"},
		`serializable`:     {`alter table t add w int`, "(2,20,7)"},
	} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			l := newLoad(t, 1)
			l.runScript(`drop table t; create table t(id int primary key, v int); insert into t values (1, 1), (2, 2)`)
			l.url = withDefaults(l.url, "default_transaction_isolation="+level)
			p := startSink(t, "run", "-c", l.routeConfig("table: t, mode: upsert"))
			p.WaitForLog("assigned")

			altering, err := l.pool.Begin(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			defer altering.Rollback(t.Context())
			if _, err := altering.Exec(t.Context(), c.alter); err != nil {
				t.Fatal(err)
			}
			stacktest.Produce(t, l.topic, stacktest.Message{Value: []byte(`{"id":2,"v":20,"w":7}`)}, stacktest.Message{Key: []byte("1")})
			stacktest.Eventually(t, "a batch waits for the table", func() bool {
				return slices.Equal(l.rows(`select count(*) from pg_locks where relation = 't'::regclass and not granted`), []string{"1"})
			})
			if err := altering.Commit(t.Context()); err != nil {
				t.Fatal(err)
			}
			l.awaitStored(2)
			l.want(`select t from t`, c.want)
		})
	}
}

func TestADefaultTimeoutDoesNotCutTheSinksStatementsShort(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	// The event trigger slows the migrations, and the other the batch.
	l.runScript(`create function slow() returns trigger language plpgsql as 'begin perform pg_sleep(1.2); return new; end';
		create trigger slow before insert on t for each row execute function slow();
		create function slow_ddl() returns event_trigger language plpgsql as
			$$ begin perform pg_sleep(1.2) from pg_event_trigger_ddl_commands() where object_identity = 'lockstep.feeds' limit 1; end $$;
		create event trigger slow on ddl_command_end execute function slow_ddl()`)
	timeouts := []string{"statement_timeout=1s", "idle_in_transaction_session_timeout=1s"}
	if l.rows(`select current_setting('transaction_timeout', true)`)[0] != "NULL" {
		timeouts = append(timeouts, "transaction_timeout=1s")
	}
	l.url = withDefaults(l.url, timeouts...)
	l.produce(1)
	l.runRoute("table: t").expect(0, "1 row,")
}

// A role named lockstep has the sink's schema first in its search_path.
func TestARouteNeverFillsOneOfTheSinksOwnTables(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	l.rows(`create table feeds(id int)`)
	l.url = withDefaults(l.url, "search_path=lockstep,public")
	l.produce(1)
	l.runRoute("table: feeds").expectRefusal(2, "with its schema")
	l.runRoute("table: public.feeds").expect(0, "1 row,")
}
