package stack

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/jackc/pgx/v5"
)

const ownerVariable = "LOCKSTEP_TEST_STACK_OWNER"

// TestMain doubles as a process that starts a server and never closes it.
func TestMain(m *testing.M) {
	if os.Getenv(ownerVariable) == "" {
		os.Exit(m.Run())
	}
	server, err := StartPostgres(context.Background(), PostgresOptions{})
	if err != nil {
		panic(err)
	}
	fmt.Println(server.port.Addr())
	time.Sleep(startTimeout)
}

func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out tests that need a server")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	slow(t)
	t.Parallel()
	// Unlike t.TempDir, this is open to the user that PostgreSQL runs as.
	tmp, err := NewDir("owner")
	must(t, err)
	defer func() { must(t, tmp.Remove()) }()
	must(t, os.Chmod(tmp.Path, 0o755))

	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), ownerVariable+"=1", "TMPDIR="+tmp.Path)
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	owner, err := StartProcess(cmd)
	must(t, err)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	addr := strings.TrimSpace(line)
	if !listening(addr) {
		t.Fatalf("no server at %s", addr)
	}

	must(t, syscall.Kill(-owner.Pid(), syscall.SIGKILL))
	for deadline := time.Now().Add(stopTimeout); ; time.Sleep(50 * time.Millisecond) {
		files, err := os.ReadDir(tmp.Path)
		must(t, err)
		if len(files) == 0 && !listening(addr) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("files left: %v; still listening: %t", files, listening(addr))
		}
	}
}

func TestAReservedPortIsNotGivenTwice(t *testing.T) {
	t.Parallel()
	// By chance alone, this many random ports would hold a pair 97 times in 100.
	seen := map[string]bool{}
	for range 300 {
		port, err := ReservePort()
		must(t, err)
		t.Cleanup(port.Release)
		if seen[port.Addr()] {
			t.Fatalf("%s was given twice", port.Addr())
		}
		seen[port.Addr()] = true
	}
}

func TestAnUnknownKindIsRefused(t *testing.T) {
	t.Parallel()
	_, err := choose("docker")
	if want := `LOCKSTEP_STACK is "docker": want containers, local or embedded`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestPostgresTakesOptions(t *testing.T) {
	slow(t)
	t.Parallel()
	const text = `it's $HOME`
	server, err := StartPostgres(t.Context(), PostgresOptions{Durable: true, Settings: map[string]string{"cluster_name": text}})
	must(t, err)
	defer func() { must(t, server.Close()) }()
	conn, err := pgx.Connect(t.Context(), server.URL())
	must(t, err)
	defer conn.Close(t.Context())
	var fsync, name string
	must(t, conn.QueryRow(t.Context(), "SELECT current_setting('fsync'), current_setting('cluster_name')").Scan(&fsync, &name))
	if fsync != "on" || name != text {
		t.Errorf("fsync is %q and cluster_name is %q", fsync, name)
	}
}

func TestAServerThatCannotStartShowsItsLog(t *testing.T) {
	slow(t)
	t.Parallel()
	_, err := StartPostgres(t.Context(), PostgresOptions{Settings: map[string]string{"no_such_setting": "1"}})
	if err == nil || !strings.Contains(err.Error(), `unrecognized configuration parameter "no_such_setting"`) {
		t.Errorf("got %v", err)
	}
}

func TestKafkaKeepsItsPortAndRecordsOverAKill(t *testing.T) {
	slow(t)
	t.Parallel()
	server, err := StartKafka(t.Context(), KafkaOptions{})
	must(t, err)
	defer func() { must(t, server.Close()) }()
	topic := "kept"
	must(t, server.CreateTopic(t.Context(), topic, 1, nil))
	produce := func() {
		record := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic}, Value: []byte("v")}
		must(t, server.Produce(t.Context(), slices.Values([]*kafka.Message{record})))
	}

	produce()
	must(t, server.Kill())
	if server.ping(t.Context()) == nil {
		t.Fatal("a killed broker answers")
	}
	must(t, server.Start())
	produce()

	client, err := kafka.NewProducer(server.ClientConfig())
	must(t, err)
	defer client.Close()
	low, high, err := client.QueryWatermarkOffsets(topic, 0, int(startTimeout.Milliseconds()))
	must(t, err)
	if low != 0 || high != 2 {
		t.Errorf("the log runs from %d to %d, want 0 to 2", low, high)
	}
}
