package faults

import (
	"syscall"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

var _ = register(fault{name: "MemberIsKilledAtARandomMoment", area: "process", weight: 12, run: func(t *testing.T, w *world) {
	w.strike(t, "a member is killed", func(m *member) bool {
		time.Sleep(time.Duration(w.intN(200_000)) * time.Microsecond) // a batch comes every 100 ms
		w.end(t, m, syscall.SIGKILL, -1)
		w.replace(m)
		return true
	})
}})

var _ = register(fault{name: "MemberIsKilledInTheMiddleOfCopy", setUp: tapped, fits: isTapped, area: "process", weight: 6,
	run: func(t *testing.T, w *world) {
		w.strikeAt(t, "a member is killed in a COPY", atCopyEnd, func(m *member, c *stacktest.Caught) bool {
			if !w.reachesCopy(c) {
				c.Release()
				return false
			}
			w.end(t, m, syscall.SIGKILL, -1)
			w.replace(m)
			return true
		})
	}})

var _ = register(fault{name: "MemberIsKilledWithItsCommitOnTheWay", setUp: tapped, fits: isTapped, area: "process", weight: 6,
	run: func(t *testing.T, w *world) {
		w.strikeAt(t, "a dead member's COMMIT lands", atCommit, func(m *member, c *stacktest.Caught) bool {
			xid := w.transactionOf(t, c)
			w.end(t, m, syscall.SIGKILL, -1)
			defer w.replace(m)
			c.Deliver()
			return w.ended(xid, "committed")
		})
	}})

var _ = register(fault{name: "MemberIsRestarted", area: "process", weight: 8, run: func(t *testing.T, w *world) {
	w.strike(t, "a member stops", func(m *member) bool {
		w.end(t, m, syscall.SIGTERM, 0)
		w.replace(m)
		return true
	})
}})

// end sends a signal, and wants the exit status that shows it to be the cause.
func (w *world) end(t *testing.T, m *member, signal syscall.Signal, status int) {
	t.Helper()
	w.dismiss(m)
	m.Signal(signal)
	if got := m.Wait(); got != status {
		t.Fatalf("member %d exited with status %d after signal %d, want %d", m.Pid(), got, signal, status)
	}
}

// replace starts a member in place of one that has ended.
func (w *world) replace(m *member) {
	if m.tap != nil {
		m.tap.Close()
	}
	w.startMember()
}

// inCopy reports whether the backend waits for more of a COPY into events.
func (w *world) inCopy(c *stacktest.Caught) bool {
	return w.holds(`SELECT count(*) = 1 FROM pg_stat_progress_copy JOIN pg_stat_activity USING (pid)
		WHERE pid = $1 AND relid = 'events'::regclass AND wait_event = 'ClientRead' AND bytes_processed > 0`, c.Backend())
}

// reachesCopy is false for a COPY that has met a bad record, or fills another table.
func (w *world) reachesCopy(c *stacktest.Caught) bool {
	return within(300*time.Millisecond, func() bool { return w.inCopy(c) })
}
