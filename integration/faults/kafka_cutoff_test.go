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

// Under this protocol the coordinator tells a member of each change only once.
var _ = register(fault{
	name: "MemberMissesItsAssignmentUnderTheConsumerProtocol",
	setUp: func(_ *testing.T, o *options) {
		o.members, o.properties = 1, map[string]string{"group.protocol": "consumer"}
	},
	fits: func(*world) bool { return false },
	run: func(t *testing.T, w *world) {
		first, filter := w.running()[0], newGroupFilter(t, w.sinkBrokers)
		w.startMemberBehind(filter)
		w.awaitBalance(t)
		w.end(t, first, syscall.SIGTERM, 0)
		w.awaitBalance(t)

		filter.loseAssignment.Store(true)
		w.startMember()
		w.await(t, "the member misses that it must give up partitions", func() bool { return !filter.loseAssignment.Load() })
		w.awaitBalance(t)
	},
})

func (w *world) startMemberBehind(filter *groupFilter) *member {
	direct := w.sinkBrokers
	defer func() { w.sinkBrokers = direct }()
	w.sinkBrokers = filter.brokers()
	return w.startMember()
}

// cutOff adds a member, and keeps its requests about the group from the brokers
// until the others have its partitions and it has logged the sign.
func cutOff(t *testing.T, w *world, sign string) {
	filter := newGroupFilter(t, w.sinkBrokers)
	m := w.startMemberBehind(filter)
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
	w.end(t, m, syscall.SIGTERM, 0)
	filter.close()
	w.awaitBalance(t)
}
