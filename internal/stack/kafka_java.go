package stack

import (
	"context"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// javaSettings make Apache Kafka a small single node whose groups form at once.
var javaSettings = map[string]string{
	"process.roles":                            "broker,controller",
	"node.id":                                  "1",
	"controller.listener.names":                "CONTROLLER",
	"log.dirs":                                 "data",
	"offsets.topic.replication.factor":         "1",
	"offsets.topic.num.partitions":             "1",
	"transaction.state.log.replication.factor": "1",
	"transaction.state.log.min.isr":            "1",
	"transaction.state.log.num.partitions":     "1",
	"group.initial.rebalance.delay.ms":         "0",
	"group.consumer.min.session.timeout.ms":    "6000",
	"group.consumer.min.heartbeat.interval.ms": "500",
	"log.cleaner.dedupe.buffer.size":           strconv.Itoa(16 << 20),
	"log.message.timestamp.after.max.ms":       strconv.Itoa(math.MaxInt64),
}

// javaFlags favour a quick start on few cores, and keep the JVM's temporary
// files in its working folder.
var javaFlags = []string{
	"-Xms256m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
	"-Djava.io.tmpdir=.", "-Djava.net.preferIPv4Stack=true",
}

// brokerProperties returns the text of server.properties.
func brokerProperties(listen, advertised, controller string, options KafkaOptions) string {
	addresses := map[string]string{
		"listeners":                "PLAINTEXT://" + listen + ",CONTROLLER://" + controller,
		"advertised.listeners":     "PLAINTEXT://" + advertised,
		"controller.quorum.voters": "1@" + controller,
	}
	return strings.Join(assignments(javaSettings, brokerSettings, addresses, options.Settings), "\n") + "\n"
}

// brokerCommands returns the commands that format the log and run the broker,
// in a working folder that holds server.properties.
func brokerCommands(java, jars string) (format, serve []string) {
	jvm := slices.Concat([]string{java}, javaFlags, []string{"-cp", filepath.Join(jars, "*")})
	return slices.Concat(jvm, []string{"kafka.tools.StorageTool", "format", "-t", newClusterID(), "-c", "server.properties"}),
		slices.Concat(jvm, []string{"kafka.Kafka", "server.properties"})
}

func localKafka(ctx context.Context, port *Port, options KafkaOptions) (runner, error) {
	java, err := findJava()
	if err != nil {
		return nil, err
	}
	jars, err := KafkaJars(ctx)
	if err != nil {
		return nil, err
	}
	controller, err := ReservePort()
	if err != nil {
		return nil, err
	}
	properties := brokerProperties(port.Addr(), port.Addr(), controller.Addr(), options)
	r, err := newLocalRunner("kafka", nil, map[string]string{"server.properties": properties})
	if err != nil {
		controller.Release()
		return nil, err
	}
	r.ports = []*Port{controller}
	r.setUp, r.serve = brokerCommands(java, jars)
	return r, nil
}

var javaVersion = regexp.MustCompile(`version "(\d+)`)

// findJava returns a java that is new enough for the broker, from JAVA_HOME or the PATH.
var findJava = sync.OnceValues(func() (string, error) {
	candidates := []string{"java"}
	if home := os.Getenv("JAVA_HOME"); home != "" {
		candidates = []string{filepath.Join(home, "bin", "java"), "java"}
	}
	for _, java := range candidates {
		// macOS has a java that only asks for one to be installed, so run it.
		out, _ := exec.Command(java, "-XX:-UsePerfData", "-version").CombinedOutput()
		if match := javaVersion.FindSubmatch(out); match != nil {
			if major, _ := strconv.Atoi(string(match[1])); major >= 17 {
				return java, nil
			}
		}
	}
	return "", errors.New("a Java runtime, 17 or later, is not installed")
})

func checkJava() error {
	if _, err := findJava(); err != nil {
		return err
	}
	if dir, err := jarsDir(); err != nil || exists(dir) || executable("mvn") {
		return err
	}
	return errors.New("mvn (Maven), which fetches Kafka's jars, is not installed")
}
