package stack

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// Process is a child that does not outlive this process. It has a process group
// of its own, so the terminal's Ctrl-C does not reach it.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// StartProcess starts cmd. If this process ends first, the child gets SIGKILL.
func StartProcess(cmd *exec.Cmd) (*Process, error) { return startProcess(cmd, syscall.SIGKILL) }

func startProcess(cmd *exec.Cmd, orphaned syscall.Signal) (*Process, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g, err := newGuard(`kill -"$1" -"$2"`, strconv.Itoa(int(orphaned)), strconv.Itoa(cmd.Process.Pid))
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		g.dismiss()
		close(p.done)
	}()
	return p, nil
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait waits for the end and returns what [exec.Cmd.Wait] did. It may be called
// many times, and the command's ProcessState is valid after it.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop sends the signal and waits for the end. A process that still runs a
// minute later is killed, and that is an error. Its exit status is not.
func (p *Process) Stop(signal syscall.Signal) error {
	if err := p.cmd.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-p.done:
		return nil
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill() // Fails only if it has just ended.
		<-p.done
		return fmt.Errorf("%s still ran %s after signal %d, and was killed", p.cmd.Path, stopTimeout, signal)
	}
}
