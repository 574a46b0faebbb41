package faults

import (
	"flag"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// takeOverWithin is how long after the session timeout a successor must write.
const takeOverWithin = 10 * time.Second

// The default keeps the bound below the batch timeout, at which the server would
// end a frozen transaction by itself.
var slack = flag.Duration("slack", 15*time.Second, "how much later than promised a successor may write, for a machine under load")

var _ = register(fault{name: "MemberFreezesWhileIdle", weight: 2, fits: hasSuccessor, run: func(t *testing.T, w *world) {
	w.awaitBalance(t)
	resume := w.producer.pause()
	defer resume()
	w.awaitCaughtUp(t)
	w.strike(t, "an idle member freezes", func(m *member) bool {
		w.freeze(t, m, resume)
		w.thaw(t, m)
		return true
	})
}})

var _ = register(fault{name: "MemberFreezesWithABuffer", weight: 3, setUp: tapped, fits: canFreezeAt, run: freezeWithABuffer})

var _ = register(fault{name: "MemberFreezesInATransaction", weight: 2, setUp: tapped, fits: canFreezeAt, run: freezeInATransaction})

var _ = register(fault{name: "MemberFreezesInATransactionUnderTheConsumerProtocol", run: freezeInATransaction,
	setUp: func(_ *testing.T, o *options) {
		o.tapped, o.properties = true, map[string]string{"group.protocol": "consumer"}
	},
	fits: func(w *world) bool { return canFreezeAt(w) && w.properties["group.protocol"] == "consumer" },
})

var _ = register(fault{name: "MemberFreezesInTheMiddleOfCopy", weight: 2, fits: canFreezeAt, run: freezeInCopy,
	setUp: func(_ *testing.T, o *options) { // with the sink's own timeouts
		o.tapped, o.properties = true, map[string]string{"session.timeout.ms": "", "heartbeat.interval.ms": ""}
	},
})

func hasSuccessor(w *world) bool { return w.members > 1 }
func canFreezeAt(w *world) bool  { return hasSuccessor(w) && w.tapped }

// freezeWithABuffer stops a member that has cut a batch from its buffer, and of
// whose transaction the server knows nothing yet. The batch goes on when another
// member has long written its records.
func freezeWithABuffer(t *testing.T, w *world) {
	w.awaitBalance(t)
	w.strikeAt(t, "a member freezes before a batch", atBegin, func(m *member, c *stacktest.Caught) bool {
		if !w.holds(`SELECT state = 'idle' FROM pg_stat_activity WHERE pid = $1`, c.Backend()) {
			c.Release()
			return false
		}
		w.freeze(t, m, func() {})
		c.Release()
		w.thaw(t, m)
		return true
	})
}

func freezeInATransaction(t *testing.T, w *world) {
	w.awaitBalance(t)
	w.strikeAt(t, "a member freezes before its COMMIT", atCommit, func(m *member, c *stacktest.Caught) bool {
		xid := w.transactionOf(t, c)
		if xid == "" {
			c.Release()
			return false
		}
		var open bool
		w.freeze(t, m, func() { open = w.is(xid, "in progress") })
		if open && !w.is(xid, "aborted") {
			t.Errorf("the successor writes, but the frozen transaction %s has not been aborted", xid)
		}
		c.Release()
		w.thaw(t, m)
		return open
	})
}

func freezeInCopy(t *testing.T, w *world) {
	w.awaitBalance(t)
	w.strikeAt(t, "a member freezes in a COPY", atCopyEnd, func(m *member, c *stacktest.Caught) bool {
		if !w.reachesCopy(c) {
			c.Release()
			return false
		}
		var copying bool
		w.freeze(t, m, func() { copying = w.inCopy(c) })
		if w.inCopy(c) {
			t.Error("the successor writes, but the frozen COPY goes on")
		}
		c.Release()
		w.thaw(t, m)
		return copying
	})
}

// freeze stops the member, calls frozen, and returns once others have claimed
// all its partitions and have written to each.
func (w *world) freeze(t *testing.T, m *member, frozen func()) {
	t.Helper()
	began := time.Now()
	m.Signal(syscall.SIGSTOP)
	frozen()
	w.await(t, "a successor writes", func() bool {
		return w.holds(`SELECT bool_and(claimed_by NOT LIKE $1 AND updated_at > claimed_at) FROM lockstep.offsets`, m.claimant())
	})
	late := time.Since(began) - w.sessionTimeout()
	t.Logf("the successor wrote %v after the session timeout of %v", late.Round(time.Millisecond), w.sessionTimeout())
	w.mu.Lock()
	w.slowestTakeOver = max(w.slowestTakeOver, late)
	w.mu.Unlock()
	if late > takeOverWithin+*slack {
		t.Errorf("that is later than the %v promised, with %v of slack", takeOverWithin, *slack)
	}
}

// thaw returns once the member has rejoined, and written to partitions of its own.
func (w *world) thaw(t *testing.T, m *member) {
	t.Helper()
	m.Signal(syscall.SIGCONT)
	w.await(t, "the old owner rejoins and writes", func() bool {
		return w.holds(`SELECT bool_and(updated_at > claimed_at) FROM lockstep.offsets WHERE claimed_by LIKE $1`, m.claimant())
	})
}

func (w *world) sessionTimeout() time.Duration {
	if w.properties["group.protocol"] == "consumer" {
		return 6 * time.Second // the broker's
	}
	if millis, err := strconv.Atoi(w.kafkaProperties()["session.timeout.ms"]); err == nil {
		return time.Duration(millis) * time.Millisecond
	}
	return 10 * time.Second // the sink's default
}
