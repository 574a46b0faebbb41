package faults

import (
	"context"
	"sync"
	"testing"
	"time"
)

// background runs f until its context ends, which stop or the test's end brings
// about. Both wait for f to return.
func background(t testing.TB, f func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { f(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// gate lets tests pause a background loop. A gate left shut blocks nobody.
type gate struct {
	mu      sync.Mutex
	shutFor int
}

// pass runs f unless the gate is shut.
func (g *gate) pass(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shutFor == 0 {
		f()
	}
}

// shut waits for a pass that is under way.
func (g *gate) shut() (open func()) {
	add := func(n int) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.shutFor += n
	}
	add(1)
	return sync.OnceFunc(func() { add(-1) })
}
