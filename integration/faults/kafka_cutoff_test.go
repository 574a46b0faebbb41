package faults

import (
	"strings"
	"syscall"
	"testing"
	"time"
)

// Under this protocol only the coordinator ends a session, so a member that does
// not hear from it goes on believing in its assignment.
var _ = register(fault{
	name: "MemberIsCutOffFromItsCoordinator",
	setUp: func(_ *testing.T, o *options) {
		o.members, o.properties = 1, map[string]string{"group.protocol": "consumer"}
	},
	fits: func(w *world) bool { return w.properties["group.protocol"] == "consumer" && w.members < w.partitions },
	run:  func(t *testing.T, w *world) { cutOff(t, w, "its offset row has another claim") },
})

var _ = register(fault{
	name:  "ClassicMemberIsCutOffFromItsCoordinator",
	setUp: func(_ *testing.T, o *options) { o.members = 1 },
	fits:  func(w *world) bool { return w.properties["group.protocol"] != "consumer" && w.members < w.partitions },
	run:   func(t *testing.T, w *world) { cutOff(t, w, "lost the assignment") },
})

// cutOff adds a member, and keeps its requests about the group from the brokers
// until the others have its partitions and it has logged the sign.
func cutOff(t *testing.T, w *world, sign string) {
	direct := w.sinkBrokers
	filter := newGroupFilter(t, direct)
	w.sinkBrokers = filter.brokers()
	m := w.startMember()
	w.sinkBrokers = direct
	w.awaitBalance(t)

	filter.cut.Store(true)
	w.await(t, "the others take the member's partitions, and it notices", func() bool {
		return strings.Contains(m.Stderr(), sign) &&
			w.holds(`SELECT count(*) = 0 FROM lockstep.offsets WHERE claimed_by LIKE $1`, m.claimant())
	})
	// A member looks at its rows every 2 seconds, and asks the coordinator every
	// second. A row that it took back would stay its own for at least as long.
	passed, quietUntil := filter.passed.Load(), time.Now().Add(5*time.Second)
	w.await(t, "the member goes on talking to the brokers", func() bool {
		if w.owns(m) {
			t.Fatal("the member that is cut off has taken a partition back")
		}
		return time.Now().After(quietUntil) && filter.passed.Load() > passed && filter.dropped.Load() > 0
	})
	w.awaitProgress(t)

	filter.heal()
	w.awaitBalance(t)
	w.awaitProgress(t)
	w.dismiss(m)
	if m.Signal(syscall.SIGTERM); m.Wait() != 0 {
		t.Errorf("the member exited with status %d, want 0", m.Wait())
	}
	filter.close()
	w.awaitBalance(t)
}
