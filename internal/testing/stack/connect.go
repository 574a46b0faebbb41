package stack

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

var (
	//go:embed connect-pom.xml
	connectPom []byte
	//go:embed debezium-pom.xml
	debeziumPom []byte
)

// Connect is a throwaway Kafka Connect worker in standalone mode. It always runs
// on the machine's JVM.
type Connect struct {
	server
	worker *localRunner
}

// connectFlags are what Kafka's own start scripts give a worker.
var connectFlags = []string{
	"-Xms256m", "-Xmx2g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35",
	"-XX:MaxInlineLevel=15", "-XX:-UsePerfData", "-Djava.io.tmpdir=.", "-Djava.net.preferIPv4Stack=true",
}

// DebeziumJars returns the folder of Debezium's PostgreSQL connector, which Maven
// fills on first use.
func DebeziumJars(ctx context.Context) (string, error) {
	return jarSet{"debezium", debeziumPom}.fetch(ctx)
}

// ConnectJars does the same for the worker.
func ConnectJars(ctx context.Context) (string, error) {
	return jarSet{"connect", connectPom}.fetch(ctx)
}

// StartConnect starts a worker with the jars in the folder plugin and with the
// connectors, each given as its properties, and waits until it listens. The
// connectors start later than that. Keys and values are JSON, with schemas unless a
// connector says otherwise.
func StartConnect(ctx context.Context, brokers, plugin string, connectors ...map[string]string) (*Connect, error) {
	c := &Connect{}
	c.server = server{name: "Kafka Connect", answers: c.listens, clean: syscall.SIGTERM, kill: syscall.SIGKILL, local: true}
	if err := c.open(ctx, func(Kind) (runner, error) { return c.create(ctx, brokers, plugin, connectors) }); err != nil {
		return nil, err
	}
	return c, nil
}

// Log returns the end of the worker's warnings and errors.
func (c *Connect) Log() string { return c.runner.log() }

// Pid returns the worker's process id.
func (c *Connect) Pid() int { return c.worker.process.Pid() }

func (c *Connect) create(ctx context.Context, brokers, plugin string, connectors []map[string]string) (runner, error) {
	java, err := findJava()
	if err != nil {
		return nil, err
	}
	worker, err := ConnectJars(ctx)
	if err != nil {
		return nil, err
	}
	classPath := []string{filepath.Join(worker, "*"), filepath.Join(plugin, "*")}
	files := map[string]string{}
	for i, connector := range connectors {
		files[fmt.Sprintf("connector-%d.properties", i)] = strings.Join(assignments(connector), "\n")
	}
	serve := slices.Concat([]string{java}, connectFlags, []string{
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", strings.Join(classPath, string(os.PathListSeparator)),
		"org.apache.kafka.connect.cli.ConnectStandalone", "worker.properties",
	}, slices.Sorted(maps.Keys(files)))
	files["worker.properties"] = strings.Join(assignments(map[string]string{
		"bootstrap.servers":            brokers,
		"listeners":                    "http://" + c.port.Addr(),
		"key.converter":                "org.apache.kafka.connect.json.JsonConverter",
		"value.converter":              "org.apache.kafka.connect.json.JsonConverter",
		"offset.storage.file.filename": "offsets",
		"offset.flush.interval.ms":     "500",
		"plugin.discovery":             "service_load",
	}), "\n")
	r, err := newLocalRunner("connect", nil, files)
	if err != nil {
		return nil, err
	}
	r.serve, c.worker = serve, r
	return r, nil
}

func (c *Connect) listens(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.port.Addr())
	if err != nil {
		return err
	}
	return conn.Close()
}
