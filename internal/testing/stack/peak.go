package stack

import (
	"bytes"
	"fmt"
	"os"
)

// PeakBytes is the most resident memory that a running process has had. It is 0 once the
// process has ended, and off Linux. The Maxrss that a parent gets at the exit would not
// do, since Linux starts that at the parent's own peak.
func PeakBytes(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
	var kib int64
	_, _ = fmt.Sscan(string(rest), &kib)
	return kib << 10
}
