package mapping

import (
	"hash/maphash"
	"sync"

	"github.com/lockstep-sink/lockstep/internal/record/envelope"
)

// echoes remembers the latest delete events, to tell the tombstone that follows one from
// a tombstone that is itself the delete, as in a flattened topic.
//
// The first kind has only the time at which it was sent. So where a producer repeats
// a delete, its tombstone would end the version that the key has got since.
type echoes struct {
	mu sync.Mutex
	// The events are in two generations, so that the older can be dropped.
	newer, older map[deleteEvent]bool
}

type deleteEvent struct {
	partition int32
	offset    int64
	key       uint64
}

const (
	// maxEchoes bounds a generation. A batch may be mapped again, so it is more than one record's worth.
	maxEchoes = 1 << 16
	// echoReach is how many offsets a tombstone may lie behind its event, with other producers' records between.
	echoReach = 16
)

// isEcho takes each delete, and reports whether it is the tombstone of an earlier one.
func (e *echoes) isEcho(in *input) bool {
	event := deleteEvent{in.Record.Partition, in.Record.Offset, maphash.Bytes(fingerprintSeed, in.Record.Key)}
	e.mu.Lock()
	defer e.mu.Unlock()
	if in.Tombstone {
		for range echoReach {
			if event.offset--; e.newer[event] || e.older[event] {
				return true
			}
		}
	} else if in.Operation == envelope.Delete {
		if e.newer == nil || len(e.newer) == maxEchoes {
			e.newer, e.older = map[deleteEvent]bool{}, e.newer
		}
		e.newer[event] = true
	}
	return false
}
