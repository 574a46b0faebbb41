package faults

import (
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// Moments in a batch's transaction, by the request that the sink sends then.
func atBegin(r stacktest.Request) bool   { return r.Says("DECLARE lockstep_guard") }
func atCopyEnd(r stacktest.Request) bool { return r.EndsCopy }
func atCommit(r stacktest.Request) bool  { return r.Says("CLOSE lockstep_guard") && r.Says("COMMIT") }

// atDoubt is the read that follows a COMMIT without an answer.
func atDoubt(r stacktest.Request) bool { return r.Says("SKIP LOCKED") }

func tapped(_ *testing.T, o *options) { o.tapped = true }
func isTapped(w *world) bool          { return w.tapped }

// attemptLimit bounds each wait in one try at a fault, after which it is tried again.
const attemptLimit = 5 * time.Second

// strike gives inject one member after another, each to itself, until it reports
// that the fault fired. A fault can miss: the member has no partition just then,
// its batch meets a bad record, or another fault gets there first.
func (w *world) strike(t *testing.T, what string, inject func(*member) bool) {
	t.Helper()
	w.await(t, what, func() bool {
		members := w.running()
		if len(members) == 0 {
			return false
		}
		m := members[w.intN(len(members))]
		if !m.borrowed.TryLock() {
			return false
		}
		defer m.borrowed.Unlock()
		return !m.dismissed.Load() && w.owns(m) && inject(m)
	})
}

// strikeAt is strike, with the member held at a moment. inject must release or
// cut the connection.
func (w *world) strikeAt(t *testing.T, what string, moment func(stacktest.Request) bool, inject func(*member, *stacktest.Caught) bool) {
	t.Helper()
	w.strike(t, what, func(m *member) bool {
		caught := m.tap.Set(moment).Wait(attemptLimit)
		return caught != nil && inject(m, caught)
	})
}

// owns reports whether an offset row holds a claim of the member's.
func (w *world) owns(m *member) bool {
	return w.holds(`SELECT count(*) > 0 FROM lockstep.offsets WHERE claimed_by LIKE $1`, m.claimant())
}

// transactionOf returns the id of the transaction in which the backend waits for
// its client, or "".
func (w *world) transactionOf(t *testing.T, c *stacktest.Caught) (xid string) {
	_ = w.pool().QueryRow(t.Context(), `SELECT backend_xid::text FROM pg_stat_activity
		WHERE pid = $1 AND state = 'idle in transaction'`, c.Backend()).Scan(&xid)
	return xid
}

// is reports whether the transaction is "in progress", "committed" or "aborted".
func (w *world) is(xid, status string) bool {
	return w.holds(`SELECT pg_xact_status($1::text::xid8) = $2`, xid, status)
}

// ended waits for the transaction's end, and reports whether it has the status.
func (w *world) ended(xid, status string) bool {
	return xid != "" && within(attemptLimit, func() bool { return !w.is(xid, "in progress") }) && w.is(xid, status)
}

func within(limit time.Duration, cond func() bool) bool {
	for deadline := time.Now().Add(limit); !cond(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
