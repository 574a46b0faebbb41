package sink

// queue holds a partition's records in blocks, so that it neither copies them
// as it grows nor keeps memory as it shrinks.
type queue struct {
	blocks []*[blockSize]Record
	head   int // the first record's place in the first block
	len    int
}

const blockSize = 64

func (q *queue) at(i int) *Record {
	i += q.head
	return &q.blocks[i/blockSize][i%blockSize]
}

func (q *queue) push(r *Record) {
	if q.head+q.len == len(q.blocks)*blockSize {
		q.blocks = append(q.blocks, new([blockSize]Record))
	}
	*q.at(q.len) = *r
	q.len++
}

// first returns the first n records without copying them. The result may be read
// beside a push, and is void after a pop.
func (q *queue) first(n int) queue { return queue{q.blocks, q.head, n} }

// clone returns a copy of the first n records.
func (q *queue) clone(n int) (c queue) {
	for i := range n {
		c.push(q.at(i))
	}
	return c
}

// pop removes the first n records.
func (q *queue) pop(n int) {
	q.head, q.len = q.head+n, q.len-n
	if q.len == 0 {
		*q = queue{}
		return
	}
	used := q.head / blockSize
	clear(q.blocks[:used])
	q.blocks, q.head = q.blocks[used:], q.head%blockSize
	clear(q.blocks[0][:q.head])
}

// measure returns how many records, and bytes, it takes to reach either limit.
func (q *queue) measure(maxRecords, maxBytes int) (n, bytes int) {
	for n < q.len && n < maxRecords && bytes < maxBytes {
		bytes += q.at(n).size()
		n++
	}
	return n, bytes
}
