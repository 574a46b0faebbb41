package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

var errNotLocal = errors.New("this takes a PostgreSQL that is not in a container")

// IsLocal reports whether the server is a process of this machine's.
func (p *Postgres) IsLocal() bool {
	_, ok := p.runner.(*localRunner)
	return ok
}

// StartReplica starts a copy of a local server that streams from it
// asynchronously. It has the same roles and passwords.
func (p *Postgres) StartReplica(ctx context.Context) (*Postgres, error) {
	if !p.IsLocal() {
		return nil, errNotLocal
	}
	replica := newPostgres(p.password, p.options)
	err := replica.open(ctx, func(Kind) (runner, error) { return localPostgres(replica.port, p.password, p.options, p) })
	if err != nil {
		return nil, err
	}
	return replica, nil
}

// Crash sends SIGKILL to a local server and to each of its processes, and
// returns when they are gone. Only the next Start frees their shared memory.
func (p *Postgres) Crash() error {
	r, ok := p.runner.(*localRunner)
	if !ok {
		return errNotLocal
	}
	if !r.running() {
		return nil
	}
	// Each child leads a process group of its own. While their parent is stopped
	// it starts no more of them, and reaps none, so their ids stay theirs.
	parent := r.process.Pid()
	if err := syscall.Kill(parent, syscall.SIGSTOP); err != nil {
		return err
	}
	children := childrenOf(parent)
	for _, pid := range children {
		_ = syscall.Kill(pid, syscall.SIGKILL) // Fails only if it has ended.
	}
	if err := r.stop(syscall.SIGKILL); err != nil {
		return err
	}
	// The server refuses to start while a process of the old one has its memory.
	deadline := time.Now().Add(stopTimeout)
	for _, pid := range children {
		for _, alive := parentOf(pid); alive; _, alive = parentOf(pid) {
			if time.Now().After(deadline) {
				return fmt.Errorf("process %d of PostgreSQL outlived SIGKILL by %s", pid, stopTimeout)
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	return nil
}

// childrenOf finds none on a system without /proc. There, PostgreSQL's processes
// end by themselves when they miss their parent.
func childrenOf(pid int) (children []int) {
	folders, _ := filepath.Glob("/proc/[0-9]*") // Fails only on a malformed pattern.
	for _, folder := range folders {
		child, _ := strconv.Atoi(filepath.Base(folder))
		if parent, alive := parentOf(child); alive && parent == pid {
			children = append(children, child)
		}
	}
	return children
}

func parentOf(pid int) (parent int, alive bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, false
	}
	// The state and the parent follow the name, which may itself hold a bracket.
	var state string
	_, err = fmt.Sscan(string(stat[strings.LastIndexByte(string(stat), ')')+1:]), &state, &parent)
	return parent, err == nil && state != "Z"
}
