package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func (l *load) behindProxy() *stacktest.Proxy {
	proxy := stacktest.NewProxy(l.t, l.url)
	l.url = proxy.URL()
	return proxy
}

func checkNoFlood(t *testing.T, p *process) {
	t.Helper()
	if lines := strings.Count(p.Stderr(), "\n"); lines > 30 {
		t.Errorf("%d lines of log for one outage", lines)
	}
}

func TestPostgresDownAtTheStartIsWaitedFor(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 2)
	l.produce(1000)
	proxy := l.behindProxy()
	proxy.Down()
	p := startSink(t, "run", "-c", l.config(""), "--until-caught-up")
	p.WaitForLog("connection refused")
	proxy.Up()
	if code := p.Wait(); code != 0 {
		t.Fatalf("exit status %d, want 0", code)
	}
	l.checkOnce()
}

func TestPostgresDownDuringAnAssignmentIsWaitedFor(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 2)
	leaves := startSink(t, "run", "-c", l.config(""))
	l.produce(1000)
	l.awaitStored(l.produced)
	proxy := l.behindProxy()
	stays := startSink(t, "run", "-c", l.config(""))
	stays.WaitForLog("assigned")

	proxy.Down()
	stopCleanly(t, leaves)
	l.produce(1000)
	stacktest.Eventually(t, "the second assignment", func() bool { return strings.Count(stays.Stderr(), "assigned") >= 2 })
	stays.WaitForLog("connection refused")
	proxy.Up()
	l.awaitStored(l.produced)
	checkNoFlood(t, stays)
	stopCleanly(t, stays)
	l.checkOnce()
}

func TestAnOutageLongerThanThePollIntervalKeepsThePlaceInTheGroup(t *testing.T) {
	t.Parallel()
	const pollInterval = 8 * time.Second
	l := newLoad(t, 4)
	proxy := l.behindProxy()
	p := startSink(t, "run", "-c", l.config("max.poll.interval.ms: 8000", "batch: {max_bytes: 64KiB}"))
	l.produce(1000)
	l.awaitStored(l.produced)

	proxy.Down()
	l.produce(20_000) // more than the buffer holds
	p.WaitForLog("connection refused")
	time.Sleep(pollInterval + 3*time.Second) // the outage itself
	proxy.Up()
	l.awaitStored(l.produced)
	checkNoFlood(t, p)
	if log := p.Stderr(); strings.Count(log, "assigned") != 1 || strings.Contains(log, "lost the assignment") {
		t.Error("the sink lost its place in the group")
	}
	stopCleanly(t, p)
	l.checkOnce()
}

func TestSIGTERMDuringAnOutageStopsCleanly(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 2)
	proxy := l.behindProxy()
	p := startSink(t, "run", "-c", l.config(""))
	l.produce(10)
	l.awaitStored(l.produced)
	proxy.Down()
	l.produce(10)
	p.WaitForLog("connection refused")
	stopCleanly(t, p)
}

func answerHTTP(t *testing.T, port *stack.Port) {
	t.Helper()
	listener, err := port.Listen()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = conn.Read(make([]byte, 1024))
			_, _ = conn.Write([]byte("HTTP/1.1 503 Service Unavailable\r\n\r\n"))
			_ = conn.Close()
		}
	}()
}

func TestWhatCannotBeReachedIsNamedAndNotWaitedForWithoutEnd(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	unused, web := stacktest.Port(t), stacktest.Port(t)
	answerHTTP(t, web)

	for name, c := range map[string]struct{ brokers, topic, url, says string }{
		"a wrong password":      {stacktest.Brokers(t), l.topic, l.urlAs("postgres", "not-the-password"), "password authentication failed"},
		"an unknown topic":      {stacktest.Brokers(t), "misspelt", l.url, `topic "misspelt" does not exist`},
		"a broker that is none": {web.Addr(), l.topic, l.url, web.Addr()},
		"an unreachable broker": {unused.Addr(), l.topic, l.url, unused.Addr()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startSink(t, "run", "--brokers", c.brokers, "--topic", c.topic, "--postgres", c.url,
				"--group", l.topic, "--table", "t", "--until-caught-up", "--give-up-after", "8s")
			p.expectGivenUp(c.says)
			p.wantNoSecret("not-the-password")
			checkNoFlood(t, p)
		})
	}
}
