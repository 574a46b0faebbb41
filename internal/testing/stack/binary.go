package stack

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
)

// BuildSink builds cmd/sink into dir and returns the binary's path. It has the
// race detector if this process does, unless flags for go build say otherwise.
// The working folder must be in the module.
func BuildSink(ctx context.Context, dir string, flags ...string) (string, error) {
	path := filepath.Join(dir, "sink")
	// Tables for a debugger take much of the linker's time, and no trace needs them.
	args := []string{"build", "-race=" + strconv.FormatBool(RaceDetector()), "-buildvcs=false", "-ldflags=-w", "-o", path}
	build := exec.CommandContext(ctx, "go", slices.Concat(args, flags, []string{"github.com/lockstep-sink/lockstep/cmd/sink"})...)
	// A build that is cut short leaves its work folder, so put that in dir too.
	build.Env = append(build.Environ(), "GOTMPDIR="+dir)
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build cmd/sink: %w\n%s", err, out)
	}
	return path, nil
}

// RaceDetector reports whether this process has it.
func RaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
