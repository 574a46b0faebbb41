package integration

import (
	"fmt"
	"io"
	"log"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/go-zookeeper/zk"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func importOffsets(t *testing.T, config, stdin string, args ...string) *process {
	t.Helper()
	p := newSink(t, append([]string{"offsets", "import", "-c", config}, args...)...)
	p.cmd.Stdin = strings.NewReader(stdin)
	return p.start()
}

func TestExportedOffsetsAreImportedAndARunningSinkFollows(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 2)
	config := l.config("")
	// No brokers, and a server that takes no writes and prints times its own way.
	readOnly := []string{"--group", l.topic, "--postgres", l.url + "&default_transaction_read_only=on&datestyle=German"}
	startSink(t, append([]string{"offsets", "list", "--json"}, readOnly...)...).expect(0, `^\{"group":"\w+","offsets":\[\]\}\n$`)
	running := startSink(t, "run", "-c", config)
	l.produce(10)
	l.awaitStored(10)
	startSink(t, append([]string{"offsets", "list"}, readOnly...)...).expect(0, `^TOPIC +PARTITION +NEXT OFFSET +UPDATED\n\w+ +0 +5 +\S+Z\n\w+ +1 +5 +\S+Z\n$`)
	startSink(t, "offsets", "export", "-c", config, "--json").expect(0, `^\{"group":"\w+","offsets":\[\{"topic":"\w+","partition":0,"next_offset":5,"cluster_id":"[^"]+","topic_id":"[^"]+"\},.*\n$`)
	export := startSink(t, "offsets", "export", "-c", config, "--topic", l.topic)
	export.expect(0, `"next_offset": 5`)

	l.produce(6)
	l.awaitStored(16)
	importOffsets(t, config, "", "--from-file", writeConfig(t, export.Stdout())).expect(2, `(?s)\s0 +8 +5 +3 +0\n.*second time.*into t`)
	for says, field := range map[string]string{"another cluster": "cluster_id", "re-created": "topic_id"} {
		file := regexp.MustCompile(field+`": "`).ReplaceAllString(export.Stdout(), field+`": "x`)
		importOffsets(t, config, file, "--from-file", "-", "--yes").expectRefusal(2, says)
	}
	importOffsets(t, config, export.Stdout(), "--from-file", "-", "--yes", "--json").
		expect(0, `^\{"applied":true,"changes":\[\{"topic":"\w+","partition":0,"from_offset":8,"to_offset":5,"rewound":3,.*"table":"t","mode":"insert"\}\],"warnings":\[\]\}`)
	l.awaitStored(16)
	stopCleanly(t, running)
	got := l.rows(`select count(*), count(distinct id), (select count(*) from lockstep.gaps where from_offset = 8 and to_offset = 5) from t`)
	if want := []string{"22 | 16 | 2"}; !slices.Equal(got, want) {
		t.Errorf("rows, records and gaps: got %v, want %v", got, want)
	}
}

func TestAnImportTakesAllOffsetsOrNone(t *testing.T) {
	t.Parallel()
	h := newHistory(t, stacktest.SharedKafka(t), nil)
	h.produce(10)
	h.must(h.kafka.DeleteRecords(t.Context(), h.topic, 1, 4))
	file := func(fields string) string {
		return fmt.Sprintf(`{"offsets": [{"topic": %[1]q, "partition": 0, "next_offset": 0}, {"topic": %[1]q, %s}]}`, h.topic, fields)
	}
	for says, text := range map[string]string{
		"it is empty":         "",
		"needs a next_offset": file(`"partition": 1`),
		"unknown field":       file(`"partition": 1, "offset": 5`),
		"[0] twice":           file(`"partition": 0, "next_offset": 0`),
		"no such partition":   file(`"partition": 2, "next_offset": 0`),
		"past the end":        file(`"partition": 1, "next_offset": 11`),
		"on_gap to skip":      file(`"partition": 1, "next_offset": 3`),
		`only for "other"`:    `{"offsets": [{"topic": "other", "partition": 0, "next_offset": 0}]}`,
	} {
		importOffsets(t, h.onGap("stop"), text, "--from-file", "-", "--yes").expectRefusal(2, says)
	}
	if len(h.rows(`select 1 from pg_namespace where nspname = 'lockstep'`)) > 0 {
		t.Fatal("an import that was refused has migrated the database")
	}
	importOffsets(t, h.onGap("skip"), file(`"partition": 1, "next_offset": 3`), "--from-file", "-", "--yes").expect(0, `Warning: .*deleted offsets 3 to 3`)
	h.catchUp(h.onGap("skip"))
	if got, want := h.rows(`select (select min(id) from t), from_offset, to_offset, reason from lockstep.gaps`), []string{"4 | 3 | 4 | retention"}; !slices.Equal(got, want) {
		t.Errorf("the first row and the gap: got %v, want %v", got, want)
	}
}

