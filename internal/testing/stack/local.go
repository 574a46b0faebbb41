package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// localRunner runs a server as a child process, in a folder of its own.
type localRunner struct {
	dir   *Dir
	ports []*Port // further ports that the server listens on
	// setUp runs once, before the first start.
	setUp, serve []string
	env          []string
	user         *syscall.Credential // nil for this process's own
	orphaned     syscall.Signal
	process      *Process
}

// newLocalRunner makes the runner's folder and writes files into it, all owned by user.
func newLocalRunner(name string, user *syscall.Credential, files map[string]string) (*localRunner, error) {
	dir, err := NewDir(name)
	if err != nil {
		return nil, err
	}
	own := func(path string) error {
		if user == nil {
			return nil
		}
		return os.Chown(path, int(user.Uid), int(user.Gid))
	}
	for file, text := range files {
		path := filepath.Join(dir.Path, file)
		err = errors.Join(err, os.WriteFile(path, []byte(text), 0o600), own(path))
	}
	if err = errors.Join(err, own(dir.Path)); err != nil {
		return nil, errors.Join(err, dir.Remove())
	}
	return &localRunner{dir: dir, user: user, orphaned: syscall.SIGKILL}, nil
}

func (r *localRunner) start(ctx context.Context) error {
	if r.setUp != nil {
		if err := r.spawn(r.setUp); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.process.Done():
		}
		if err := r.process.Wait(); err != nil {
			return fmt.Errorf("%s: %w\n%s", r.setUp[0], err, r.log())
		}
		r.setUp = nil
	}
	return r.spawn(r.serve)
}

func (r *localRunner) spawn(argv []string) error {
	log, err := os.OpenFile(r.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = r.dir.Path
	cmd.Env = r.env
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: r.user}
	r.process, err = startProcess(cmd, r.orphaned)
	if r.user != nil && errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w: it runs as user %d, who must be able to reach it and %s", err, r.user.Uid, r.dir.Path)
	}
	return err
}

func (r *localRunner) stop(signal syscall.Signal) error {
	if !r.running() {
		return nil
	}
	return r.process.Stop(signal)
}

func (r *localRunner) running() bool { return r.process != nil && r.process.Running() }

func (r *localRunner) logPath() string { return filepath.Join(r.dir.Path, "server.log") }

func (r *localRunner) log() string {
	text, err := os.ReadFile(r.logPath())
	if err != nil {
		return err.Error()
	}
	return tail(text)
}

func (r *localRunner) remove() error {
	for _, p := range r.ports {
		p.Release()
	}
	return r.dir.Remove()
}
