package integration

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestRowsThatOutgrowTheirRecordsStayUnderAGigabyte(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux caps a process's data")
	}
	l := newLoad(t, 1)
	// The trigger keeps the rows off the test server's disk.
	l.runScript(`alter table t add note text;
		create function forget() returns trigger language plpgsql as 'begin new.note := null; return new; end';
		create trigger forget before insert on t for each row execute function forget()`)
	record := func(items int) string {
		return `{"note":"` + strings.Repeat("x", 10_000) + `","items":[1` + strings.Repeat(",1", items-1) + `]}`
	}
	// One of a gigabyte, and then a batch whose records of 10 MB add up to 400.
	l.produceValues(append([]string{record(100_000)}, slices.Repeat([]string{record(1000)}, 40)...)...)

	config := l.routeConfig("table: t, split: value.items, columns: {id: item, note: value.note}")
	p := newProcess(t, "sh", "-c", `ulimit -d 1048576 && exec "$@"`, "sh",
		stacktest.PlainBinary(t), "run", "-c", config, "--until-caught-up", "--give-up-after", "5m").start()
	var peak int64
	stacktest.Eventually(t, "the sink ends", func() bool {
		peak = max(peak, stack.PeakBytes(p.Pid())>>20)
		return p.Exited()
	})
	p.expect(4, "40,000 rows, 1 dead letter")
	l.want(`select record_offset, substring(error from '64 MiB') from lockstep.dead_letters`, "0 | 64 MiB")
	if t.Logf("the peak was %d MiB", peak); peak == 0 || peak > 1024 {
		t.Errorf("the sink took %d MiB", peak)
	}
}

// Past 64 subtransactions, each snapshot on the server is marked as overflowed, and
// must look into pg_subtrans. An exported snapshot shows that mark.
func TestNoBatchOverflowsTheCacheOfSubtransactions(t *testing.T) {
	t.Parallel()
	server := stacktest.LocalPostgres(t, stack.PostgresOptions{})
	for name, c := range map[string]struct {
		value func(i int) string
		want  string
	}{
		"bad records": {func(i int) string { return fmt.Sprintf(`{"id":%d}`, i*(1-2*(i%2))) }, "50 rows, 49 dead letters"},
		"new columns": {func(i int) string { return fmt.Sprintf(`{"id":%d,"c%[1]d":1}`, i*(1-2*(i/98))) }, "98 rows, 1 dead letter"},
	} {
		t.Run(name, func(t *testing.T) {
			l := &load{t: t, topic: stacktest.Topic(t, 1, nil), url: server.URL(), pool: stacktest.Pool(t, server.URL())}
			l.runScript(`drop schema if exists lockstep cascade; drop table if exists t; create table t(id int check (id >= 0))`)
			// A batch that is short of time ends early, and would prove nothing.
			config := writeConfig(t, fmt.Sprintf("{group: %[1]s, kafka: {brokers: %[2]q}, postgres: {url: %[3]q}, batch: {target_time: 1m},"+
				" routes: [{topic: %[1]s, table: t, unknown_fields: add_column}]}", l.topic, stacktest.Brokers(t), l.url))
			startSink(t, "migrate", "up", "-c", config).expect(0, "")
			// A batch writes its dead letters last, and there waits for the test to look.
			l.runScript(`create or replace function gate() returns trigger language plpgsql as
					'begin set local lock_timeout = 0; perform pg_advisory_xact_lock_shared(1); return null; end';
				create trigger gate after insert on lockstep.dead_letters execute function gate()`)
			gate, err := l.pool.Begin(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			defer gate.Rollback(t.Context())
			if _, err := gate.Exec(t.Context(), `select pg_advisory_xact_lock(1)`); err != nil {
				t.Fatal(err)
			}
			values := make([]string, 99)
			for i := range values {
				values[i] = c.value(i)
			}
			l.produceValues(values...)

			p := startSink(t, "run", "--until-caught-up", "-c", config)
			stacktest.Eventually(t, "a batch has done its work", func() bool {
				return l.rows(`select count(*) from pg_locks where locktype = 'advisory' and not granted`)[0] == "1"
			})
			l.rows(`select pg_current_xact_id()`) // a snapshot lists only what is older than some finished transaction
			l.want(`select substring(pg_read_file('pg_snapshots/' || pg_export_snapshot()) from 'sof:\d')`, "sof:0")
			_ = gate.Rollback(t.Context())
			p.expect(4, c.want)
		})
	}
}
