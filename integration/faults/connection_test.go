package faults

import (
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// The server's own record of the transaction proves each of these faults.

var _ = register(fault{name: "CommitIsAppliedAndItsReplyLost", setUp: tapped, fits: isTapped, area: "connection", weight: 25, run: loseCommitReply})

func loseCommitReply(t *testing.T, w *world) {
	w.strikeAt(t, "a COMMIT lands unheard", atCommit, func(_ *member, c *stacktest.Caught) bool {
		defer c.Cut()
		xid := w.transactionOf(t, c)
		c.Mute()
		c.Deliver()
		return w.ended(xid, "committed")
	})
}

var _ = register(fault{name: "CommitIsDropped", setUp: tapped, fits: isTapped, area: "connection", weight: 25,
	run: func(t *testing.T, w *world) {
		w.strikeAt(t, "a COMMIT is dropped", atCommit, func(_ *member, c *stacktest.Caught) bool {
			xid := w.transactionOf(t, c)
			c.Cut()
			return w.ended(xid, "aborted")
		})
	}})

// The COMMIT lands after the sink has looked at its rows, and found them as they
// were before the batch.
var _ = register(fault{name: "CommitIsDeliveredLate", setUp: tapped, fits: isTapped, area: "connection", weight: 25,
	run: func(t *testing.T, w *world) {
		w.strikeAt(t, "a COMMIT lands late", atCommit, func(m *member, c *stacktest.Caught) bool {
			defer c.Cut()
			xid := w.transactionOf(t, c)
			trap := m.tap.Set(atDoubt)
			c.CutClient()
			first := trap.Wait(attemptLimit)
			if first == nil {
				return false
			}
			trap = m.tap.Set(atDoubt)
			first.Release()
			second := trap.Wait(attemptLimit) // which shows that the first has had its answer
			if second == nil {
				return false
			}
			second.Release()
			c.Deliver()
			return w.ended(xid, "committed")
		})
	}})

// The server never learns that the client has gone, so the backend keeps its rows.
var _ = register(fault{name: "CommitIsDroppedAndItsBackendLingers", setUp: tapped, fits: isTapped, area: "connection", weight: 2,
	run: func(t *testing.T, w *world) {
		w.strikeAt(t, "a backend lingers", atCommit, func(_ *member, c *stacktest.Caught) bool {
			defer c.Cut()
			xid := w.transactionOf(t, c)
			c.CutClient()
			lingers := w.is(xid, "in progress")
			w.awaitProgress(t)
			return lingers && w.ended(xid, "aborted")
		})
	}})

// As when a firewall forgets them: all of a member's connections at once, one of
// them in a COPY, which no timeout of the server ends.
var _ = register(fault{name: "ConnectionsGoSilent", fits: isTapped,
	setUp: func(_ *testing.T, o *options) { o.tapped, o.yaml = true, "batch: {timeout: 4s}" },
	run: func(t *testing.T, w *world) {
		w.awaitBalance(t)
		w.strikeAt(t, "a member's connections go silent", atCopyEnd, func(m *member, c *stacktest.Caught) bool {
			if !w.reachesCopy(c) {
				c.Release()
				return false
			}
			end := m.tap.Silence()
			defer end()
			w.awaitProgress(t)
			if w.inCopy(c) {
				t.Error("every partition moves, but the silent COPY goes on")
			}
			m.WaitForLog("did not end within the batch timeout")
			return true
		})
	}})
