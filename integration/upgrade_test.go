package integration

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// dumped is the Kafka side of testdata/upgrade/schema3.sql, whose head says how
// the database came to be.
type dumped struct{ *load }

func newDumped(t *testing.T) dumped {
	t.Helper()
	d := dumped{&load{t: t, topic: "dump-orders", url: stacktest.Database(t)}}
	d.pool = stacktest.Pool(t, d.url)
	d.createTopic(d.topic, 2)
	return d
}

func (d dumped) createTopic(name string, partitions int) {
	d.t.Helper()
	server := stacktest.SharedKafka(d.t)
	if err := server.CreateTopic(d.t.Context(), name, partitions, nil); err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { // the names are the dump's, so a second run needs them free
		if err := server.DeleteTopic(context.Background(), name); err != nil {
			d.t.Error(err)
		}
	})
}

// fill produces the offsets from..to-1. A record's id is 100 times its partition
// plus its offset.
func (d dumped) fill(partition int32, from, to int) {
	d.t.Helper()
	var messages []stacktest.Message
	for offset := from; offset < to; offset++ {
		id := 100*int(partition) + offset
		m := stacktest.Message{Partition: partition, Value: fmt.Appendf(nil, `{"id":%d}`, id)}
		switch id {
		case 3:
			m.Key = []byte("\x00\xff")
			m.Headers = []kafka.Header{{Key: "trace", Value: []byte("é")}, {Key: "trace", Value: []byte("\x00\xfe")}, {Key: "null"}}
		case 5:
			m.Value = []byte("\xff")
		}
		messages = append(messages, m)
	}
	stacktest.Produce(d.t, d.topic, messages...)
}

func (d dumped) sink(startFrom string, args ...string) *process {
	d.t.Helper()
	return startSink(d.t, append(args, "-c", writeConfig(d.t, fmt.Sprintf(`
group: dump
kafka: {brokers: %q, start_from: %s}
postgres: {url: %q}
routes: [{topic_pattern: 'dump-(.+)', table: '{1}', columns: {p: partition, o: offset}}]`, stacktest.Brokers(d.t), startFrom, d.url)))...)
}

// restore loads a dump as if it had been made against the test's Kafka.
func (d dumped) restore(path string) {
	d.t.Helper()
	must := func(err error) {
		if d.t.Helper(); err != nil {
			d.t.Fatal(err)
		}
	}
	ctx := d.t.Context()
	admin, err := kafka.NewAdminClient(stacktest.SharedKafka(d.t).ClientConfig())
	must(err)
	defer admin.Close()
	cluster, err := admin.DescribeCluster(ctx)
	must(err)
	topics, err := admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames([]string{d.topic}))
	must(err)
	script, err := os.ReadFile(path)
	must(err)
	conn, err := pgx.Connect(ctx, d.url) // of its own, since a dump changes its session's settings
	must(err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, strings.NewReplacer(
		"CLUSTER_ID", *cluster.ClusterID, "TOPIC_ID", topics.TopicDescriptions[0].TopicID.String()).Replace(string(script)))
	must(err)
}

func TestTheBinaryResumesFromTheSchemaOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	d := newDumped(t)
	d.fill(0, 0, 12)
	d.fill(1, 0, 12)
	d.restore("testdata/upgrade/schema3.sql")
	sink := func(args ...string) *process { return d.sink("latest", args...) } // which nothing that is stored may heed
	inOrder := func(parts ...string) string {
		for i, part := range parts {
			parts[i] = regexp.QuoteMeta(part)
		}
		return strings.Join(parts, ".*")
	}

	sink("migrate", "--json").expect(0, `"pending":0`)
	sink("status", "--json").expect(0, inOrder(`"lag":7,"dead_letters":1,`, `"gaps":2`, `"next_offset":8,`, `"next_offset":9,`,
		`"target":"public.orders","from_offset":0,"until_offset":null`, `"from_offset":5,"to_offset":7,"reason":"reset"`))
	sink("dead-letters", "show", "1", "--json").expect(0, inOrder(`"partition":0,"offset":3,`, `"rewound":false`, `"key_base64":"AP8="`,
		`"value":"{\"id\":3}"`, `"key":"trace"`, `"value":"é"`, `"key":"trace"`, `"value_base64":"AP4="`, `"key":"null"`, `"value_base64":null`))
	const outcomes = `select lockstep.wait_for('dump', 'dump-orders', p, o, '0') from (values (0, 2), (0, 3), (0, 5), (1, 6), (0, 8)) v (p, o)`
	d.want(outcomes, "applied", "dead_letter", "discarded", "skipped", "timed_out")

	// Only lockstep.patterns says that this topic is new, and so is read from its start.
	d.createTopic("dump-later", 1)
	stacktest.Produce(t, "dump-later", stacktest.Message{Value: []byte(`{"id":1}`)})
	d.rows(`create table later (like orders)`)
	sink("run", "--until-caught-up", "--give-up-after", "5m").expect(0, "8 rows, 0 dead letters")
	d.rows(`alter table orders drop constraint not_three`)
	sink("dead-letters", "replay", "--all").expect(0, "Replayed 1 dead letter: 1 row")

	d.want(`select string_agg(id::text, ' ' order by id) from orders group by p order by p`,
		"0 1 2 3 4 6 7 8 9 10 11", "100 101 102 103 104 107 108 109 110 111")
	d.want(`select id from later`, "1")
	d.want(outcomes, "applied", "applied", "discarded", "skipped", "applied")
	d.want(`select target, from_offset, until_offset from lockstep.feeds where topic = 'dump-orders'`,
		"public.orders | 0 | NULL", "public.orders | 0 | NULL")
	d.want(`select target, topic from lockstep.table_names order by 1`, "public.later | dump-later", "public.orders | dump-orders")
	sink("verify", "--topic", d.topic).expect(0, "No differences")
}
