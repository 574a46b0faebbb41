package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.yaml.in/yaml/v4"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// peerCase is an entry of testdata/connectors.yaml.
type peerCase struct {
	Name   string
	Config map[string]string
	// Table is the columns of a table that is there beforehand.
	Table string
	// Key and Value are schemas, as connectSchema reads them.
	Key, Value string
	Records    []struct {
		Key, Value string
		Headers    []string
	}
	// Rows is how many the connector must leave, so that two empty tables do not pass.
	Rows int
}

// The same records go through Confluent's connector into one database, and through
// the converted config into another.
func TestAConvertedConfigFillsTheTablesThatConfluentsConnectorDoes(t *testing.T) {
	jars := os.Getenv("LOCKSTEP_JDBC_SINK_JARS")
	if jars == "" {
		t.Skip("set LOCKSTEP_JDBC_SINK_JARS to a folder with Confluent's JDBC sink and PostgreSQL's driver")
	}
	var cases []peerCase
	data, err := os.ReadFile("testdata/connectors.yaml")
	if err == nil {
		err = yaml.Unmarshal(data, &cases)
	}
	if err != nil || len(cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	debezium, err := stack.DebeziumJars(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	worker, err := stack.StartConnect(t.Context(), stacktest.Brokers(t),
		stack.ConnectOptions{Plugins: []string{jars, debezium}, JVMFlags: []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("Kafka Connect:\n%s", worker.Log())
		}
		if err := worker.Close(); err != nil {
			t.Error(err)
		}
	})
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			c.compare(t, worker)
		})
	}
}

func (c peerCase) compare(t *testing.T, worker *stack.Connect) {
	topic, theirs, ours := stacktest.Topic(t, 1, nil), stacktest.Database(t), stacktest.Database(t)
	for _, database := range []string{theirs, ours} {
		if c.Table != "" {
			stacktest.Rows(t, stacktest.Pool(t, database), "create table t ("+c.Table+")")
		}
	}
	var messages []stacktest.Message
	for _, r := range c.Records {
		m := stacktest.Message{Key: withSchema(c.Key, r.Key), Value: withSchema(c.Value, r.Value)}
		for _, name := range r.Headers {
			m.Headers = append(m.Headers, kafka.Header{Key: name, Value: []byte("x")})
		}
		messages = append(messages, m)
	}
	stacktest.Produce(t, topic, messages...)
	if err := worker.Add(t.Context(), c.connector(t, topic, theirs)); err != nil {
		t.Fatal(err)
	}

	// This connector's group is at the topic's start.
	connector := c.connector(t, topic, ours)
	connector["name"] += "-stopped"
	commitFor(t, "connect-"+connector["name"], kafka.TopicPartition{Topic: &topic})
	text, _ := json.Marshal(connector)
	converted := startSink(t, "convert", writeConfig(t, string(text)), "--brokers", stacktest.Brokers(t))
	converted.expect(0, "routes:")
	_, routes, _ := strings.Cut(converted.Stdout(), "\nroutes:")
	t.Log(routes)
	run := newSink(t, "run", "-c", writeConfig(t, converted.Stdout()), "--until-caught-up")
	run.cmd.Env = append(run.cmd.Env, "DATABASE_PASSWORD="+connector["connection.password"])
	run.start().expect(0, "^Caught up")

	stacktest.AwaitCommitted(t, "connect-"+topic, topic, 0, kafka.Offset(len(messages)))
	if err := worker.Remove(t.Context(), topic); err != nil {
		t.Error(err)
	}
	// Values are compared as text, by their columns' names, since the two make other types in another order.
	const rows = `select (select jsonb_object_agg(key, value) from jsonb_each_text(to_jsonb(t)))::text from t order by 1`
	want, got := stacktest.Rows(t, stacktest.Pool(t, theirs), rows), stacktest.Rows(t, stacktest.Pool(t, ours), rows)
	if len(want) != c.Rows || !slices.Equal(got, want) {
		t.Errorf("want %d rows. The connector wrote\n%s\nand the sink\n%s", c.Rows, strings.Join(want, "\n"), strings.Join(got, "\n"))
	}
}

func (c peerCase) connector(t *testing.T, topic, database string) map[string]string {
	address, err := url.Parse(database)
	if err != nil {
		t.Fatal(err)
	}
	password, _ := address.User.Password()
	config := map[string]string{
		"name": topic, "topics": topic, "table.name.format": "t", "connector.class": "io.confluent.connect.jdbc.JdbcSinkConnector",
		"connection.url":  "jdbc:postgresql://" + address.Host + address.Path + "?sslmode=disable",
		"connection.user": address.User.Username(), "connection.password": password,
		"key.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter": "org.apache.kafka.connect.json.JsonConverter",
	}
	maps.Copy(config, c.Config)
	return config
}

func withSchema(schema, payload string) []byte {
	if payload == "" {
		return nil
	}
	words := strings.Fields(strings.NewReplacer("{", " { ", "}", " } ", ",", " ").Replace(schema))
	return fmt.Appendf(nil, `{"schema": {%s}, "payload": %s}`, connectSchema(&words), payload)
}

// connectSchema takes one type off the words, and returns its members in Connect's JSON. A type is
// a primitive, Timestamp, or fields in braces, as in NAME {id int32, ship {city string}}. All are optional.
func connectSchema(words *[]string) string {
	next := func() (word string) { word, *words = (*words)[0], (*words)[1:]; return word }
	word, name := next(), ""
	if strings.Contains(word, ".") {
		word, name = next(), fmt.Sprintf(`"name": %q, `, word)
	}
	switch word {
	case "Timestamp":
		return `"type": "int64", "name": "org.apache.kafka.connect.data.Timestamp", "version": 1, "optional": true`
	case "{":
		var fields []string
		for field := next(); field != "}"; field = next() {
			fields = append(fields, fmt.Sprintf(`{"field": %q, %s}`, field, connectSchema(words)))
		}
		return name + `"type": "struct", "optional": true, "fields": [` + strings.Join(fields, ", ") + `]`
	}
	return fmt.Sprintf(`"type": %q, "optional": true`, word)
}

// commitFor gives a group an offset, as a connector that has stopped leaves one.
func commitFor(t *testing.T, group string, offset kafka.TopicPartition) {
	consumer, err := kafka.NewConsumer(&kafka.ConfigMap{"bootstrap.servers": stacktest.Brokers(t), "group.id": group, "enable.auto.commit": false})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = consumer.Close() }()
	stacktest.Eventually(t, "the connector's offset is committed", func() bool {
		committed, err := consumer.CommitOffsets([]kafka.TopicPartition{offset})
		return err == nil && committed[0].Error == nil
	})
}
