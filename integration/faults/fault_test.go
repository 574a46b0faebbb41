package faults

import "testing"

// fault is described in the package's comment.
type fault struct {
	name string
	// setUp shapes the world of the fault's named test. It may be nil.
	setUp func(*testing.T, *options)
	// fits says whether torture's world can take the fault. Nil means yes.
	fits func(*world) bool
	// run injects the fault, fails unless it fired, and heals it.
	run func(*testing.T, *world)

	// weight is how often torture draws the fault; default 1. Those that take under
	// a second have 25.
	weight int
	// area is what the fault breaks, if its proof still holds while faults of
	// other areas are under way. Torture runs a fault without an area alone.
	area string
}

var faults []fault

func register(f fault) bool {
	faults = append(faults, f)
	return true
}

func TestFault(t *testing.T) {
	t.Parallel()
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			o := options{targets: staged}
			if f.setUp != nil {
				f.setUp(t, &o)
			}
			w := newWorld(t, o)
			f.run(t, w)
			if f.area == "process" { // a member that is still starting does not yet catch SIGTERM
				w.awaitBalance(t)
			}
			w.awaitProgress(t)
			w.finish()
		})
	}
}
