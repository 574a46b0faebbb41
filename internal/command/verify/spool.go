package verify

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
)

// maxSpoolMemory is how much of a spool stays out of its file.
const maxSpoolMemory = 4 << 20

// tally is what the database has for one offset.
type tally struct {
	rows, deadLetters, discards int64
	// rewound are those of the dead letters and discards that came before a rewind.
	rewound int64
}

// run is a range of consecutive offsets with the same tally. A partition without holes
// is one run.
type run struct {
	first, length int64
	tally
}

// spool holds runs in memory, and beyond a limit in a file that has no name.
type spool struct {
	file    *os.File
	flushed int64
	tail    []byte
}

func (s *spool) size() int64 { return s.flushed + int64(len(s.tail)) }

func (s *spool) add(r run) (err error) {
	for _, n := range [...]int64{r.first, r.length, r.rows, r.deadLetters, r.discards, r.rewound} {
		s.tail = binary.AppendVarint(s.tail, n)
	}
	if len(s.tail) < maxSpoolMemory {
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "lockstep-verify-"); err == nil {
			err = os.Remove(s.file.Name())
		}
	}
	if err == nil {
		_, err = s.file.Write(s.tail)
	}
	if err != nil {
		return fmt.Errorf("cannot write a temporary file; set TMPDIR to a folder with room: %w", err)
	}
	s.flushed, s.tail = s.size(), s.tail[:0]
	return nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
}

// open returns the runs between two sizes of the spool, to which no more may be added.
func (s *spool) open(from, to int64) *runs {
	var r io.Reader = bytes.NewReader(s.tail[max(0, from-s.flushed):max(0, to-s.flushed)])
	if from < s.flushed {
		r = io.MultiReader(io.NewSectionReader(s.file, from, min(to, s.flushed)-from), r)
	}
	return &runs{r: bufio.NewReaderSize(r, int(min(to-from, 4096)))}
}

// runs reads a partition's tallies by rising offset.
type runs struct {
	r    *bufio.Reader
	head run
}

// next takes the next offset that has a tally, unless that is after last.
func (r *runs) next(last int64) (offset int64, t tally, ok bool, err error) {
	if h := &r.head; h.length == 0 {
		for i, n := range [...]*int64{&h.first, &h.length, &h.rows, &h.deadLetters, &h.discards, &h.rewound} {
			if *n, err = binary.ReadVarint(r.r); i == 0 && errors.Is(err, io.EOF) {
				return 0, tally{}, false, nil
			} else if err != nil {
				return 0, tally{}, false, fmt.Errorf("cannot read the temporary file: %w", err)
			}
		}
	}
	if offset = r.head.first; offset > last {
		return 0, tally{}, false, nil
	}
	r.head.first++
	r.head.length--
	return offset, r.head.tally, true, nil
}
