package orders

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/lockstep-sink/lockstep/internal/stack"
)

// Sink is a `sink run` process.
type Sink struct {
	*stack.Process
	cmd     *exec.Cmd
	logPath string
}

// StartSink runs a sink with the default config, plus any further flags. It
// ends with the rig at the latest.
func (r *Rig) StartSink(group, topic, table string, flags ...string) (*Sink, error) {
	log, err := os.CreateTemp(r.dir.Path, "sink-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(r.binary, append([]string{
		"run", "--brokers", r.Kafka.Brokers(), "--topic", topic, "--group", group,
		"--postgres", r.Postgres.URL(), "--table", table,
	}, flags...)...)
	cmd.Stdout, cmd.Stderr = log, log
	process, err := stack.StartProcess(cmd)
	if err != nil {
		return nil, fmt.Errorf("start the sink: %w", err)
	}
	s := &Sink{process, cmd, log.Name()}
	r.sinks = append(r.sinks, s)
	return s, nil
}

// Alive returns an error with the sink's log if it has ended.
func (s *Sink) Alive() error {
	if s.Running() {
		return nil
	}
	return s.failure()
}

// Drain sends SIGTERM and returns the ended process's state. Any status but 0 is an error.
func (s *Sink) Drain() (*os.ProcessState, error) {
	if err := s.Stop(syscall.SIGTERM); err != nil {
		return nil, err
	}
	if s.Wait() != nil {
		return nil, s.failure()
	}
	return s.cmd.ProcessState, nil
}

func (s *Sink) failure() error {
	log, err := os.ReadFile(s.logPath)
	if err != nil {
		log = []byte(err.Error())
	}
	return fmt.Errorf("the sink ended (%s):\n%s", s.cmd.ProcessState, log)
}
