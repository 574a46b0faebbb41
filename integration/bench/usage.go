package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

// These read Linux's /proc. Elsewhere, and for the process 0, they return 0.

// tick is the unit of /proc/PID/stat.
const tick = 10 * time.Millisecond

func cpuTime(pid int) time.Duration {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 13 {
		return 0
	}
	user, _ := strconv.Atoi(string(fields[11]))
	system, _ := strconv.Atoi(string(fields[12]))
	return time.Duration(user+system) * tick
}

// peakMB is the most resident memory that the process has had.
func peakMB(pid int) float64 { return float64(stack.PeakBytes(pid)) / 1e6 }
