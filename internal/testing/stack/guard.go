package stack

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// A guard is a shell that cleans up if this process ends first: on Ctrl-C, a
// panic, a test's timeout or SIGKILL. It waits on a pipe that only this process
// holds. Linux's parent-death signal would not do: it removes no files, macOS
// lacks it, and it fires when the starting thread ends.
type guard struct {
	shell *exec.Cmd
	pipe  io.WriteCloser
}

// newGuard arranges for script to run with args as $1, $2 and so on.
func newGuard(script string, args ...string) (*guard, error) {
	shell := exec.Command("/bin/sh", append([]string{"-c", "read -r _ && exit; " + script, "lockstep-guard"}, args...)...)
	// Its own process group keeps the terminal's Ctrl-C from it.
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start a clean-up guard: %w", err)
	}
	return &guard{shell, pipe}, nil
}

// dismiss ends the guard without running its script. It fails only if the
// guard is gone already, which serves as well.
func (g *guard) dismiss() {
	_, _ = io.WriteString(g.pipe, "\n")
	_ = g.shell.Wait()
}

// Dir is a temporary folder that does not outlive this process.
type Dir struct {
	Path  string
	guard *guard
}

// NewDir makes a folder with name in its name.
func NewDir(name string) (*Dir, error) {
	path, err := os.MkdirTemp("", "lockstep-"+name+"-")
	if err != nil {
		return nil, err
	}
	// A server that is being killed may write a last file, hence the further tries.
	g, err := newGuard(`for try in 1 2 3 4 5; do rm -rf "$1"; sleep 1; [ -e "$1" ] || exit; done`, path)
	if err != nil {
		_ = os.Remove(path)
		return nil, err
	}
	return &Dir{path, g}, nil
}

// Remove removes the folder with all that is in it.
func (d *Dir) Remove() error {
	defer d.guard.dismiss()
	return os.RemoveAll(d.Path)
}
