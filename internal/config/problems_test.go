package config

import (
	"strings"
	"testing"
)

func TestAllProblemsComeAtOnceInOrder(t *testing.T) {
	got := problems(t, Input{File: file(t, `group: shop
kafka:
  brokers: b:1
  start_form: latest
postgres:
  url: ${UNSET_HERE}
writers: 2
batch: {max_wait: 100}
routes:
  - tabel: t
group: again
`)})
	equal(t, strings.Split(got, "\n"), []string{
		`c.yaml:4: kafka.start_form: unknown key; did you mean "start_from"?`,
		`c.yaml:6: postgres.url: the environment variable UNSET_HERE is not set`,
		`c.yaml:7: writers: unknown key; it belongs under postgres`,
		`c.yaml:8: batch.max_wait: must be a duration with its unit, such as 100ms or 5s, from 0s to 24h`,
		`c.yaml:10: routes[0].topic: is required, here or as --topic`,
		`c.yaml:10: routes[0].tabel: unknown key; did you mean "table"?`,
		`c.yaml:11: group: is given twice, first on line 1`,
	})
}

func TestOneMistakeGivesOneLineThatNamesIt(t *testing.T) {
	route := func(keys string) string { return "routes: [{topic: t, " + keys + "}]" }
	for _, c := range []struct{ text, want string }{
		{"group: ''", "1: group: is empty"},
		{"group: [a]", "1: group: must be a single value"},
		{`group: "a\0b"`, "1: group: must be text"},
		{"kafka: b:1", "1: kafka: must be a map"},
		{"kafka: {brokers: []}", "1: kafka.brokers: needs at least one"},
		{"kafka: {brokers: ' , '}", "1: kafka.brokers: needs at least one"},
		{"kafka: {brokers: [~]}", "1: kafka.brokers[0]: needs at least one"},
		{"kafka: {brokers: b, start_from: 1500}", "1: kafka.start_from: must be earliest"},
		{"kafka: {brokers: b, start_from: 1969-01-01}", "1: kafka.start_from: must be earliest"},
		{"kafka: {brokers: b, start_from: {}}", "1: kafka.start_from.group: is required"},
		{"kafka:\n  brokers: b\n  properties:\n    isolation.level: read_uncommitted", "4: kafka.properties.isolation.level: "},
		{"kafka:\n  brokers: b\n  properties:\n    max.poll.records: 5", "4: kafka.properties.max.poll.records: "},
		{"kafka:\n  brokers: b\n  properties:\n    client.id: a\n    client.id: b", "5: kafka.properties.client.id: is given twice"},
		{"postgres: {url: host=h, writers: 0}", "1: postgres.writers: must be a whole number from 1"},
		{"postgres: {url: host=h, migrate: maybe}", "1: postgres.migrate: must be true or false"},
		{"postgres: {url: host=h, settings: {Application_Name: x}}", "1: postgres.settings.Application_Name: is refused"},
		{"postgres: {url: localhost}", "1: postgres.url: must look like"},
		{"postgres: {url: host=h sslmode=maybe}", "sslmode is invalid"},
		{"batch: {max_bytes: 2GiB}", "1: batch.max_bytes: must be a size"},
		{"batch: {max_bytes: '1,5MiB'}", "1: batch.max_bytes: must be a size"},
		{"batch: {max_wait: -1s}", "1: batch.max_wait: must be a duration"},
		{"batch: {timeout: 1s}", "1: batch.timeout: must be longer than target_time"},
		{"max_bad_in_a_row: 1.5", "1: max_bad_in_a_row: must be a whole number"},
		{"log: {level: loud}", "1: log.level: must be info, debug, warn or error"},
		{"log: {colour: true}", "1: log.colour: unknown key; the nearest is"},
		{"log: {<<: 1}", "1: log.<<: must be a map"},
		{"routes: {topic: t}", "1: routes: must be a list"},
		{"routes: [t]", "1: routes[0]: must be a map"},
		{"routes: []", "1: routes[0].topic: is required"},
		{"routes: [{topic: 'a,b'}]", "1: routes[0].topic: must be one topic's name"},
		{"routes:\n- topic: a\n- topic: a", "3: routes[1]: repeats routes[0]"},
		{"routes:\n- topic: a.b\n- topic: a-b", "3: routes[1].table: is required here"},
		{"routes: [{topic: " + strings.Repeat("a", 64) + "}]", "1: routes[0].table: is required here"},
		{route("mode: append"), "1: routes[0].mode: must be insert"},
		{route("time_zone: Local"), "1: routes[0].time_zone: must be the IANA name"},
		{route("time_zone: Mars/Olympus"), "1: routes[0].time_zone: must be the IANA name"},
		{route("columns: {c: vaule.a}"), "1: routes[0].columns.c: "},
		{route("columns: {c: }"), "1: routes[0].columns.c: must be a source"},
		{route("columns: {c: {from: key, const: 1}}"), "takes only one of"},
		{route("columns: {c: {from: key, unit: weeks}}"), "1: routes[0].columns.c.unit: must be s, ms"},
		{route("columns: {c: {const: &a [*a]}}"), "holds more than"},
		{"log:\n  level: info\n format: text", "3: not valid YAML"},
		{"log: {}\n---", "2: not valid YAML: a second document"},
	} {
		t.Run(c.want, func(t *testing.T) {
			got := problems(t, Input{File: file(t, with(c.text))})
			if !strings.HasPrefix(got, "c.yaml:") || !strings.Contains(got, c.want) || strings.Contains(got, "\n") {
				t.Errorf("%s gives:\n%s", c.text, got)
			}
		})
	}
}

