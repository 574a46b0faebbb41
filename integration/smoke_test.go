package integration

import (
	"testing"
)

// The smoke tests are the short set that runs on every kind of stack.

func TestSmokeLoad(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 4)
	l.produce(20_000)
	for range 2 { // the second run finds nothing to do
		if code := startSink(t, "run", "-c", l.config(""), "--until-caught-up").Wait(); code != 0 {
			t.Fatalf("exit status %d, want 0", code)
		}
		l.checkOnce()
	}
}

func TestSmokeRebalance(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 4)
	config := l.config("")
	first := startSink(t, "run", "-c", config)
	l.produce(5000)
	l.awaitStored(1)
	second := startSink(t, "run", "-c", config)
	l.produce(5000)
	first.WaitForLog("revoked")
	second.WaitForLog("assigned")
	l.produce(5000)
	stopCleanly(t, first)
	l.produce(5000)
	l.awaitStored(l.produced)
	stopCleanly(t, second)
	l.checkOnce()
}

func TestSmokeRestart(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 4)
	l.produce(20_000)
	config := l.config("session.timeout.ms: 6000", "batch: {max_records: 100}")
	killed := startSink(t, "run", "-c", config)
	l.awaitStored(1)
	killed.Kill()
	l.produce(1000)
	if code := startSink(t, "run", "-c", config, "--until-caught-up").Wait(); code != 0 {
		t.Fatalf("exit status %d, want 0", code)
	}
	l.checkOnce()
}
