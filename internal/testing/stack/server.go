package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"
	"time"
)

const (
	// startTimeout is long because several test processes may share two cores.
	startTimeout = 8 * time.Minute
	stopTimeout  = time.Minute
)

// A runner runs one server in one kind. Its data outlives stop, until remove.
type runner interface {
	start(ctx context.Context) error
	// stop sends the signal and waits for the end. It does nothing to a stopped server.
	stop(signal syscall.Signal) error
	running() bool
	// log returns the end of the server's output.
	log() string
	remove() error
}

// server is the life cycle that Kafka and Postgres share. Its methods must not
// be called concurrently.
type server struct {
	name        string
	port        *Port
	runner      runner
	answers     func(ctx context.Context) error
	clean, kill syscall.Signal
	// local takes the kind [Local], whichever is chosen.
	local bool
}

// CheckLocal says what to install if the machine cannot run the kind [Local].
func CheckLocal() error { return errors.Join(checkJava(), checkPostgres()) }

// Start starts a stopped server again, on the same port and data, and waits
// until it answers. It does nothing to a running one.
func (s *server) Start() error { return s.start(context.Background()) }

// Stop shuts the server down cleanly, closing its clients' connections.
func (s *server) Stop() error { return s.runner.stop(s.clean) }

// Kill ends the server at once, so that the next Start has to recover.
func (s *server) Kill() error { return s.runner.stop(s.kill) }

// Close ends the server and removes its data.
func (s *server) Close() error {
	defer s.port.Release()
	if s.runner == nil {
		return nil
	}
	return errors.Join(s.Kill(), s.runner.remove())
}

// open gives the server a port and a runner and starts it. If it fails, it leaves nothing behind.
func (s *server) open(ctx context.Context, create func(Kind) (runner, error)) error {
	kind := Local
	var err error
	if !s.local {
		if kind, err = Chosen(); err != nil {
			return err
		}
	}
	if s.port, err = ReservePort(); err != nil {
		return err
	}
	if s.runner, err = create(kind); err != nil {
		return errors.Join(fmt.Errorf("set up %s: %w", s.name, err), s.Close())
	}
	if err := s.start(ctx); err != nil {
		return errors.Join(err, s.Close())
	}
	return nil
}

func (s *server) start(ctx context.Context) error {
	if s.runner.running() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := s.runner.start(ctx); err != nil {
		return fmt.Errorf("start %s: %w", s.name, err)
	}
	for {
		err := s.answers(ctx)
		if err == nil {
			return nil
		}
		if !s.runner.running() {
			return fmt.Errorf("%s exited while starting:\n%s", s.name, s.runner.log())
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s does not answer: %w: %w\n%s", s.name, ctx.Err(), err, s.runner.log())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// assignments merges settings, later ones winning, into sorted name=value strings.
func assignments(layers ...map[string]string) []string {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	var out []string
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		out = append(out, name+"="+merged[name])
	}
	return out
}

// tail keeps as much of a log's end as an error message can carry.
func tail(log []byte) string {
	return string(log[max(0, len(log)-4096):])
}
