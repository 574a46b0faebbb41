package integration

import (
	"slices"
	"testing"
)

func TestARunningSinkAppliesEachRecordAfterAResetOnceMore(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 2)
	config := l.config("", "batch: {max_records: 50}")
	running := startSink(t, "run", "-c", config)
	l.produce(200)
	l.awaitStored(200)
	reset := []string{"offsets", "reset", "-c", config, "--topic", l.topic, "--partition", "1", "--to", "40"}

	startSink(t, reset...).expect(2, `(?s)BEFORE.*\s1 +100 +40 +60 +0\n.*second time.*into t`)
	if gaps := l.rows(`select from lockstep.gaps`); len(gaps) > 0 || l.stored() != 200 {
		t.Fatal("a reset without --yes changed something")
	}

	l.produce(10_000)
	startSink(t, append(reset, "--yes", "--json")...).expect(0, `^\{"applied":true,"changes":\[\{"topic":"\w+","partition":1,"from_offset":\d+,"to_offset":40,`)
	l.awaitStored(l.produced)
	stopCleanly(t, running)
	// Twice from 40 up to where the reset found the offset, and otherwise once.
	got := l.rows(`select count(*), count(*) filter (where n <> 1 + (p = 1 and o >= to_offset and o < from_offset)::int)
		from (select p, o, count(*) n from t group by p, o) rows, lockstep.gaps where reason = 'reset'`)
	if want := []string{"10200 | 0"}; !slices.Equal(got, want) {
		t.Errorf("records, and those applied a wrong number of times: got %v, want %v", got, want)
	}
}

func TestAResetGoesOnlyWhereTheLogIs(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	l.produce(3)
	config := l.config("")
	startSink(t, "migrate", "-c", config).expect(0, "up to date")
	reset := func(args ...string) *process {
		return startSink(t, append([]string{"offsets", "reset", "-c", config, "--yes"}, args...)...)
	}
	for says, args := range map[string][]string{
		"from 0 to 3":    {"--to", "4"},
		"no partition 7": {"--to", "earliest", "--partition", "7"},
		"no route":       {"--to", "earliest", "--topic", "other"},
		"--to takes":     {"--to", "soon"},
	} {
		reset(args...).expectRefusal(2, says)
	}
	for _, c := range []struct {
		to   string
		want int
	}{{"latest", 3}, {"2001-01-01", 0}, {"2999-01-01T00:00:00Z", 3}, {"2", 2}, {"earliest", 0}} {
		if reset("--to", c.to).expect(0, "The offsets are set"); l.stored() != c.want {
			t.Errorf("--to %s gave the offset %d, want %d", c.to, l.stored(), c.want)
		}
	}
}
