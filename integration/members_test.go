package integration

import (
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestAMillionRecordsLandOnceWhileMembersJoinLeaveAndDie(t *testing.T) {
	for name, properties := range protocols {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLoad(t, 8)
			config := l.config(properties, "batch: {max_records: 2000}")
			start := func() *process { return startSink(t, "run", "-c", config) }
			// Each change must come while records flow. A lock lets a backlog build up,
			// and a trigger slows the sinks down until the change is made.
			l.rows(`create function slow_down() returns trigger language plpgsql as
				$$ begin if (select slow from pace) then perform pg_sleep(0.2); end if; return null; end $$`)
			l.rows(`create table pace as select false slow`)
			l.rows(`create trigger slow_down after insert on t for each statement execute function slow_down()`)
			inFlight := func(change func()) {
				t.Helper()
				l.rows(`update pace set slow = true`)
				backlog, err := l.pool.Begin(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				defer backlog.Rollback(t.Context())
				if _, err := backlog.Exec(t.Context(), `lock t in share mode`); err != nil {
					t.Fatal(err)
				}
				before := l.produced
				l.produce(200_000)
				if err := backlog.Rollback(t.Context()); err != nil {
					t.Fatal(err)
				}
				l.awaitStored(before + 1)
				change()
				l.rows(`update pace set slow = false`)
				l.awaitStored(l.produced)
			}

			a := start()
			var b, c *process
			inFlight(func() {
				b = start()
				b.WaitForLog("assigned")
			})
			inFlight(func() {
				a.Kill()
				c = start()
			})
			inFlight(func() {
				c.WaitForLog("assigned")
				stopCleanly(t, b)
			})
			inFlight(func() {
				a, b = start(), start()
				b.WaitForLog("assigned")
			})
			inFlight(func() {
				c.Kill()
				stopCleanly(t, a)
			})
			stopCleanly(t, b)
			l.checkOnce()
		})
	}
}

func TestAStaticMemberThatRestartsGoesOnWithoutARebalance(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 4)
	config := func(id string) string { return l.config("session.timeout.ms: 120000, group.instance.id: " + id) }
	stays, restarts := startSink(t, "run", "-c", config("stays")), startSink(t, "run", "-c", config("restarts"))
	stacktest.Eventually(t, "both members own partitions", func() bool {
		var owners int
		_ = l.pool.QueryRow(t.Context(), `select count(distinct claimed_by) from lockstep.offsets`).Scan(&owners)
		return owners == 2
	})
	l.produce(1000)
	l.awaitStored(l.produced)
	revocations := strings.Count(stays.Stderr(), "revoked")

	restarts.Kill()
	l.produce(1000)
	restarts = startSink(t, "run", "-c", config("restarts"))
	l.awaitStored(l.produced)
	if now := strings.Count(stays.Stderr(), "revoked"); now != revocations {
		t.Errorf("the other member lost partitions %d times during the restart", now-revocations)
	}
	stopCleanly(t, stays, restarts)
	l.checkOnce()
}

func TestProcessesThatStartTogetherOnAnEmptyDatabaseAllFinish(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 6)
	l.produce(30_000)
	config := l.config("")
	var members []*process
	for range 3 {
		members = append(members, startSink(t, "run", "-c", config, "--until-caught-up"))
	}
	for _, p := range members {
		if code := p.Wait(); code != 0 {
			t.Errorf("exit status %d, want 0", code)
		}
	}
	l.checkOnce()
	if got, want := l.stored(), l.produced; got != want {
		t.Errorf("the offsets add up to %d, want %d", got, want)
	}
}
