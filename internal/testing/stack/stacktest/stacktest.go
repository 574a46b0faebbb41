// Package stacktest gives tests real Kafka and PostgreSQL servers.
//
// A test binary shares one server of each, started on first use. Each test gets
// its own databases and topics, so tests can run in parallel. The package's
// TestMain must call [Main].
//
// Under go test -short, a test is skipped as soon as it asks for a server or for
// the binary. A new helper that starts anything must call [Slow] first.
package stacktest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

// patience bounds every wait. It is far more than any needs on an idle machine.
const patience = 2 * time.Minute

var (
	// serial makes names unique within the process.
	serial atomic.Int64

	closersMu sync.Mutex
	closers   []func() error
)

// Main runs the tests, stops the servers that they started, and exits.
func Main(m *testing.M) {
	code := m.Run()
	if code != 0 {
		kind, _ := stack.Chosen() // the test that needed a server has said why there is none
		fmt.Fprintln(os.Stderr, "stack:", kind)
	}
	closersMu.Lock()
	for _, closer := range closers {
		if err := closer(); err != nil {
			fmt.Fprintln(os.Stderr, "stacktest:", err)
			code = max(code, 1)
		}
	}
	closersMu.Unlock()
	os.Exit(code)
}

// Slow skips the test under go test -short.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out tests that need a server or the binary")
	}
}

func atExit(closer func() error) {
	closersMu.Lock()
	defer closersMu.Unlock()
	closers = append(closers, closer)
}

// bounded returns a context that, unlike the test's own, also works in a cleanup function.
func bounded() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), patience)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually polls cond until it holds. After two minutes it fails the test, naming what.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; !cond(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for: %s", patience, what)
		}
		time.Sleep(pause)
	}
}

// Port returns a port that nothing listens on, and that is the test's until it ends.
func Port(t testing.TB) *stack.Port {
	t.Helper()
	port, err := stack.ReservePort()
	check(t, err)
	t.Cleanup(port.Release)
	return port
}

var binary, plainBinary = buildOnce(), buildOnce("-race=false")

func buildOnce(flags ...string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		dir, err := stack.NewDir("bin")
		if err != nil {
			return "", err
		}
		atExit(dir.Remove)
		return stack.BuildSink(context.Background(), dir.Path, flags...)
	})
}

// Binary returns the path of cmd/sink, built once per test process, with the
// race detector if the tests have it.
func Binary(t testing.TB) string {
	t.Helper()
	Slow(t)
	path, err := binary()
	check(t, err)
	return path
}

// PlainBinary is [Binary] without the race detector, for a long test whose
// code other tests run too. go vet leaves nearly all of its packages in the build cache.
func PlainBinary(t testing.TB) string {
	t.Helper()
	Slow(t)
	if !stack.RaceDetector() {
		return Binary(t)
	}
	path, err := plainBinary()
	check(t, err)
	return path
}
