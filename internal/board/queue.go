package board

import "github.com/lockstep-sink/lockstep/internal/address"

// Entry is a record with what the board must know of it.
type Entry[R any] struct {
	Record R
	// Next is the position that follows the record.
	Next address.Position
	// Size is about what it costs in memory.
	Size int
}

// Queue holds a partition's records in blocks, so that it neither copies them as it
// grows nor keeps memory as it shrinks. The zero Queue is empty.
type Queue[R any] struct {
	blocks []*[blockSize]Entry[R]
	head   int // the first record's place in the first block
	len    int
}

const blockSize = 64

// Len returns the number of records.
func (q *Queue[R]) Len() int { return q.len }

// At returns the entry at place i, from 0.
func (q *Queue[R]) At(i int) *Entry[R] {
	i += q.head
	return &q.blocks[i/blockSize][i%blockSize]
}

// Push adds a copy of e at the end.
func (q *Queue[R]) Push(e *Entry[R]) {
	if q.head+q.len == len(q.blocks)*blockSize {
		q.blocks = append(q.blocks, new([blockSize]Entry[R]))
	}
	*q.At(q.len) = *e
	q.len++
}

// first returns the first n records without copying them. Another goroutine may read
// the result beside a Push, or a keep of none or at least n. A pop makes it void.
func (q *Queue[R]) first(n int) Queue[R] { return Queue[R]{q.blocks, q.head, n} }

// keep removes all records but the first n.
func (q *Queue[R]) keep(n int) {
	if n == 0 {
		*q = Queue[R]{}
		return
	}
	last := (q.head + n - 1) / blockSize
	clear(q.blocks[last][q.head+n-last*blockSize:])
	clear(q.blocks[last+1:])
	q.blocks, q.len = q.blocks[:last+1], n
}

// pop removes the first n records.
func (q *Queue[R]) pop(n int) {
	q.head, q.len = q.head+n, q.len-n
	if q.len == 0 {
		*q = Queue[R]{}
		return
	}
	used := q.head / blockSize
	clear(q.blocks[:used])
	q.blocks, q.head = q.blocks[used:], q.head%blockSize
	clear(q.blocks[0][:q.head])
}

// measure returns how many records, and bytes, it takes to reach either limit.
func (q *Queue[R]) measure(maxRecords, maxBytes int) (n, bytes int) {
	for n < q.len && n < maxRecords && bytes < maxBytes {
		bytes += q.At(n).Size
		n++
	}
	return n, bytes
}

// within returns how many records, up to maxRecords, fit in maxBytes.
func (q *Queue[R]) within(maxRecords, maxBytes int) int {
	n, bytes := q.measure(maxRecords, maxBytes)
	if n > 0 && bytes > maxBytes {
		n--
	}
	return n
}
