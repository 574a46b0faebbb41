package faults

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func onLocalPostgres(t *testing.T, o *options) {
	o.postgres = stacktest.LocalPostgres(t, stack.PostgresOptions{})
}

func hasLocalPostgres(w *world) bool { return w.postgres != nil && w.postgres.IsLocal() }

// sinkRole begins the name of a role that asPlainRole made.
const sinkRole = "sink_"

// asPlainRole has the members connect as a role that is no superuser. It owns the
// schema lockstep, and may use every table that the world makes later.
func asPlainRole(t *testing.T, o *options) {
	if o.url == "" && o.postgres != nil {
		o.url = o.postgres.URL()
	} else if o.url == "" {
		o.url = stacktest.Database(t)
	}
	u, err := url.Parse(o.url)
	must(t, err)
	role, password := sinkRole+strings.ToLower(rand.Text()), rand.Text()
	_, err = stacktest.Pool(t, o.url).Exec(t.Context(), fmt.Sprintf(`CREATE ROLE %[1]s LOGIN PASSWORD '%s';
		GRANT CREATE ON DATABASE %s TO %[1]s;
		ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO %[1]s`, role, password, u.Path[1:]))
	must(t, err)
	u.User = url.UserPassword(role, password)
	o.sinkURL = u.String()
}

// plainRole returns the members' role if asPlainRole made it, and otherwise "".
func (w *world) plainRole() string {
	if u, err := url.Parse(w.sinkURL); err == nil && strings.HasPrefix(u.User.Username(), sinkRole) {
		return u.User.Username()
	}
	return ""
}

// awaitCause returns once a member has logged a wait whose cause holds text.
func (w *world) awaitCause(t testing.TB, text string) {
	t.Helper()
	w.await(t, "a member waits, and says: "+text, func() bool {
		for _, m := range w.running() {
			for line := range strings.Lines(m.Stderr()) {
				if strings.Contains(line, "waiting") && strings.Contains(strings.ReplaceAll(line, `\"`, `"`), text) {
					return true
				}
			}
		}
		return false
	})
}

// awaitTraffic returns once the producer has sent half a second's records.
func (w *world) awaitTraffic(t testing.TB) {
	t.Helper()
	goal := w.producer.sent.count(acknowledged) + int(w.producer.rate.Load())/2
	w.await(t, "more records are sent", func() bool { return w.producer.sent.count(acknowledged) >= goal })
}

// awaitStandstill returns once records have arrived and no stored offset has
// moved. Unlike a line in the log, that is new each time that a fault fires.
func (w *world) awaitStandstill(t testing.TB) {
	t.Helper()
	w.await(t, "the stored offsets stand still", func() bool {
		before, err := w.stored()
		w.awaitTraffic(t)
		after, errAfter := w.stored()
		return err == nil && errAfter == nil && maps.Equal(before, after)
	})
}

var _ = register(fault{
	name:  "PostgresIsKilled",
	setUp: onLocalPostgres,
	fits:  hasLocalPostgres,
	run: func(t *testing.T, w *world) {
		// Only a recovery empties an unlogged table.
		w.exec(t, `CREATE UNLOGGED TABLE witness AS SELECT 1`)
		must(t, w.postgres.Crash())
		w.awaitCause(t, "failed to connect")
		w.awaitTraffic(t)
		must(t, w.postgres.Start())
		w.await(t, "the server has recovered from a crash", func() bool { return w.holds(`SELECT count(*) = 0 FROM witness`) })
		w.exec(t, `DROP TABLE witness`)
	},
})

var _ = register(fault{
	name:  "PostgresTurnsReadOnly",
	setUp: func(t *testing.T, o *options) { o.postgres = stacktest.OwnPostgres(t) },
	fits:  func(w *world) bool { return w.postgres != nil },
	run: func(t *testing.T, w *world) {
		w.exec(t, `ALTER SYSTEM SET default_transaction_read_only = on`)
		w.exec(t, `SELECT pg_reload_conf()`)
		w.awaitCause(t, "read-only")
		w.awaitStandstill(t)
		w.exec(t, `ALTER SYSTEM RESET default_transaction_read_only`)
		w.exec(t, `SELECT pg_reload_conf()`)
		w.await(t, "the server takes writes", func() bool { return w.holds(`SELECT NOT current_setting('transaction_read_only')::bool`) })
	},
})

