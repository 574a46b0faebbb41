package stacktest

import (
	"os"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

// NeedLocal is for a test that starts servers with the option Local. Where the
// machine cannot run them, it skips the test and says what to install. If
// LOCKSTEP_STACK is set, it fails the test instead.
func NeedLocal(t testing.TB) {
	t.Helper()
	Slow(t)
	switch err := stack.CheckLocal(); {
	case err == nil:
	case os.Getenv("LOCKSTEP_STACK") != "":
		t.Fatalf("this test needs servers of the local kind: %v", err)
	default:
		t.Skipf("this test needs servers of the local kind: %v", err)
	}
}
