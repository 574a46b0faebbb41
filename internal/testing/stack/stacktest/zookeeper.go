package stacktest

import (
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

// ZooKeeper starts a server that is removed when the test ends, and returns its address.
func ZooKeeper(t testing.TB) string {
	t.Helper()
	Slow(t)
	need(t, stack.CheckZooKeeper())
	server, err := stack.StartZooKeeper(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	return server.Addr()
}
