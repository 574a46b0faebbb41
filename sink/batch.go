package sink

import (
	"sync"
	"time"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/store"
)

// batch is what one transaction tries to commit: pieces of the partitions of
// one topic. A topic that waits therefore holds up no other.
type batch struct {
	topic  string
	pieces []*piece
	began  time.Time
	alone  bool // it runs while no other batch of the group does
	retry  bool // its one partition has failed before

	// Set by the writer.
	handler     Handler
	dead        []store.DeadLetter
	afterCommit []func()
	handled     int           // records that are written or dead letters
	handling    time.Duration // the time of the handler's calls that succeeded
	savepoints  int           // the most that one of those calls made
	once        sync.Once
}

// piece is the head of one partition's queue.
type piece struct {
	batch     *batch
	partition *partition // for the board alone
	id        address.Partition
	row       store.Row
	records   queue
	end       address.Position // may lie past the last record
	progress
}

// progress is how far a transaction has got with a piece.
type progress struct {
	done      int // records that are written or dead letters
	dead      int
	badInARow int64
	// held is why the record after those has failed, if it may not become a dead
	// letter. The piece ends before it.
	held error
}

// reached is the position that goes with the piece's progress.
func (p *piece) reached() address.Position {
	switch p.done {
	case p.records.len:
		return p.end
	case 0:
		return p.row.Position
	}
	return p.records.at(p.done - 1).after()
}

// moves take the offset rows to the ends of the pieces.
func (b *batch) moves() []store.Move {
	moves := make([]store.Move, len(b.pieces))
	for i, p := range b.pieces {
		moves[i] = store.Move{Partition: p.id, Token: p.row.Token, From: p.row.Offset, To: p.end, BadInARow: p.hopedBadInARow()}
	}
	return moves
}

func (p *piece) hopedBadInARow() int64 {
	if p.records.len == 0 {
		return p.row.BadInARow
	}
	return 0
}

// corrections take them from there to where the transaction really got.
func (b *batch) corrections() []store.Move {
	var moves []store.Move
	for _, p := range b.pieces {
		if p.reached() != p.end || p.badInARow != p.hopedBadInARow() {
			moves = append(moves, store.Move{Partition: p.id, Token: p.row.Token, From: p.end.Offset, To: p.reached(), BadInARow: p.badInARow})
		}
	}
	return moves
}

// announce runs the handler's AfterCommit functions, once.
func (b *batch) announce() {
	b.once.Do(func() {
		for _, f := range b.afterCommit {
			f()
		}
	})
}
