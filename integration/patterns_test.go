package integration

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

// family is a set of topics on the shared Kafka whose names begin alike. The
// config's text calls that beginning PREFIX.
type family struct {
	*load
	prefix string
}

func newFamily(t *testing.T, tables ...string) family {
	t.Helper()
	f := family{load: newLoad(t, 1)}
	f.prefix = "of_" + f.topic
	for _, table := range tables {
		f.rows(`create table ` + table + `(id int)`)
	}
	return f
}

func (f family) name(suffix string) string { return f.prefix + "-" + suffix }

func (f family) create(suffix string, ids ...int) {
	f.t.Helper()
	if err := stacktest.SharedKafka(f.t).CreateTopic(f.t.Context(), f.name(suffix), 1, nil); err != nil {
		f.t.Fatal(err)
	}
	f.send(suffix, ids...)
}

func (f family) send(suffix string, ids ...int) {
	f.t.Helper()
	for _, id := range ids {
		stacktest.Produce(f.t, f.name(suffix), stacktest.Message{Value: fmt.Appendf(nil, `{"id":%d}`, id)})
	}
}

// file returns a config. kafka holds more keys of that section.
func (f family) file(kafka, routes string) string {
	f.t.Helper()
	return writeConfig(f.t, fmt.Sprintf("group: %s\nkafka: {brokers: %q, %s}\npostgres: {url: %q}\nroutes: [%s]",
		f.prefix, stacktest.Brokers(f.t), kafka, f.url, strings.ReplaceAll(routes, "PREFIX", f.prefix)))
}

func (f family) catchUp(config string) *process {
	f.t.Helper()
	p := startSink(f.t, "run", "-c", config, "--until-caught-up")
	p.expect(0, "Caught up")
	return p
}

func (f family) await(table string, want ...string) {
	f.t.Helper()
	stacktest.Eventually(f.t, fmt.Sprintf("table %s holds %v", table, want), func() bool {
		return slices.Equal(f.rows(`select id from `+table+` order by id`), want)
	})
}

func TestAPatternFollowsTopicsThatComeAndGo(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"cooperative", "consumer"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			if kind, _ := stack.Chosen(); kind == stack.Embedded && protocol == "consumer" {
				t.Skip("kfake does not act on the heartbeat by which librdkafka changes its subscription")
			}
			f := newFamily(t, "a", "b", "c")
			p := startSink(t, "run", "-c", f.file("start_from: latest, properties: {"+protocols[protocol]+"}",
				`{topic_pattern: 'PREFIX-(.)', table: '{1}', exclude_topics: [PREFIX-x]}`))
			p.WaitForLog("no topic matches the pattern yet")
			f.create("x", 9)
			f.create("long", 9)
			f.create("a", 1, 2)
			f.await("a", "1", "2")
			f.create("b", 3)
			f.await("b", "3")

			if err := stacktest.SharedKafka(t).DeleteTopic(t.Context(), f.name("a")); err != nil {
				t.Fatal(err)
			}
			p.WaitForLog("a topic that a pattern matched was deleted")
			f.send("b", 4)
			f.create("c", 5)
			f.await("b", "3", "4")
			f.await("c", "5")
			stopCleanly(t, p)
			f.want(`select right(topic, 1), next_offset from lockstep.offsets order by 1`, "a | 2", "b | 2", "c | 1")
		})
	}
}

func TestStartFromAppliesOnlyToTheTopicsThatAPatternFirstMatched(t *testing.T) {
	t.Parallel()
	f := newFamily(t, "old", "new", "mirror")
	f.rows(`alter table mirror add primary key (id)`)
	config := f.file("start_from: latest",
		`{topic_pattern: 'PREFIX-(.+)', table: '{1}'}, {topic_pattern: 'PREFIX-.+', table: mirror, mode: upsert}`)
	f.create("old", 1)
	f.catchUp(config)
	f.send("old", 2)
	f.create("new", 3, 4)
	f.catchUp(config)
	f.want(`select id from old`, "2")
	f.want(`select id from new order by id`, "3", "4")
	f.want(`select id from mirror order by id`, "2", "3", "4")

	reset := []string{"offsets", "reset", "-c", config, "--to", "earliest", "--json"}
	startSink(t, reset...).expect(2, `"applied_twice":\[\{"topic":"\S+-new","table":"new","mode":"insert"\},\{"topic":"\S+-old","table":"old","mode":"insert"\}\]`)
	startSink(t, append(reset, "--topic", f.name("old"))...).expect(2, `"applied_twice":\[\{"topic":"\S+-old","table":"old","mode":"insert"\}\]`)
}

