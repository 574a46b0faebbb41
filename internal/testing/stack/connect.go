package stack

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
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
	//go:embed debezium-mariadb-pom.xml
	debeziumMariaDBPom []byte
)

// Connect is a throwaway Kafka Connect worker in standalone mode. It always runs
// on the machine's JVM.
type Connect struct {
	server
	worker *localRunner
}

// ConnectOptions says what a worker runs, and how.
type ConnectOptions struct {
	// Plugins are folders of jars. Where two have the same class, the first wins.
	Plugins []string
	// JVMFlags choose the heap and the garbage collector. Without any, the JVM does.
	JVMFlags []string
}

// connectFlags keep the JVM's temporary files in its working folder, and its log short.
var connectFlags = []string{
	"-XX:-UsePerfData", "-Djava.io.tmpdir=.", "-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
}

// DebeziumJars returns the folder of Debezium's PostgreSQL connector, which Maven
// fills on first use.
func DebeziumJars(ctx context.Context) (string, error) {
	return jarSet{"debezium", debeziumPom}.fetch(ctx)
}

// DebeziumMariaDBJars does the same for its MariaDB connector.
func DebeziumMariaDBJars(ctx context.Context) (string, error) {
	return jarSet{"debezium-mariadb", debeziumMariaDBPom}.fetch(ctx)
}

// ConnectJars does the same for the worker.
func ConnectJars(ctx context.Context) (string, error) {
	return jarSet{"connect", connectPom}.fetch(ctx)
}

// StartConnect starts a worker with no connectors, and waits until it takes some.
// Keys and values are JSON, with schemas unless a connector says otherwise.
func StartConnect(ctx context.Context, brokers string, options ConnectOptions) (*Connect, error) {
	c := &Connect{}
	healthy := func(ctx context.Context) error { return c.request(ctx, http.MethodGet, "/health", nil) }
	c.server = server{name: "Kafka Connect", answers: healthy, clean: syscall.SIGTERM, kill: syscall.SIGKILL, local: true}
	if err := c.open(ctx, func(Kind) (runner, error) { return c.create(ctx, brokers, options) }); err != nil {
		return nil, err
	}
	return c, nil
}

// Add starts the connector with these properties, of which one is its name. Its
// tasks may start later than Add returns.
func (c *Connect) Add(ctx context.Context, connector map[string]string) error {
	body, err := json.Marshal(connector)
	if err != nil {
		return err
	}
	return c.request(ctx, http.MethodPut, "/connectors/"+url.PathEscape(connector["name"])+"/config", body)
}

// Remove stops a connector and its tasks.
func (c *Connect) Remove(ctx context.Context, name string) error {
	return c.request(ctx, http.MethodDelete, "/connectors/"+url.PathEscape(name), nil)
}

// Log returns the end of the worker's warnings and errors.
func (c *Connect) Log() string { return c.runner.log() }

// Pid returns the worker's process id.
func (c *Connect) Pid() int { return c.worker.process.Pid() }

func (c *Connect) create(ctx context.Context, brokers string, options ConnectOptions) (runner, error) {
	java, err := findJava()
	if err != nil {
		return nil, err
	}
	worker, err := ConnectJars(ctx)
	if err != nil {
		return nil, err
	}
	classPath := []string{filepath.Join(worker, "*")}
	for _, plugin := range options.Plugins {
		classPath = append(classPath, filepath.Join(plugin, "*"))
	}
	serve := slices.Concat([]string{java}, options.JVMFlags, connectFlags, []string{
		"-cp", strings.Join(classPath, string(os.PathListSeparator)),
		"org.apache.kafka.connect.cli.ConnectStandalone", "worker.properties",
	})
	properties := strings.Join(assignments(map[string]string{
		"bootstrap.servers":            brokers,
		"listeners":                    "http://" + c.port.Addr(),
		"key.converter":                "org.apache.kafka.connect.json.JsonConverter",
		"value.converter":              "org.apache.kafka.connect.json.JsonConverter",
		"offset.storage.file.filename": "offsets",
		"offset.flush.interval.ms":     "500",
		"plugin.discovery":             "service_load",
	}), "\n")
	r, err := newLocalRunner("connect", nil, map[string]string{"worker.properties": properties})
	if err != nil {
		return nil, err
	}
	r.serve, c.worker = serve, r
	return r, nil
}

// request calls the worker's REST API.
func (c *Connect) request(ctx context.Context, method, path string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.port.Addr()+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true // The worker closes idle connections, which could be just as one is used again.
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return err
}
