package feeds

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
	"github.com/lockstep-sink/lockstep/sink"
)

func TestAReplayStaysOutOfAnotherTopicsTable(t *testing.T) {
	t.Parallel()
	pool := migratedPool(t)
	member := newFeeder(t, pool, spec.Route{TopicPattern: `(.+)\.(.+)`, Table: "{1}_{2}"})
	replay := func(topic string) error {
		return pgx.BeginFunc(t.Context(), pool, func(tx pgx.Tx) error {
			return member.ForReplay().Handle(t.Context(), tx, []sink.Record{{Topic: topic, Offset: 1}})
		})
	}
	if err := member.feed("a_b.c", 5); err != nil {
		t.Fatal(err)
	}
	wantError(t, replay("a.b_c"), "leads to table public.a_b_c")
	if err := replay("a_b.c"); err != nil {
		t.Error(err)
	}
	if got := stacktest.Rows(t, pool, `select topic, from_offset from lockstep.feeds`); len(got) != 1 || got[0] != "a_b.c | 5" {
		t.Errorf("the feeds are %q", got)
	}
}