// revoking is the fault that takes each privilege away in turn.
func revoking(name string, privileges ...[2]string) fault {
	return fault{
		name:  name,
		setUp: asPlainRole,
		fits:  func(w *world) bool { return w.plainRole() != "" },
		run: func(t *testing.T, w *world) {
			for _, p := range privileges {
				privilege, cause := p[0], p[1]
				w.exec(t, "REVOKE "+privilege+" FROM "+w.plainRole())
				w.awaitCause(t, "permission denied for "+cause)
				// One partition's bad record may be long in coming, and the others go on.
				if !strings.Contains(privilege, "dead_letters") {
					w.awaitStandstill(t)
				}
				w.exec(t, "GRANT "+privilege+" TO "+w.plainRole())
				w.awaitProgress(t)
			}
		},
	}
}

var _ = register(revoking("GrantOnTheTargetIsRevoked", [2]string{"INSERT ON events", "table events"}))

var _ = register(revoking("GrantsOnLockstepAreRevoked",
	[2]string{"UPDATE ON lockstep.offsets", "table offsets"},
	[2]string{"INSERT ON lockstep.dead_letters", "table dead_letters"},
	[2]string{"USAGE ON SCHEMA lockstep", "schema lockstep"}))

var _ = register(fault{
	name: "TableIsLocked",
	run: func(t *testing.T, w *world) {
		for _, c := range [][2]string{{"events", `lock table "events"`}, {"lockstep.offsets", "stored offsets: ERROR: canceling statement due to lock timeout"}} {
			table, cause := c[0], c[1]
			tx, err := w.pool().Begin(t.Context())
			must(t, err)
			defer tx.Rollback(t.Context())
			_, err = tx.Exec(t.Context(), "LOCK "+table+" IN EXCLUSIVE MODE")
			must(t, err)
			w.await(t, "a member waits for the lock", func() bool {
				return w.holds(`SELECT count(*) > 0 FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE NOT granted
					AND relation = $1::text::regclass AND datname = current_database() AND application_name LIKE 'lockstep %'`, table)
			})
			w.awaitCause(t, cause)
			must(t, tx.Rollback(t.Context()))
			w.awaitProgress(t)
		}
	},
})

var _ = register(fault{
	name: "TableIsRenamed",
	run: func(t *testing.T, w *world) {
		for _, table := range []string{"events", "lockstep.offsets"} {
			schema := table[:strings.Index(table, ".")+1]
			w.exec(t, "ALTER TABLE "+table+" RENAME TO elsewhere")
			w.awaitCause(t, `relation "`+table+`" does not exist`)
			w.awaitTraffic(t)
			w.exec(t, "ALTER TABLE "+schema+"elsewhere RENAME TO "+table[len(schema):])
			w.awaitProgress(t)
		}
	},
})

// What runs out of space is an index of the rows from now on: unlike the table, it
// fits on a small disk however long the world has run.
var _ = register(fault{
	name:  "DiskIsFull",
	setUp: onLocalPostgres,
	fits:  hasLocalPostgres,
	run: func(t *testing.T, w *world) {
		disk := stacktest.Disk(t, 64<<20)
		w.exec(t, `CREATE TABLESPACE small LOCATION '`+disk.Path()+`'`)
		next := stacktest.Rows(t, w.pool(), `SELECT last_value FROM events_seq_seq`)[0]
		w.exec(t, `CREATE INDEX recent ON events (seq, part, off, id, amount) TABLESPACE small WHERE seq > `+next)
		must(t, disk.Fill())
		w.awaitCause(t, "No space left on device")
		w.awaitStandstill(t)
		must(t, disk.Free())
		w.awaitProgress(t)
		w.exec(t, `DROP INDEX recent`)
		w.exec(t, `DROP TABLESPACE small`)
		w.exec(t, `CHECKPOINT`) // so that no later recovery looks for the disk
	},
})
