package sink

import (
	"errors"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
)

// splitter takes a batch through its records in order, in steps, and closes in
// on those that PostgreSQL refuses. It only decides; the writer makes the calls.
//
// The first step is the whole batch. A step that fails is halved, until a record
// fails alone, with all before it written.
type splitter struct {
	batch *batch
	// maxBadInARow is how many dead letters may follow each other in a
	// partition. A negative number is no limit.
	maxBadInARow int64

	total   int           // records in the batch; an index counts through its pieces
	bad     map[int]error // by index
	next    int           // the first index that is not dealt with
	size    int           // of the next step
	suspect int           // a step that ended here has failed
	lastBad int
	retried int
	guess   int // at the bad record, since the last one was found
	stride  int // the size to go on with after a bad record
	// replanned says that the session's cached plans were dropped for this batch.
	replanned bool
}

const noGuess = -1

func newSplitter(b *batch, maxBadInARow int64) *splitter {
	s := &splitter{batch: b, maxBadInARow: maxBadInARow, bad: map[int]error{}, lastBad: -1, retried: -1, guess: noGuess}
	for _, p := range b.pieces {
		s.total += p.records.len
	}
	s.size = s.total
	return s
}

func (s *splitter) finished() bool { return s.next == s.total }

// step is one call of the handler, and what follows if it succeeds.
type step struct {
	records  []Record // for the handler, each with its index
	end      int
	progress map[*piece]progress
	dead     []verdict
}

type verdict struct {
	record *Record
	cause  error
}

// plan returns the next step. It copies the records into buffer.
func (s *splitter) plan(buffer []Record) step {
	st := step{records: buffer[:0], end: min(s.next+s.size, s.total), progress: map[*piece]progress{}}
	first := 0
	for _, p := range s.batch.pieces {
		from, to := max(s.next-first, 0), min(st.end-first, p.records.len)
		pr := p.progress
		for i := from; i < to && pr.held == nil; i++ {
			switch cause := s.bad[first+i]; {
			case cause == nil:
				st.records = append(st.records, *p.records.at(i))
				st.records[len(st.records)-1].index = int32(first + i)
				pr.done, pr.badInARow = pr.done+1, 0
			case asksToStop(cause), blameless(cause), s.maxBadInARow >= 0 && pr.badInARow >= s.maxBadInARow:
				pr.held = cause
			default:
				st.dead = append(st.dead, verdict{p.records.at(i), cause})
				pr.done, pr.dead, pr.badInARow = pr.done+1, pr.dead+1, pr.badInARow+1
			}
		}
		if from < to {
			st.progress[p] = pr
		}
		first += p.records.len
	}
	return st
}

// blameless reports whether a record has failed for the operator's fault.
func blameless(cause error) bool {
	_, named := errors.AsType[rejected](cause)
	return !named && pgerr.FaultOf(cause) == pgerr.AtRecord
}

// rejected marks a cause that the handler gave, and so has laid at the record's door.
type rejected struct{ error }

func (r rejected) Unwrap() error { return r.error }

// succeeded moves past the step.
func (s *splitter) succeeded(st step) {
	for p, pr := range st.progress {
		p.progress = pr
	}
	s.next = st.end
	switch {
	case s.stride > 0:
		s.size, s.stride = s.stride, 0
	case s.next < s.suspect:
		s.size = max(1, (s.suspect-s.next)/2)
	default:
		s.size = min(2*s.size, s.total)
	}
}

// rejected notes the records that the handler named, by index.
func (s *splitter) rejected(causes map[int]error) {
	last := 0
	for index, cause := range causes {
		s.bad[index] = rejected{cause}
		last = max(last, index)
	}
	// A handler may name only the first bad record that it meets. Ending the
	// step there keeps it from going over the same records for each of them.
	s.size = last + 1 - s.next
}

// refused notes that PostgreSQL refused some record of the step.
func (s *splitter) refused(st step, cause error) {
	if len(st.records) > 1 {
		s.size, s.suspect = (st.end-s.next)/2, st.end
		// COPY says at which line it failed, and mostly a line is a record. That is
		// only a guess at where to cut, and one that has failed is not followed by
		// another.
		if line := pgerr.CopyLine(cause); line > 0 && line <= len(st.records) && s.guess == noGuess {
			s.guess = int(st.records[line-1].index)
			s.size, s.suspect = max(1, s.guess-s.next), s.guess+1
		}
		return
	}
	index := int(st.records[0].index)
	// Another writer may have inserted the key just after this one looked for it.
	// A second try sees that row, and may well succeed.
	if pgerr.Code(cause) == pgerr.Duplicate && s.retried != index {
		s.retried = index
		return
	}
	s.bad[index] = cause
	// The next bad record is likely about as far away as the last one was.
	// Going past it costs little where the guess is right.
	if s.stride = max(1, (index-s.lastBad)/2); s.guess == index && s.stride > 1 {
		s.stride *= 3
	}
	s.lastBad, s.suspect, s.guess = index, 0, noGuess
}
