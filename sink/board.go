package sink

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/board"
	"github.com/lockstep-sink/lockstep/internal/store"
)

type (
	recordBoard = board.Board[buffered]
	span        = board.Span[buffered]
)

// sharedBoard is where the sink's goroutines meet. It puts the board, which makes all
// their decisions, under a lock, and turns its wakeups into signals.
type sharedBoard struct {
	// Each signal has one goroutine that waits for it: the poller, the dispatcher and the claimer.
	fetching, writing, claiming signal
	// mustSteer says the same as fetching, and is cheap enough to check before each poll.
	mustSteer atomic.Bool

	mu    sync.Mutex
	board *recordBoard
}

func newSharedBoard(c Config) *sharedBoard {
	maxWait, caughtUpWait := c.Batch.waits()
	return &sharedBoard{
		fetching: newSignal(), writing: newSignal(), claiming: newSignal(),
		board: board.New[buffered](board.Limits{
			Writers: c.Writers, MaxRecords: c.Batch.MaxRecords, MaxBytes: c.Batch.MaxBytes,
			MaxWait: maxWait, CaughtUpWait: caughtUpWait, TargetTime: c.Batch.TargetTime,
			MaxHold: min(2*time.Second, c.pollInterval()/4),
		}),
	}
}

// do runs f under the lock, and wakes the goroutines for which that has brought news.
func (s *sharedBoard) do(f func(*recordBoard)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(s.board)
	wakeups := s.board.Wakeups()
	if wakeups&board.WakeFetching != 0 {
		s.mustSteer.Store(true)
		s.fetching.raise()
	}
	if wakeups&board.WakeWriting != 0 {
		s.writing.raise()
	}
	if wakeups&board.WakeClaiming != 0 {
		s.claiming.raise()
	}
}

// ask is [sharedBoard.do] for a function with a result.
func ask[T any](s *sharedBoard, f func(*recordBoard) T) (answer T) {
	s.do(func(b *recordBoard) { answer = f(b) })
	return answer
}

func (s *sharedBoard) assigned() []address.Partition { return ask(s, (*recordBoard).Assigned) }
func (s *sharedBoard) owned() []board.View           { return ask(s, (*recordBoard).Owned) }

// boardRows keeps what the board needs of the rows.
func boardRows(stored store.Rows) board.Rows {
	rows := make(board.Rows, len(stored))
	for id, row := range stored {
		rows[id] = board.Row{Position: row.Position, Token: row.Token, TopicID: row.TopicID, BadInARow: row.BadInARow}
	}
	return rows
}
