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
		"flattened": {keyedMessages(`{"id":1}=>{"id":1,"__deleted":"false"}`, `{"id":2}=>{"id":2,"__deleted":"false"}`, `{"id":1}=>{"id":1,"__deleted":"true"}`),
			nil, "*", []string{"2"}},
		"mongodb": {keyedMessages(
			`{"id":"1"}=>{"op":"c","source":{"connector":"mongodb"},"after":"{\"_id\":1,\"id\":5}"}`,
			`{"id":"2"}=>{"op":"c","source":{"connector":"mongodb"},"after":"{\"_id\":2,\"id\":5,\"at\":{\"$date\":0}}"}`,
			`{"id":"1"}=>{"op":"d","source":{"connector":"mongodb"}}`), nil, "*", []string{"2 | 5 | 1970-01-01 00:00:00+00"}},
		"maxwell": {keyedMessages(
			`{"pk.code":"a"}=>{"database":"d","table":"t","type":"insert","data":{"Code":"a","id":1}}`,
			`{"pk.code":"b"}=>{"database":"d","table":"t","type":"update","data":{"Code":"b","id":1},"old":{"Code":"a"}}`), nil, "*", []string{"b | 1"}},
		"canal": {keyedMessages(
			`{"database":"d","table":"t","type":"INSERT","isDdl":false,"pkNames":["n"],"mysqlType":{"n":"int(11)","doc":"json","day":"date"},`+
				`"data":[{"n":"1","doc":"[]"},{"n":"2","doc":"[2]","day":"2031-03-09"}]}`,
			`{"database":"d","table":"t","type":"DELETE","isDdl":false,"pkNames":["n"],"data":[{"n":"1"}]}`),
			nil, "n + 1, doc -> 0, day + 1", []string{"3 | 2 | 2031-03-10"}},
		"dms": {keyedMessages(
			`d.t=>{"data":{"id":1},"metadata":{"record-type":"data","operation":"load","table-name":"t"}}`,
			`d.t=>{"data":{"id":2},"metadata":{"record-type":"data","operation":"load","table-name":"t"}}`,
			`d.t=>{"data":{"id":1},"metadata":{"record-type":"data","operation":"delete","table-name":"t"}}`), nil, "*", []string{"2"}},
		"goldengate with no key": {keyedMessages(`{"table":"D.T","op_type":"I","after":{"N":1}}`, `{"table":"D.T","op_type":"D","before":{"N":1}}`),
			nil, `"N", event_op`, []string{"1 | D", "1 | I"}},
		"cockroach":          {keyedMessages(`["x",1]=>{"after":{"a":1,"b":"x"}}`, `["x",2]=>{"after":{"a":2,"b":"x"}}`, `["x",1]=>{"after":null}`), nil, "*", []string{"2 | x"}},
		"cockroach in doubt": {keyedMessages(`[1]=>{"after":{"a":1,"b":1}}`, `[2]=>{"after":{"a":2,"b":2}}`, `[1]=>{"after":null}`), nil, "*", []string{"2 | 2 | 2"}},
		"cloudevents":        {keyedMessages(`{"specversion":"1.0","id":"e","source":"/s","type":"t","data":{"id":1}}`), nil, "id, ce_id, ce_type", []string{"1 | e | t"}},
		"ejson":              {keyedMessages(`{"_id":{"$oid":"0123456789abcdef01234501"},"n":{"$numberLong":"5"}}`), nil, "_id, n + 1", []string{"0123456789abcdef01234501 | 6"}},
		"csv":                {keyedMessages("\ufeffid\tfull name\r\n", "1\ta, b\r\n2\t"), nil, `id, "full name"`, []string{"1 | a, b", "2 | NULL"}},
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

func TestATopicOfSeveralTablesGoesFromInitToRun(t *testing.T) {
	t.Parallel()
	topic, database := stacktest.Topic(t, 1, nil), stacktest.Database(t)
	message := func(db, table, kind, rows string) string {
		return fmt.Sprintf(`{"database":%q,"table":%q,"type":%q,"isDdl":false,"pkNames":["id"],%s}`, db, table, kind, rows)
	}
	stacktest.Produce(t, topic, keyedMessages(
		message("a", "True", "INSERT", `"data":[{"id":"1"},{"id":"2"},{"id":"3"}]`),
		message("a", "bins", "INSERT", `"data":[{"id":"1","in":"a"}]`), message("b", "bins", "INSERT", `"data":[{"id":"1","in":"b"}]`),
		message("a", "True", "UPDATE", `"data":[{"id":"9"}],"old":[{"id":"1"}]`), message("a", "True", "DELETE", `"data":[{"id":"2"}]`))...)
	made := startSink(t, "init", "--brokers", stacktest.Brokers(t), "--topic", topic, "--create-table")
	made.expect(0, "envelope: canal")
	config := writeConfig(t, made.Stdout()+"  - {topic: "+topic+", table: log, create_table: true, envelope: canal, mode: insert, match: {source.tabel: bins}}\n")
	unfound := `source.tabel has none.*did you mean the field "table"`
	for _, step := range [][]string{
		{`(?s)move true, from id = 1\n +id +9\n.*true: the delete removes the row with "id" from the event's row\n.*` + unfound, "preview"},
		{`(?s)deletes .* once the table is created.*mode insert does not delete.*` + unfound, "check"},
		{" 0 dead letters", "run", "--until-caught-up"},
	} {
		p := startSink(t, append(step[1:], "-c", config, "--postgres", database)...)
		p.expect(0, step[0])
	}
	got := stacktest.Rows(t, stacktest.Pool(t, database), `select id from "true" union all select "in" from a_bins union all select "in" from b_bins order by 1`)
	if want := []string{"3", "9", "a", "b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
