package feeds

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
	"github.com/lockstep-sink/lockstep/sink"
)

// newUpkeep is for a member of group g, and returns its log too.
func newUpkeep(t *testing.T, routes ...spec.Route) (*Upkeep, feeder, *strings.Builder) {
	t.Helper()
	member, log := newFeeder(t, migratedPool(t), routes...), new(strings.Builder)
	member.log = slog.New(slog.NewTextHandler(log, nil))
	return NewUpkeep(must(route.New(routes, member.pool, member.log)), member.Feeds, "g"), member, log
}

func TestAnotherGroupIsNamedOnceAndBeforeAnyRecord(t *testing.T) {
	t.Parallel()
	u, member, log := newUpkeep(t, spec.Route{Topic: "in", Table: "t"})
	stacktest.Rows(t, member.pool, `insert into lockstep.feeds values ('twin', 'in', 0, 'public.t', '', 0, null),
		('twin', 'in', 1, 'public.t', '', 0, null), ('g', 'in', 2, 'public.t', '', 0, null), ('ended', 'in', 0, 'public.t', '', 0, 5),
		('other table', 'in', 0, 'public.u', '', 0, null), ('other topic', 'out', 0, 'public.t', '', 0, null)`)
	for range 2 {
		if u.Look(t.Context()) || strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), "'twin'") {
			t.Fatalf("the log has:\n%s", log)
		}
	}
}

func TestTheHandlersForgetATopicThatHasLeft(t *testing.T) {
	t.Parallel()
	u, member, _ := newUpkeep(t, spec.Route{TopicPattern: ".+"}, spec.Route{Topic: "named", Table: "t"})
	before := map[string]*route.Topic{"named": must(u.router.Topic("named"))}
	for _, topic := range []string{"gone", "held"} {
		before[topic] = must(u.router.Topic(topic))
		if err := member.feed(topic, 0); err != nil {
			t.Fatal(err)
		}
	}
	u.forgetAfter = 0
	done := make(chan struct{})
	close(done)
	u.Follow(t.Context(), done, func() sink.Status {
		return sink.Status{Started: true, Partitions: []sink.PartitionStatus{{Topic: "held"}}}
	})
	for name, topic := range before {
		if kept := must(u.router.Topic(name)) == topic; kept != (name != "gone") {
			t.Errorf("the routes of %q are kept: %v", name, kept)
		}
	}
	if len(member.after) != 1 {
		t.Errorf("the offsets are %v", member.after)
	}
}
