package run

import (
	"os"
	"runtime/debug"
)

// keepHeapSmall has garbage collected when the heap has grown by half, where Go would
// wait until it has doubled. Most of the heap is records' bytes, which the collector need
// not look into, so that costs little time. A user who tunes the collector is left to it.
func keepHeapSmall() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(50)
	}
}
