package integration

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/lockstep-sink/lockstep/internal/record/registry/registrytest"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// keyedMessages reads "key=>value" or "value". No value after the key is a tombstone.
func keyedMessages(lines ...string) (messages []stacktest.Message) {
	for _, line := range lines {
		m := stacktest.Message{Value: []byte(line)}
		if key, value, found := strings.Cut(line, "=>"); found {
			if m.Key, m.Value = []byte(key), []byte(value); value == "" {
				m.Value = nil
			}
		}
		messages = append(messages, m)
	}
	return messages
}

func TestWhatInitPrintsLoadsTheTopic(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("n", 70)
	odd := keyedMessages(
		`k=>{"id":1,"ID":"upper","select":true,"a\"b":12345678901234567890.10,"mixed":1,"never":null,"xmin":2,"`+long+`":3}`,
		`{"id":2,"mixed":"1","x\n#> drop table t;\u001b":4,"${HOME} ":5,"":6,"nan":{"a":NaN},"kafka_offset":"own"}`, `{}`)
	odd[0].Headers = []kafka.Header{{Key: "h", Value: []byte("v")}}
	connect := `{"schema":{"type":"struct","fields":[{"field":"id","type":"int32"},` +
		`{"field":"day","type":"int32","name":"org.apache.kafka.connect.data.Date"}]},"payload":{"id":1,"day":1}}`
	event := func(op, before, after string) string {
		return fmt.Sprintf(`{"before":%s,"after":%s,"source":{},"op":%q}`, before, after, op)
	}
	first, second := registrytest.Named("first"), registrytest.Named("second")
	cases := map[string]struct {
		messages    []stacktest.Message
		topicConfig map[string]string
		columns     string
		want        []string
	}{
		"odd fields": {odd, nil,
			`id, "ID", "select", "a""b", mixed, never, xmin_2, ` + long[:58] + `, x_drop_table_t, home, field, nan, kafka_offset, kafka_offset_2, kafka_key, kafka_headers`,
			[]string{
				`1 | upper | t | 12345678901234567890.10 | 1 | NULL | 2 | 3 | NULL | NULL | NULL | NULL | NULL | 0 | k | {"h": "v"}`,
				`2 | NULL | NULL | NULL | "1" | NULL | NULL | NULL | 4 | 5 | 6 | {"a":NaN} | own | 1 | NULL | {}`,
				strings.Repeat("NULL | ", 13) + "2 | NULL | {}",
			}},
		"connect":    {keyedMessages(connect), nil, "id, pg_typeof(id), day", []string{"1 | integer | 1970-01-02"}},
		"arrays":     {keyedMessages(`[{"a":1},{"a":2}]`, "{\"a\":3}\n{\"a\":4}"), nil, "a, kafka_index", []string{"1 | 0", "2 | 1", "3 | 0", "4 | 1"}},
		"other JSON": {keyedMessages(`[1]`, `"x"`, `{"a":1}`), nil, "value", []string{`"x"`, "[1]", `{"a": 1}`}},
		"text":       {keyedMessages("GET /", "12"), nil, "value", []string{"12", "GET /"}},
		"bytes":      {keyedMessages("\x00\x00\x00\x07=>\xff\xfe"), nil, "value, kafka_key", []string{`\xfffe | 7`}},
		"tombstones": {keyedMessages(`1=>{"v":"a","id":1}`, `2=>{"v":"b","id":2}`, `1=>{"v":"c","id":1}`, `2=>`), nil, "*", []string{"c | 1"}},
		"compacted":  {keyedMessages(`a=>{"v":1}`, `a=>{"v":2}`), map[string]string{"cleanup.policy": "compact"}, "*", []string{"2 | a"}},
		"debezium": {keyedMessages(`{"id":1}=>`+event("c", "null", `{"id":1,"v":"a"}`), `{"id":2}=>`+event("c", "null", `{"id":2,"v":"b"}`),
			`{"id":1}=>`+event("d", `{"id":1}`, "null"), `{"id":1}=>`), nil, "*", []string{"2 | b"}},
		"avro": {[]stacktest.Message{{Key: first.Key, Value: first.Value}, {Key: second.Key, Value: second.Value}}, nil,
			"kafka_key, name, age", []string{`{"id": 1} | a | NULL`, `{"id": 2} | b | 30`}},
	}
	database := stacktest.Database(t)
	pool := stacktest.Pool(t, database)
	access := fmt.Sprintf("kafka: {brokers: %q, properties: {client.id: mine, ssl.key.password: hunter2}}\npostgres: {url: %q}\n"+
		"schema_registry: {url: %q, username: sink, password: '${UNSET:-s3cret}'}",
		stacktest.Brokers(t), database, registrytest.Serve(t, &registrytest.Registry{}))

	// One run loads all the topics, by the first config with the routes of the others.
	var config string
	topics := map[string]string{}
	for name, c := range cases {
		topics[name] = stacktest.Topic(t, 2, c.topicConfig)
		stacktest.Produce(t, topics[name], c.messages...)
		p := startSink(t, "init", "-c", writeConfig(t, access), "--topic", topics[name])
		p.expect(0, `(?s)^# Made by sink init.*client\.id: mine`)
		wantNoPasswordOf(p, database, "hunter2", "s3cret")
		var sql string
		for _, line := range regexp.MustCompile(`(?m)^#> (.*\n)`).FindAllStringSubmatch(p.Stdout(), -1) {
			sql += line[1]
		}
		stacktest.Rows(t, pool, sql) // which takes one statement
		if _, routes, _ := strings.Cut(p.Stdout(), "\nroutes:\n"); config == "" {
			config = p.Stdout()
		} else {
			config += routes
		}
	}
	run := newSink(t, "run", "--until-caught-up", "--give-up-after", "5m", "-c", writeConfig(t, config))
	run.cmd.Env = append(run.cmd.Env, "DATABASE_URL="+database, "KAFKA_SSL_KEY_PASSWORD=hunter2", "SCHEMA_REGISTRY_PASSWORD=s3cret")
	if run.start().expect(0, " 0 dead letters"); strings.Contains(run.Stderr(), "has no column") {
		t.Error("a field was passed over")
	}
	for name, c := range cases {
		got := stacktest.Rows(t, pool, fmt.Sprintf("select %s from %s", c.columns, topics[name]))
		if slices.Sort(got); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestInitSamplesBothEndsOfEachPartitionAndSaysWhatItCannotDo(t *testing.T) {
	t.Parallel()
	topic := stacktest.Topic(t, 2, nil)
	sample := func(topic string, args ...string) *process {
		return startSink(t, append([]string{"init", "--brokers", stacktest.Brokers(t), "--topic", topic}, args...)...)
	}
	sample(topic).expectRefusal(1, "has no records")
	sample(topic+"x").expectRefusal(2, "did you mean")

	messages := make([]stacktest.Message, 100)
	for i := range messages {
		messages[i] = stacktest.Message{Partition: int32(i % 2), Value: fmt.Appendf(nil, `{"f%d":1}`, i)}
	}
	stacktest.Produce(t, topic, messages...)
	got := resultOf[struct {
		Records     int
		Config, SQL string
		Notes       []string
	}](sample(topic, "--limit", "4", "--json"), 0)
	fields := regexp.MustCompile(`f\d+`).FindAllString(got.SQL, -1)
	if got.Records != 4 || got.Notes == nil || !strings.Contains(got.Config, "url: ${DATABASE_URL}") || !slices.Equal(fields, []string{"f0", "f98", "f1", "f99"}) {
		t.Errorf("got %+v", got)
	}

	framed := stacktest.Topic(t, 1, nil)
	stacktest.Produce(t, framed, stacktest.Message{Value: registrytest.Named("first").Value})
	sample(framed).expectRefusal(2, "schema_registry")
	sample(framed, "--format", "bytes", "--sql").expect(0, `(?s)^CREATE TABLE .*"value" bytea.*\);\n$`)
}
