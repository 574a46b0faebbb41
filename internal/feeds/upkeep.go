package feeds

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/sink"
)

const (
	upkeepEvery = time.Second
	// lookTimeout bounds one search for hazards.
	lookTimeout = 10 * time.Second
)

// Upkeep follows a running sink as its topics come and go, off the path of the
// batches. It logs each [Hazard] once, and has the handlers forget the topics that
// have left. Only [sink.Config.OnStart] may call Look while Follow runs.
type Upkeep struct {
	router *route.Router
	feeds  *Feeds
	group  string
	logged map[Hazard]bool // those of the last look
	// forgetAfter outlasts a rebalance, so that a topic that comes straight back
	// keeps its plans.
	forgetAfter time.Duration
}

// NewUpkeep does no I/O.
func NewUpkeep(router *route.Router, feeds *Feeds, group string) *Upkeep {
	return &Upkeep{router: router, feeds: feeds, group: group, logged: map[Hazard]bool{}, forgetAfter: time.Minute}
}

// Look logs the hazards that are new, and reports whether it is worth trying again.
// The topics are those that the routes name and those that have offsets, which the
// engine stores for all partitions of a topic that it meets, whoever will own them.
func (u *Upkeep) Look(ctx context.Context) (again bool) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	stored, storedErr := u.feeds.group.StoredOffsets(ctx)
	partitions := map[string]int{}
	for _, topic := range u.router.Selection.Named() {
		partitions[topic] = 0
	}
	for _, row := range stored {
		partitions[row.Partition.Topic]++
	}
	hazards, err := Hazards(ctx, u.router, u.group, partitions)
	found := map[Hazard]bool{}
	for _, h := range hazards {
		if !u.logged[h] {
			u.feeds.log.Warn(h.Problem, "remedy", h.Remedy)
		}
		found[h], u.logged[h] = true, true
	}
	if err = errors.Join(storedErr, err); err != nil {
		// An outage or a missing grant holds up the batches too, and the engine names it.
		u.feeds.log.Debug("cannot look for hazards", "cause", err)
		return true
	}
	u.logged = found
	return false
}

// Follow returns when done is closed or ctx ends. It looks once the sink has started,
// and again when its topics change or a feed begins. After done it takes the look
// that is still due, so that a run that is over in a moment warns too.
func (u *Upkeep) Follow(ctx context.Context, done <-chan struct{}, status func() sink.Status) {
	ticker := time.NewTicker(upkeepEvery)
	defer ticker.Stop()
	var claimed []address.Partition
	var nextLook time.Time
	held, heldSince, due := map[string]bool{}, time.Now(), true
	for last := false; !last; {
		select {
		case <-ctx.Done():
			return
		case <-done:
			last = true
		case <-ticker.C:
		}
		s, before := status(), claimed
		if !s.Started { // the engine may be calling Look
			continue
		}
		claimed = nil
		for _, p := range s.Partitions {
			if held[p.Topic] = true; p.NextOffset >= 0 {
				claimed = append(claimed, address.Partition{Topic: p.Topic, Number: p.Partition})
			}
		}
		due = u.feeds.begun.Swap(false) || due || !last && !slices.Equal(claimed, before)
		if began := time.Now(); due && (last || began.After(nextLook)) {
			// Many tables make a look costly, and it is then taken less often.
			if due = u.Look(ctx); due {
				nextLook = time.Now().Add(lookTimeout)
			} else {
				nextLook = began.Add(10 * time.Since(began))
			}
		}
		if time.Since(heldSince) >= u.forgetAfter {
			u.keepOnly(held)
			held, heldSince = map[string]bool{}, time.Now()
		}
	}
}

// keepOnly has the handlers forget the other topics.
func (u *Upkeep) keepOnly(topics map[string]bool) {
	u.router.KeepOnly(topics)
	u.feeds.mu.Lock()
	maps.DeleteFunc(u.feeds.after, func(id address.Partition, _ int64) bool { return !topics[id.Topic] })
	u.feeds.mu.Unlock()
}
