package stack

import (
	"context"
	"errors"
	"maps"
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
	return nodeCommands(java, jars, newClusterID())
}

func nodeCommands(java, jars, clusterID string) (format, serve []string) {
	jvm := slices.Concat([]string{java}, javaFlags, []string{"-cp", filepath.Join(jars, "*")})
	return slices.Concat(jvm, []string{"kafka.tools.StorageTool", "format", "-t", clusterID, "-c", "server.properties"}),
		slices.Concat(jvm, []string{"kafka.Kafka", "server.properties"})
}

func (k *Kafka) localRunner(ctx context.Context, options KafkaOptions, clusterID string, controller *Port) (_ runner, err error) {
	java, err := findJava()
	if err != nil {
		return nil, err
	}
	jars, err := KafkaJars(ctx)
	if err != nil {
		return nil, err
	}
	var ports []*Port
	defer func() {
		if err != nil {
			releasePorts(ports)
		}
	}()
	if controller == nil {
		if controller, err = ReservePort(); err != nil {
			return nil, err
		}
	}
	ports = append(ports, controller)

	listeners, protocols := "PLAINTEXT://"+k.port.Addr(), "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT"
	k.listeners = map[string]string{}
	for name, protocol := range options.Listeners {
		port, err := ReservePort()
		if err != nil {
			return nil, err
		}
		ports, k.listeners[name] = append(ports, port), port.Addr()
		listeners += "," + name + "://" + port.Addr()
		protocols += "," + name + ":" + protocol
	}
	settings := map[string]string{
		"listeners":                      listeners + ",CONTROLLER://" + controller.Addr(),
		"advertised.listeners":           listeners,
		"listener.security.protocol.map": protocols,
	}
	maps.Copy(settings, options.Settings)
	properties := brokerProperties(k.port.Addr(), k.port.Addr(), controller.Addr(), KafkaOptions{Settings: settings})
	r, err := newLocalRunner("kafka", nil, map[string]string{"server.properties": properties})
	if err != nil {
		return nil, err
	}
	r.ports, k.data = ports, filepath.Join(r.dir.Path, "data")
	r.setUp, r.serve = nodeCommands(java, jars, clusterID)
	return r, nil
}

func releasePorts(ports []*Port) {
	for _, port := range ports {
		port.Release()
	}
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
