package sink

import (
	"context"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
)

// copier copies the stored offsets to the group in Kafka, for lag tools. It has
// a goroutine of its own, since the client's commit can block for long.
//
// The coordinator takes a copy only from a current member, so a copy that is
// taken is also what lets a fenced partition be claimed again.
type copier struct {
	stop context.CancelFunc
	done chan struct{}
}

func (m *member) startCopier() *copier {
	ctx, stop := context.WithCancel(context.Background())
	c := &copier{stop: stop, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		for more := true; more; {
			more = sleep(ctx, time.Second)
			m.copyOffsets()
		}
	}()
	return c
}

// finish makes a last copy, if that is quick.
func (c *copier) finish() {
	c.stop()
	signal(c.done).wait(context.Background(), copyTimeout)
}

func (m *member) copyOffsets() {
	views := ask(m.board, (*recordBoard).Uncopied)
	if len(views) == 0 {
		return
	}
	offsets := make(map[address.Partition]int64, len(views))
	for _, v := range views {
		offsets[v.ID] = v.Row.Offset
	}
	if err := cluster.Copy(m.consumer, offsets); err != nil {
		m.config.Logger.Debug("cannot copy the offsets to Kafka yet", "cause", err) // as in any rebalance
		return
	}
	m.board.do(func(b *recordBoard) { b.Copied(views) })
}