func TestARewindNamesADebeziumRouteOfModeInsert(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	l.produce(1)
	config := writeConfig(t, fmt.Sprintf(`{group: g, kafka: {brokers: [%q]}, postgres: {url: %q}, routes: [{topic: %s, table: t, envelope: debezium, mode: insert}]}`,
		stacktest.Brokers(t), l.url, l.topic))
	startSink(t, "offsets", "reset", "-c", config, "--to", "latest", "--yes").expect(0, "The offsets are set")
	startSink(t, "offsets", "reset", "-c", config, "--to", "earliest").expect(2, `second time.*into t \(insert\)`)
}

func TestOffsetsAreImportedFromAGroupThatStaysAsItIs(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 2)
	l.produce(10)
	other, group, config := stacktest.Topic(t, 1, nil), "connect-"+l.topic, l.config("")
	member, err := kafka.NewConsumer(&kafka.ConfigMap{"bootstrap.servers": stacktest.Brokers(t), "group.id": group, "enable.auto.commit": false, "enable.metrics.push": false})
	if err != nil {
		t.Fatal(err)
	}
	defer member.Close()
	if err := member.Subscribe(other, nil); err != nil {
		t.Fatal(err)
	}
	offsets := []kafka.TopicPartition{{Topic: &l.topic, Partition: 1, Offset: 3}, {Topic: &other}}
	stacktest.Eventually(t, "the member has joined and committed", func() bool {
		member.Poll(10)
		if assigned, _ := member.Assignment(); len(assigned) == 0 {
			return false
		}
		_, err := member.CommitOffsets(offsets)
		return err == nil
	})

	importOffsets(t, config, "", "--from-group", group+"-misspelt").expectRefusal(2, "has no offsets in Kafka")
	importOffsets(t, config, "", "--from-group", group, "--yes").
		expect(0, `(?s)\s1 +none +3 +0 +3\n.*has live members.*`+other+`.* left out.*\[0\], which will start at its earliest.*are set`)
	startSink(t, "run", "-c", config, "--until-caught-up").expect(0, "Caught up")
	if got, want := l.rows(`select p, min(o), count(*) from t group by p order by p`), []string{"0 | 0 | 5", "1 | 3 | 2"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got, err := member.Committed(offsets[:1], 60_000); err != nil || got[0].Offset != 3 {
		t.Errorf("the group's offset is now %v (%v)", got, err)
	}
}

func TestOffsetsAreImportedFromZooKeeperInEachLayout(t *testing.T) {
	t.Parallel()
	address := stacktest.ZooKeeper(t)
	l := newLoad(t, 1)
	l.produce(50)
	conn, _, err := zk.Connect([]string{address}, time.Minute, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for node, data := range map[string]string{
		"new/offsets/T/0": "10", "new/processed/T/0": "20", "new/offsets/unread/0": "junk",
		"old/T/partition_0": `{"consumer":{"id":"old"},"offset":40,"partition":0}`, "old/T/processed/partition_0": `{"offset":30}`,
		"broken/offsets/T/0": "ten",
	} {
		parts := strings.Split("/kafka/consumers/"+strings.Replace(node, "T", l.topic, 1), "/")
		for end := 2; end <= len(parts); end++ {
			path := strings.Join(parts[:end], "/")
			stacktest.Eventually(t, "ZooKeeper has "+path, func() bool {
				_, _ = conn.Create(path, []byte(data), 0, zk.WorldACL(zk.PermAll)) // it may be there
				exists, _, _ := conn.Exists(path)
				return exists
			})
		}
	}
	config := l.config("")
	from := func(consumer string, more ...string) *process {
		return importOffsets(t, config, "", append([]string{"--from-zookeeper", address + "/kafka", "--path", "/consumers/" + consumer, "--yes"}, more...)...)
	}
	for _, c := range []struct {
		consumer, layout string
		want             int
		says             string
	}{
		{"new", "classic", 10, `"unread" are left out`}, {"new", "spark", 11, "are set"},
		{"new", "spark-1.0.10", 21, "are set"}, {"new", "spark-1.0.10-fetched", 10, "never have been processed"},
		{"old", "spark-1.0.9", 31, "are set"}, {"old", "spark-1.0.9-fetched", 40, "never have been processed"},
	} {
		p := from(c.consumer, "--layout", c.layout)
		if p.expect(0, c.says); l.stored() != c.want || p.Stderr() != "" {
			t.Errorf("%s gave the offset %d and the log %q, want %d and none", c.layout, l.stored(), p.Stderr(), c.want)
		}
	}
	from("new").expectRefusal(2, "--layout must say")
	from("old", "--layout", "classic").expectRefusal(2, "has no offsets in the layout")
	from("broken", "--layout", "classic").expectRefusal(2, "does not hold an offset")
	from("nobody", "--layout", "classic").expectRefusal(2, "has no node")
}
