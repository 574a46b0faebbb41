package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// Other images must be laid out as these are: a shell, and either java on the
// PATH with the jars in /opt/kafka/libs, or initdb and postgres on the PATH
// with a user "postgres".
const (
	kafkaImage    = "apache/kafka:4.4.0"
	postgresImage = "postgres:18"
)

func containerKafka(ctx context.Context, port *Port, options KafkaOptions) (runner, error) {
	// Inside the container the broker has the same port as outside, so that the
	// address it advertises also serves its own transaction coordinator.
	properties := brokerProperties("0.0.0.0:"+strconv.Itoa(port.number), port.Addr(), "127.0.0.1:9093", options)
	format, serve := brokerCommands("java", "/opt/kafka/libs")
	image := cmp.Or(os.Getenv("LOCKSTEP_KAFKA_IMAGE"), kafkaImage)
	return newContainerRunner(ctx, image, "", port, containerScript("server.properties", properties, format, serve))
}

func containerPostgres(ctx context.Context, port *Port, password string, options PostgresOptions) (runner, error) {
	initdb, serve := postgresCommands("", "*", port, options)
	// initdb lets in only loopback, which a mapped port is not.
	setUp := []string{"sh", "-c", shellWords(initdb...) + " && echo host all all all scram-sha-256 >>data/pg_hba.conf"}
	image := cmp.Or(os.Getenv("LOCKSTEP_POSTGRES_IMAGE"), postgresImage)
	return newContainerRunner(ctx, image, "postgres", port, containerScript("password", password, setUp, serve))
}

// containerScript stands in for the image's own entry point, so that every
// kind runs the same commands. The file and setUp are for the first start only.
func containerScript(file, text string, setUp, serve []string) string {
	return fmt.Sprintf(`set -e; mkdir -p /tmp/server; cd /tmp/server
if [ ! -d data ]; then printf %%s %s >%s; %s; fi
exec %s`, shellWords(text), shellWords(file), shellWords(setUp...), shellWords(serve...))
}

func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// dockerClient connects to the engine that testcontainers-go would use.
func dockerClient(ctx context.Context) (docker *testcontainers.DockerClient, err error) {
	defer func() {
		// That is one of testcontainers-go's ways to report that it found no engine.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return testcontainers.NewDockerClientWithOpts(ctx)
}

func checkDocker() error {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	docker, err := dockerClient(ctx)
	if err != nil {
		return fmt.Errorf("no Docker engine answers: %w", err)
	}
	defer docker.Close()
	if host := docker.DaemonHost(); !strings.HasPrefix(host, "unix://") {
		return fmt.Errorf("the Docker engine at %s is not on a local socket, so its ports may not be on loopback", host)
	}
	if _, err := docker.Ping(ctx, client.PingOptions{}); err != nil {
		return fmt.Errorf("no Docker engine answers: %w", err)
	}
	return nil
}

// containerRunner runs a server in a container, with its port mapped to the same one on loopback.
type containerRunner struct {
	docker    *testcontainers.DockerClient
	container testcontainers.Container
	guard     *guard
}

func newContainerRunner(ctx context.Context, image, user string, port *Port, script string) (runner, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	docker, err := dockerClient(ctx)
	if err != nil {
		return nil, err
	}
	number := strconv.Itoa(port.number)
	created, err := testcontainers.GenericContainer(ctx, testcontainers.GenericContainerRequest{
		ContainerRequest: testcontainers.ContainerRequest{
			Image:          image,
			Entrypoint:     []string{"sh", "-c"},
			Cmd:            []string{script},
			ExposedPorts:   []string{number + "/tcp"},
			ConfigModifier: func(config *container.Config) { config.User = user },
			HostConfigModifier: func(host *container.HostConfig) {
				// Parallel queries outgrow Docker's 64 MiB.
				host.ShmSize = 512 << 20
				host.PortBindings = network.PortMap{
					network.MustParsePort(number + "/tcp"): {{HostIP: netip.MustParseAddr("127.0.0.1"), HostPort: number}},
				}
			},
		},
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("image %s: %w", image, err), testcontainers.TerminateContainer(created), docker.Close())
	}
	// testcontainers-go's own reaper does this too, where it is not turned off.
	g, err := newGuard(`docker -H "$1" rm -f -v "$2"`, docker.DaemonHost(), created.GetContainerID())
	if err != nil {
		return nil, errors.Join(err, testcontainers.TerminateContainer(created), docker.Close())
	}
	return &containerRunner{docker, created, g}, nil
}

func (r *containerRunner) start(ctx context.Context) error { return r.container.Start(ctx) }

func (r *containerRunner) stop(signal syscall.Signal) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*stopTimeout)
	defer cancel()
	id := r.container.GetContainerID()
	if !r.running() {
		return nil
	}
	// Older engines ignore the signal of a stop request, so kill and wait.
	if _, err := r.docker.ContainerKill(ctx, id, client.ContainerKillOptions{Signal: strconv.Itoa(int(signal))}); err != nil && r.running() {
		return fmt.Errorf("signal container %.12s: %w", id, err)
	}
	wait := r.docker.ContainerWait(ctx, id, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
	select {
	case <-wait.Result:
		return nil
	case err := <-wait.Error:
		return fmt.Errorf("wait for container %.12s to stop: %w", id, err)
	}
}

func (r *containerRunner) running() bool {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	state, err := r.container.State(ctx)
	return err == nil && state.Running
}

func (r *containerRunner) log() string {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	logs, err := r.container.Logs(ctx)
	if err != nil {
		return err.Error()
	}
	defer logs.Close()
	text, _ := io.ReadAll(logs) // What came before an error is still worth showing.
	return tail(text)
}

func (r *containerRunner) remove() error {
	defer r.guard.dismiss()
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	return errors.Join(r.container.Terminate(ctx, testcontainers.StopTimeout(0)), r.docker.Close())
}
