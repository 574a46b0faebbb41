package sink

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/cluster"
)

const (
	compareEvery = 4 * time.Second
	// maxDisagreements in a row outlast a revocation that is only slow: the 15
	// seconds that brokers allow between heartbeats by default, and flushTimeout.
	maxDisagreements = 9
)

// watchAssignment replaces a consumer that has missed a change of its assignment.
//
// Under group.protocol=consumer the coordinator tells of a change once, in the
// answer to a heartbeat, and the client does not ask again if that timed out.
// It then keeps the partitions that it should give up, and a new member stands idle.
func (s *Sink) watchAssignment(ctx context.Context) {
	if !s.config.kafkaSettings().ConsumerProtocol() {
		return
	}
	var id *cluster.Identity
	var held []address.Partition
	for disagreements := 0; sleep(ctx, compareEvery); {
		if nowID, nowHeld := s.identity.Load(), s.board.assigned(); nowID != id || !slices.Equal(nowHeld, held) {
			id, held, disagreements = nowID, nowHeld, 0 // it does follow rebalances
		}
		if err := s.compareAssignment(ctx, id, held); err == nil {
			disagreements = 0
		} else if disagreements++; disagreements == maxDisagreements {
			s.waits.note("the Kafka client has missed a rebalance; joining the group anew", err)
			s.restart.Store(true)
			disagreements = 0
		}
	}
}

// compareAssignment returns nil unless the coordinator disagrees. A member that
// it does not answer, or does not know, finds that out by its own heartbeats.
func (s *Sink) compareAssignment(ctx context.Context, id *cluster.Identity, held []address.Partition) error {
	if id == nil {
		return nil
	}
	if given, known := s.cluster.AssignmentOf(ctx, *id); known && !slices.Equal(given, held) {
		return fmt.Errorf("it holds [%s], and its coordinator says [%s]", summary(held), summary(given))
	}
	return nil
}
