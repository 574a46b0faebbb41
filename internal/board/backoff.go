package board

import "time"

// Backoff spaces out the tries at something that keeps failing: from 100 ms, doubling
// up to 3 seconds. The zero Backoff has not failed.
type Backoff struct {
	// RetryAt is when the next try is due.
	RetryAt  time.Time
	failures int
}

// Fail notes a failure.
func (b *Backoff) Fail(now time.Time) {
	b.RetryAt = now.Add(min(100*time.Millisecond<<b.level(), 3*time.Second))
	b.failures++
}

// Failing reports whether there has been a failure.
func (b *Backoff) Failing() bool { return b.failures > 0 }

// level counts the failures up to where the pause stops growing.
func (b *Backoff) level() int { return min(b.failures, 6) }
