package registry

import "time"

// Grace is how long a sink waits before it believes that the registry lacks a
// schema, since one that loads or fails over says the same of schemas that it has.
const Grace = 30 * time.Second

// rememberFor is how long after its last sighting a schema that has outlasted the
// grace is still spared another.
const rememberFor = time.Hour

// grace decides whether a missing schema is still worth a wait. It has one clock
// for all schemas, so that a topic full of unknown ids waits once.
type grace struct {
	period time.Duration
	// since and latest span the present run of misses, which a quiet period ends.
	since, latest time.Time
	// emptySince is when the registry was first seen to lack a schema that it once
	// gave. It is zero while the registry has that schema.
	emptySince time.Time
	failures   map[Lookup]failure
}

// failure is what became of the last request for a schema that has not come yet.
type failure struct {
	// unanswered means that the registry was unavailable.
	unanswered bool
	// refused is when the schema was last given up on, if ever.
	refused time.Time
}

// waits takes note of a miss, and reports whether it is too soon to believe it.
// empty says that the registry also lacks a schema that it once gave.
func (g *grace) waits(l Lookup, empty bool, now time.Time) bool {
	if !empty {
		g.emptySince = time.Time{}
	} else if g.emptySince.IsZero() {
		g.emptySince = now
	}
	waits := now.Sub(g.emptySince) < g.period
	before := g.failures[l]
	// A schema that is known to be missing leaves the clock alone: it must neither
	// wait again, nor use up the grace of others.
	if now.Sub(before.refused) > rememberFor {
		if before.unanswered || now.Sub(g.latest) > g.period {
			g.since = now
		}
		g.latest = now
		waits = waits || now.Sub(g.since) < g.period
	}
	if !waits {
		before.refused = now
	}
	g.remember(l, failure{refused: before.refused})
	return waits
}

// unanswered takes note of an outage. A registry that comes back from one may
// well be loading, so the next miss of this schema starts the clock again.
func (g *grace) unanswered(l Lookup) {
	g.remember(l, failure{unanswered: true, refused: g.failures[l].refused})
}

// found takes note of a schema. If it had failed, that trouble is over, and the
// next gets a whole grace.
func (g *grace) found(l Lookup) {
	if _, failed := g.failures[l]; failed {
		delete(g.failures, l)
		g.latest = time.Time{}
	}
	g.emptySince = time.Time{}
}

func (g *grace) remember(l Lookup, f failure) {
	for other := range g.failures {
		if len(g.failures) < maxCached {
			break
		}
		delete(g.failures, other)
	}
	g.failures[l] = f
}
