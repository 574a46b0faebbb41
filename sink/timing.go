package sink

import (
	"context"
	"time"
)

// signal wakes one goroutine. Signals that nobody has taken yet merge.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns after the signal or d, and reports false if ctx has ended. A nil
// signal makes it a sleep.
func (s signal) wait(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-s:
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func sleep(ctx context.Context, d time.Duration) bool { return signal(nil).wait(ctx, d) }

// finishWithin runs f, and leaves it running if it takes longer than d.
func finishWithin(d time.Duration, f func()) {
	done := newSignal()
	go func() {
		f()
		done.raise()
	}()
	done.wait(context.Background(), d)
}
