package convert

import (
	"strings"
	"testing"
)

func kafkaConnector(name string) string {
	return `{"apiVersion": "kafka.strimzi.io/v1", "kind": "KafkaConnector", "metadata": {"name": "` + name + `"},
 "spec": {"class": "JdbcSinkConnector", "config": {"topics": "` + name + `", "auto.create": true}}}`
}

func TestAConnectorIsPickedFromAManifest(t *testing.T) {
	a, b := kafkaConnector("a"), kafkaConnector("b")
	for name, text := range map[string]string{
		"JSON":      b,
		"documents": a + "\r\n---\r\n" + b,
		"a list":    "apiVersion: v1\nitems:\n- " + a + "\n- " + b + "\nkind: List\n",
	} {
		r, err := Convert(Input{File: write(t, text), Connector: "b"})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if route := load(t, r).Routes[0]; route.Topic != "b" || !route.CreateTable || !strings.Contains(r.Config, "group: connect-b") {
			t.Errorf("%s: got\n%s", name, r.Config)
		}
	}
}

func TestAManifestThatNamesNoOneSinkIsRefusedWithoutQuotingIt(t *testing.T) {
	const head = "apiVersion: v1\nkind: KafkaConnector\nspec:\n  class: JdbcSinkConnector\n"
	for _, c := range []struct{ text, connector, worker, says string }{
		{text: kafkaConnector("a") + "\n---\n" + kafkaConnector("b"), says: `one of "a", "b" with --connector`},
		{text: kafkaConnector("a"), connector: "c", says: `named "c"`},
		{text: sinkWith(), connector: "c", says: `not the config of "c"`},
		{text: "apiVersion: v1\nkind: Secret\n", says: "no KafkaConnector"},
		{text: head + "  config: " + secret, says: "line 5: spec.config must be a map"},
		{text: head + "  config:\n    a: *" + secret, says: "line 6 is not valid YAML"},
		{text: head + "  config:\n{{- toYaml .Values." + secret + " }}", says: "Helm"},
		{text: kafkaConnector("a"), worker: kafkaConnector("a"), says: "one KafkaConnect"},
	} {
		in := Input{File: write(t, c.text), Connector: c.connector}
		if c.worker != "" {
			in.Worker = write(t, c.worker)
		}
		if _, err := Convert(in); err == nil || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), secret) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.says)
		}
	}
}
