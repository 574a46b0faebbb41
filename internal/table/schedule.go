package table

import (
	"slices"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// schedule puts rows into steps, such that each step is one statement with no
// key twice, and the steps in order leave what the rows would one at a time.
//
// It may reorder keys, merge writes and leave writes out, each only where
// nothing can tell. It need not foresee failures: a statement that fails has its
// batch split, down to the single record. It must only not succeed with another
// result.
type schedule struct {
	w    *Writer
	rows *Rows

	// lines are what goes into the stage: as many as there are rows.
	lines []line
	steps []step
	stale int // rows that are known to have no effect

	sets    []cellSet
	numbers map[cellSet]int32
	unions  map[[2]int32]int32
}

// line is a row, or a merge of rows of one key.
type line struct {
	row  int32 // its last row
	set  int32 // the cells that it has
	step int32
	// earlier is the line that a merged one takes its other cells from.
	earlier int32
}

type step struct {
	writes, deletes int
	// first and last are the lines between which all of its own lie.
	first, last int32
}

const (
	none = -1
	// checkOnly is the step of a line that is not applied. It is staged all the
	// same, so that a value that its type refuses is found.
	checkOnly = -1
	// exactSteps is how many statements are few enough to spare any cleverness.
	exactSteps = 16
)

// cellSet holds '1' for each cell that is there, and '0' for each absent one.
type cellSet string

func (c cellSet) has(cell int) bool { return c[cell] == '1' }

func newSchedule(w *Writer, rows *Rows) *schedule {
	s := &schedule{w: w, rows: rows, lines: make([]line, rows.count), numbers: map[cellSet]int32{}, unions: map[[2]int32]int32{}}
	set := slices.Repeat([]byte{'1'}, len(rows.columns))
	s.number(set) // a line starts with this one, number 0
	complete := !slices.ContainsFunc(rows.absent, func(n int) bool { return n > 0 })
	for row := range s.lines {
		s.lines[row] = line{row: int32(row), step: checkOnly, earlier: none}
		if complete {
			continue
		}
		for cell := range set {
			if set[cell] = '1'; len(rows.cell(row, cell)) == 0 {
				set[cell] = '0'
			}
		}
		s.lines[row].set = s.number(set)
	}
	return s
}

func (s *schedule) number(set []byte) int32 {
	n, ok := s.numbers[cellSet(set)]
	if !ok {
		n = int32(len(s.sets))
		s.sets = append(s.sets, cellSet(set))
		s.numbers[s.sets[n]] = n
	}
	return n
}

func (s *schedule) union(a, b int32) int32 {
	if a == b {
		return a
	}
	n, ok := s.unions[[2]int32{a, b}]
	if !ok {
		set := []byte(s.sets[a])
		for cell := range set {
			set[cell] |= s.sets[b][cell]
		}
		n = s.number(set)
		s.unions[[2]int32{a, b}] = n
	}
	return n
}

func (s *schedule) put(i, number int32) {
	if int(number) == len(s.steps) {
		s.steps = append(s.steps, step{first: i})
	}
	s.steps[number].last = i
	if s.lines[i].step = number; s.deletes(i) {
		s.steps[number].deletes++
	} else {
		s.steps[number].writes++
	}
}

func (s *schedule) linesOf(number int) []line {
	st := s.steps[number]
	return slices.DeleteFunc(slices.Clone(s.lines[st.first:st.last+1]), func(l line) bool { return int(l.step) != number })
}

func (s *schedule) deletes(i int32) bool { return s.rows.deletes[s.lines[i].row] }

// oneStep is for an INSERT, which takes a key twice.
func (s *schedule) oneStep() {
	for i := range s.lines {
		s.put(int32(i), 0)
	}
}

// stepEach is for a trigger that looks at the table's other rows. An AFTER trigger
// would see all of its statement's, and PostgreSQL refuses to write a row that a
// BEFORE trigger of the same statement has changed.
func (s *schedule) stepEach() {
	for i := range s.lines {
		s.put(int32(i), int32(i))
	}
}

// arrange takes the ranks of the rows' keys, and perhaps of their versions.
func (s *schedule) arrange(keys, versions []int32) {
	runs := s.runs(keys)
	if runs[len(runs)-1] >= exactSteps && !s.observed() {
		s.inRounds(keys, versions)
		return
	}
	for row, number := range runs {
		s.put(int32(row), number)
	}
}

// observed reports whether something could tell if a row were left out or moved.
func (s *schedule) observed() bool {
	shape := s.w.shape
	for cell, c := range s.w.columns { // such a column outlasts a write that replaces the rest
		outlasts := c.alwaysIdentity || c.PrimaryKey && s.w.Mode == spec.Replace && s.rows.absent[cell] > 0
		if outlasts && s.rows.absent[cell] < s.rows.count && !slices.Contains(s.w.key, cell) {
			return true
		}
	}
	// A foreign key acts on a delete, and on an update of another unique column.
	return shape.Triggered || shape.RowSecurity || shape.Referenced && (len(shape.unique) > 1 || slices.Contains(s.rows.deletes, true))
}

// runs returns a step for each row that keeps all rows and their order: a step
// ends where a key comes again. A foreign key acts at the end of a statement, so
// where there is one, a step also ends between writes and deletes.
func (s *schedule) runs(keys []int32) []int32 {
	lastStep := slices.Repeat([]int32{none}, len(keys))
	steps, deletes := make([]int32, len(keys)), s.rows.deletes
	var number int32
	for row, key := range keys {
		if lastStep[key] == number || s.w.shape.Referenced && row > 0 && deletes[row-1] != deletes[row] {
			number++
		}
		lastStep[key], steps[row] = number, number
	}
	return steps
}

// usedSets returns the sets of the writes that are applied.
func (s *schedule) usedSets() []cellSet {
	seen := make([]bool, len(s.sets))
	var used []cellSet
	for i, l := range s.lines {
		if l.step != checkOnly && !seen[l.set] && !s.deletes(int32(i)) {
			seen[l.set], used = true, append(used, s.sets[l.set])
		}
	}
	return used
}

// cell returns a cell that the line has, from the latest of its rows with it. The
// key is the earliest's, as it would be in a row that this one inserted.
func (s *schedule) cell(l *line, cell int) []byte {
	isKey := l.earlier != none && slices.Contains(s.w.key, cell)
	for l.earlier != none && (isKey || len(s.rows.cell(int(l.row), cell)) == 0) {
		l = &s.lines[l.earlier]
	}
	return s.rows.cell(int(l.row), cell)
}