func TestTheLaterOfTwoTopicsWithOneTableNameWaits(t *testing.T) {
	t.Parallel()
	f := newFamily(t, "a_b", "other")
	const pattern = `{topic_pattern: 'PREFIX-(?:eu|us)-(.+)', table: '{1}'}`
	f.create("eu-a.b", 1)
	f.catchUp(f.file("", pattern))

	f.create("eu-A-b", 2)
	f.create("us-a.b", 3) // the pattern means these two to share
	long := "eu-" + strings.Repeat("x", 64)
	f.create(long, 4)
	p := startSink(t, "run", "-c", f.file("", pattern))
	p.WaitForLog("leads to table public.a_b")
	p.WaitForLog("longer than PostgreSQL's 63 bytes")
	f.await("a_b", "1", "3")
	stopCleanly(t, p)

	f.catchUp(f.file("", pattern+`, {topic: PREFIX-eu-A-b, table: other}, {topic: PREFIX-`+long+`, table: other}`))
	f.want(`select id from a_b order by id`, "1", "3")
	f.want(`select id from other order by id`, "2", "4")
	f.want(`select from lockstep.dead_letters`)
}

func TestARouteThatIsAddedSaysFromWhichOffsetItsTableIsFilled(t *testing.T) {
	t.Parallel()
	f := newFamily(t, "a", "b")
	f.create("in", 0, 1)
	f.catchUp(f.file("", `{topic: PREFIX-in, table: a}`))
	f.send("in", 2)
	log := f.catchUp(f.file("", `{topic: PREFIX-in, table: public.A}, {topic: PREFIX-in, table: b}`)).Stderr()
	for _, want := range []string{`routes differ.* table=public.b offsets=0:2\n`, `a new table is filled.* table=public.b from_offset=2\n`} {
		if !regexp.MustCompile(want).MatchString(log) {
			t.Errorf("the log does not match %q", want)
		}
	}
	if strings.Contains(log, "table=public.a") {
		t.Error("another spelling of a table counts as a change")
	}
	f.want(`select target, from_offset, until_offset from lockstep.feeds order by 1`, "public.a | 0 | NULL", "public.b | 2 | NULL")
}

func TestTheExampleConfigsDoTheirJobs(t *testing.T) {
	t.Parallel()
	record := func(key, value string) stacktest.Message {
		return stacktest.Message{Key: append([]byte(nil), key...), Value: append([]byte(nil), value...)}
	}
	for name, c := range map[string]struct {
		records []stacktest.Message
		query   string
		want    []string
	}{
		"event-log": {
			[]stacktest.Message{record("", `{"orderId":7,"type":"paid","amount":{"total":9.5}}`)},
			`select order_id, type, total, kafka_offset, body->>'type' from order_events`, []string{"7 | paid | 9.50 | 0 | paid"},
		},
		"mirror": {
			[]stacktest.Message{record("1", `{"name":"a","email":"x"}`), record("2", `{"name":"b"}`), record("1", `{"name":"c"}`), record("2", "")},
			`select * from customers`, []string{"1 | c | NULL"},
		},
		"word-count": {
			[]stacktest.Message{record("", "To be, or"), record("", "not to be.")},
			`select * from word_counts order by word`, []string{"be | 2", "not | 1", "or | 1", "to | 2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, path := newFamily(t), "../configs/"+name+".yaml"
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			f.rows(strings.ReplaceAll(regexp.MustCompile(`(?s)create table.*?\);`).FindString(string(text)), "#", ""))
			stacktest.Produce(t, f.topic, c.records...)
			args := []string{"run", "-c", path, "--until-caught-up", "--topic", f.topic, "--group", f.topic}
			if name == "mirror" { // its table has the name of the topic that the flag replaces
				args = append(args, "--table", "customers")
			}
			p := newSink(t, args...)
			p.cmd.Env = append(p.cmd.Env, "DATABASE_URL="+f.url, "KAFKA_BROKERS="+stacktest.Brokers(t))
			p.start().expect(0, "Caught up")
			f.want(c.query, c.want...)
		})
	}
}

func TestTheListedGrantsSufficeForAPatternAndAKeyedMode(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	manual, err := os.ReadFile("../docs/postgres.md")
	if err != nil {
		t.Fatal(err)
	}
	grants := regexp.MustCompile("(?s)GRANT TEMPORARY[^`]*").FindString(string(manual))
	g.runScript(`alter table t add primary key (id);` + strings.NewReplacer("shop", "postgres", "orders", "t").Replace(grants))
	g.produce(2)
	stacktest.Produce(t, g.topic, stacktest.Message{Key: []byte("0")})
	startSink(t, "run", "--until-caught-up", "-c", writeConfig(t, fmt.Sprintf(`
group: %[1]s
kafka: {brokers: %[2]q}
postgres: {url: "postgres://sink@%[3]s/postgres", password_file: %[4]q}
routes: [{topic_pattern: '(t)%[5]s', table: '{1}', mode: upsert}]
`, g.topic, stacktest.Brokers(t), g.server.Addr(), g.passwordFile, g.topic[1:]))).expect(0, "Caught up")
	if got := g.rows(`select id from t`); !slices.Equal(got, []string{"1"}) {
		t.Errorf("got the rows %v, want only 1", got)
	}
}
