package run

import (
	"os"
	"runtime"
)

// heapSlack is how much more garbage may gather between two collections. The
// Kafka client allocates eight objects for each record, and each collection marks
// every buffered record, so with Go's default that takes a tenth of the sink's time.
const heapSlack = 32 << 20

// spareCollections gives the heap that slack until the result is called, unless
// the user tunes the collector. GOGC cannot say this: it would multiply a large heap.
// The block is never touched, so it takes no memory itself.
func spareCollections() (end func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	block := make([]byte, heapSlack)
	return func() { runtime.KeepAlive(block) }
}
