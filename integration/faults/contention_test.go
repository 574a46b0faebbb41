package faults

import (
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// Every writer of every member updates the same sums, slowly, and each in an
// order of its own. Left to PostgreSQL, nearly every batch would end in a deadlock.
var _ = register(fault{name: "WritersDeadlockOnTheSameKeys",
	setUp: func(_ *testing.T, o *options) { o.partitions, o.members = 8, 2 },
	run: func(t *testing.T, w *world) {
		before := w.deadlocks(t)
		w.exec(t, `INSERT INTO pace VALUES ('2 ms')`)
		defer w.exec(t, `DELETE FROM pace`)
		w.await(t, "batches deadlock", func() bool { return w.deadlocks(t) > before })

		const rounds = 8
		for range rounds {
			w.awaitProgress(t)
		}
		commits, deadlocks := rounds*w.producer.partitions(), w.deadlocks(t)-before
		t.Logf("%d deadlocks while each of %d partitions moved %d times", deadlocks, w.producer.partitions(), rounds)
		if deadlocks > commits/2 {
			t.Errorf("want at most %d", commits/2)
		}
	}})

func (w *world) deadlocks(t *testing.T) (n int) {
	t.Helper()
	stacktest.Eventually(t, "the count of deadlocks", func() bool {
		return w.pool().QueryRow(t.Context(), `SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()`).Scan(&n) == nil
	})
	return n
}