func TestAProblemOfAFlagNamesTheFlag(t *testing.T) {
	equal(t, strings.Split(problems(t, Input{Flags: map[string]string{"postgres": "", "group": "g", "mode": "append"}}), "\n"), []string{
		"--postgres: is empty",
		"--mode: must be insert, insert_ignore, update, upsert, replace, history or sql",
		"--brokers: is required, unless -c names a config file",
		"--topic: is required, unless -c names a config file",
	})
	several := Input{File: file(t, with("routes: [{topic: a}, {topic: b}]")), Flags: map[string]string{"table": "t"}}
	equal(t, problems(t, several), "c.yaml:1: routes: has 2 routes, and --table cannot tell which one to change")
}

func TestNoProblemRepeatsAPassword(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	url := func(text string) string { return "postgres:\n  url: " + text }
	property := func(text string) string { return "kafka:\n  brokers: b\n  properties:\n    " + text }
	for _, text := range []string{
		url("postgres://u:hunter2@h:port/d"),
		url("postgres://u:a@hunter2@h/d"),
		url("postgres://u:12/hunter2@h/d"),
		url("postgres://u:hunter2%zz@h/d"),
		url("postgres://u:hunter2"),
		url("postgres://u%3Ahunter2@h/d"),
		url("postgres://u;hunter2@h/d"),
		url("postgres://h/d?password=a&hunter2"),
		url("postgresql+psycopg2://u:hunter2@h/d?sslmode=disable"),
		url("jdbc:postgresql://h/d?user=u&password=hunter2"),
		url("u:hunter2@h/d?sslmode=disable"),
		url("host=h password=a hunter2 user=u"),
		url("host=h password = hunter2 port=x"),
		url("'postgres://u:hunter2@h/d"),
		"postgres: postgres://u:hunter2@h/d",
		"postgres: {postgres://u:hunter2@h/d}",
		"postgres: {url: host=h, password\u00a0hunter2}",
		"postgres: {url: host=h, pasword: hunter2}",
		"postgres: {url: host=h, writers: '${SECRET}'}",
		"kafka: {brokers: 'u:hunter2@b:1'}",
		"kafka: {brokers: b, properties: {sasl.password:hunter2}}",
		"kafka: {brokers: b, properties: {sasl.password=hunter2}}",
		property("sasl.password: *hunter2"),
		property("sasl.password: !hunter2"),
		property("sasl.password: &hunter2"),
		property("sasl.password: @hunter2"),
		property("sasl.password: {hunter2}"),
		property("sasl.password: a${hunter2"),
		property("sasl.password: a${hunter2!}"),
		property("sasl.pasword: hunter2"),
	} {
		t.Run("", func(t *testing.T) {
			if got := problems(t, Input{File: file(t, with(text))}); strings.Contains(got, "hunter2") {
				t.Errorf("%s gives:\n%s", text, got)
			}
		})
	}
}
