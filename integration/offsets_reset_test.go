package integration

import (
	"log/slog"
	"slices"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/cluster"
	"github.com/lockstep-sink/lockstep/internal/command/offsets"
	"github.com/lockstep-sink/lockstep/internal/store"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func TestAFirstResetOfOnePartitionSaysWhereTheOthersStart(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 2)
	startSink(t, "offsets", "reset", "-c", l.config(""), "--partition", "0", "--to", "latest").
		expect(2, `^TOPIC.*\n.*\nWarning: \w+\[1\] has no stored offset, and will start at its earliest record[^\n]*\n$`)
}

func TestAResetToLatestDoesNotRewindASinkThatReadsOn(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 3)
	l.produce(9)
	startSink(t, "migrate", "-c", l.config("")).expect(0, "up to date")
	// Caught up, behind, and past the end of a truncated log.
	l.rows(`insert into lockstep.offsets (consumer_group, topic, partition, next_offset) values ($1, $1, 0, 3), ($1, $1, 1, 1), ($1, $1, 2, 7)`, l.topic)
	client, err := cluster.Open(cluster.Settings{Brokers: []string{stacktest.Brokers(t)}, Group: l.topic}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	plan, err := offsets.PlanReset(t.Context(), client, store.NewGroup(l.pool, l.topic), []string{l.topic}, nil, offsets.Place{Latest: true})
	if err != nil {
		t.Fatal(err)
	}
	l.rows(`update lockstep.offsets set next_offset = 5 where partition = 0`)
	if err := plan.Apply(t.Context()); err != nil {
		t.Fatal(err)
	}
	got := l.rows(`select next_offset, from_offset, to_offset from lockstep.offsets left join lockstep.gaps using (partition) order by partition`)
	if want := []string{"5 | NULL | NULL", "3 | 1 | 3", "3 | 7 | 3"}; !slices.Equal(got, want) {
		t.Errorf("offsets and their gaps: got %q, want %q", got, want)
	}
	if c := plan.Changes[0]; c.Offset != 5 || c.Rewound() != 0 {
		t.Errorf("the change is reported as to %d, with %d rewound", c.Offset, c.Rewound())
	}
}
