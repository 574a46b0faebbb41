package sink

import (
	"slices"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// view is a partition as it stood when a question about it was asked. The
// methods that take one do nothing if the partition has changed since.
type view struct {
	partition *partition
	version   int
	id        address.Partition
	claim     claim
	row       store.Row
}

func (p *partition) view() view { return view{p, p.version, p.id, p.claim, p.row} }

func idsOf(views []view) []address.Partition {
	ids := make([]address.Partition, len(views))
	for i, v := range views {
		ids[i] = v.id
	}
	return ids
}

// views returns the partitions that are in no batch and have one of the claims.
func (b *board) views(claims ...claim) []view {
	b.mu.Lock()
	defer b.mu.Unlock()
	var views []view
	for id, p := range b.partitions {
		if !b.busy[id] && slices.Contains(claims, p.claim) {
			views = append(views, p.view())
		}
	}
	slices.SortFunc(views, func(v, w view) int { return address.Compare(v.id, w.id) })
	return views
}

// change runs f under the lock if the view is current.
func (b *board) change(v view, f func(*partition)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := v.partition; b.partitions[v.id] == p && p.version == v.version && !b.busy[v.id] {
		f(p)
	}
}

// become gives a partition a new claim, and has its records read again.
func (b *board) become(p *partition, c claim) {
	p.claim = c
	p.version++
	b.trim(p, 0, 0)
	if c == unclaimed || c == doubted {
		b.unsettled.raise()
	}
}

func (b *board) doubt(p *partition) { b.become(p, doubted) }

// suspect has the keeper look at a row that is not as it was left.
func (b *board) suspect(v view) { b.change(v, b.doubt) }

// own goes on from a row that has this process's token. If the row shows that
// an unanswered COMMIT went through, it returns that batch. It also reports
// whether the partition still has a failure to get over.
func (b *board) own(v view, row store.Row) (landed *batch, failing bool) {
	b.change(v, func(p *partition) {
		if pc := p.unanswered; pc != nil && row.Token == pc.row.Token && row.Offset != pc.row.Offset && row.Offset == pc.reached().Offset {
			b.count(pc)
			landed = pc.batch
		}
		if row.Token != p.row.Token || row.Offset != p.row.Offset { // what failed may be past
			p.backoff, p.parked = backoff{}, false
		}
		if goal, ok := b.goals[p.id]; ok {
			p.goal = goal
		}
		p.row, p.unanswered = row, nil
		b.become(p, owned)
		b.work.raise()
		failing = p.failures > 0
	})
	return landed, failing
}

// fence notes that a row has another token.
func (b *board) fence(v view, row store.Row) {
	b.change(v, func(p *partition) {
		p.row = row
		b.become(p, fenced)
	})
}

// reclaim has the keeper write a fresh token.
func (b *board) reclaim(v view) {
	b.change(v, func(p *partition) { b.become(p, unclaimed) })
}

// uncopied returns the partitions whose offset is to be copied to Kafka: those
// that have moved, and those that wait for the coordinator's word.
func (b *board) uncopied() []view {
	b.mu.Lock()
	defer b.mu.Unlock()
	var views []view
	for _, p := range b.partitions {
		if p.claim == fenced || p.claim == owned && p.copied != p.row.Offset {
			views = append(views, p.view())
		}
	}
	return views
}

// copied notes that the coordinator took the offsets.
func (b *board) copied(views []view) {
	b.mu.Lock()
	for _, v := range views {
		v.partition.copied = v.row.Offset
	}
	b.mu.Unlock()
	for _, v := range views {
		if v.claim == fenced {
			b.reclaim(v)
		}
	}
}

// aim sets where reading ends for a partition, unless that is set.
func (b *board) aim(id address.Partition, goal int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, ok := b.goals[id]; !ok {
		b.goals[id] = goal
	}
}

// distance is how many offsets lie between the rows and the goals. A row that
// is missing counts as being at 0.
func (b *board) distance(rows store.Rows) (n int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for id, goal := range b.goals {
		n += max(0, goal-rows[id].Offset)
	}
	return n
}
