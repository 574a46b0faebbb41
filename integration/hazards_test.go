package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack/stacktest"
)

func (l *load) configOf(group, routes string) string {
	l.t.Helper()
	return writeConfig(l.t, fmt.Sprintf("group: %s\nkafka: {brokers: [%q]}\npostgres: {url: %q}\nroutes: [%s]",
		group, stacktest.Brokers(l.t), l.url, routes))
}

func TestASecondGroupThatFillsATableFromTheSameTopicIsNamed(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	l.produce(1)
	routes := fmt.Sprintf(`{topic_pattern: %[1]s, table: t}, {topic_pattern: %[1]s, mode: sql, sql: 'select id from batch', columns: {id: {type: int}}}`, l.topic)
	first, typo := l.topic+"-first", l.configOf(l.topic+"-typo", routes)
	startSink(t, "run", "--until-caught-up", "-c", l.configOf(first, routes)).expect(0, "Caught up")

	table, sql := fmt.Sprintf(`group %q also fills public.t from topic %q`, first, l.topic), fmt.Sprintf(`group %q also runs the same statements`, first)
	retire := fmt.Sprintf(`DELETE FROM lockstep.feeds WHERE consumer_group = '%s' AND topic = '%s'`, first, l.topic)
	wantFindings(t, typo, 0, "warning tables: "+table, sql, retire)
	run := startSink(t, "run", "--until-caught-up", "-c", typo)
	if run.expect(0, "Caught up"); strings.Count(run.Stderr(), "also fills public.t") != 1 {
		t.Error("the log does not warn exactly once")
	}
	startSink(t, "status", "-c", typo).expect(0, `! `+table+`.*`+retire)
	startSink(t, "status", "-c", typo, "--json").expect(0, fmt.Sprintf(`"other_groups":\[\{"group":%q,"topic":%q,"target":"public.t"\}`, first, l.topic))

	l.rows(retire)
	startSink(t, "status", "-c", typo, "--json").expect(0, `"other_groups":\[\]`)
}

func TestHazardsAreNamedForTopicsThatAPatternMatchesNowOrLater(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 1)
	l.runScript(`create table parent(id int primary key); create table child(id int primary key references parent)`)
	create := func(name string, partitions int) {
		if err := stacktest.SharedKafka(t).CreateTopic(t.Context(), l.topic+"."+name, partitions, nil); err != nil {
			t.Fatal(err)
		}
	}
	const truncate, foreignKey = "has 2 partitions, so on_truncate: apply is not exact", "a foreign key leads from child"
	config := l.configOf(l.topic, fmt.Sprintf(`{topic_pattern: '%s\.(.+)', table: '{1}', envelope: debezium, on_truncate: apply}`, l.topic))
	create("child", 2)
	sink := startSink(t, "run", "-c", config)
	sink.WaitForLog(truncate)
	if strings.Contains(sink.Stderr(), foreignKey) {
		t.Error("a warning of a parent that no topic fills")
	}
	create("parent", 1)
	sink.WaitForLog(foreignKey)
	wantFindings(t, config, 0, "warning tables: "+foreignKey, truncate)
	if n := strings.Count(sink.Stderr(), "is not exact"); n != 1 {
		t.Errorf("%d warnings of truncates, want 1", n)
	}
}
