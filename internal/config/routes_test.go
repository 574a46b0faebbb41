package config

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-sink/lockstep/internal/routing"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

func TestEveryKeyOfARouteReachesItsField(t *testing.T) {
	c := loadText(t, with(`routes:
  - {topic_pattern: 'shop\.(.+)', exclude_topics: shop.tmp, table: 'shop.{1}', create_table: true, unknown_fields: add_column}
  - topic: t
    key_format: int64
    mode: upsert
    key_columns: [a, b]
    version_column: v
    on_delete: mark
    deleted_column: gone
    split: value.lines
    match: {value.type: [paid, 1.0, true, null], header.h: '7', key: ~}
  - {topic: t, format: text, mode: sql, columns: {n: {from: value, type: int}}, sql: [select 1, select 2]}`))
	equal(t, c.Topics, []string{"t"})
	equal(t, c.TopicPatterns, []TopicPattern{{Regexp: `shop\.(.+)`, Exclude: []string{"shop.tmp"}}})
	equal(t, c.Routes, []spec.Route{
		{TopicPattern: `shop\.(.+)`, ExcludeTopics: []string{"shop.tmp"}, Table: "shop.{1}", CreateTable: true, AddColumns: true, TimeZone: time.UTC},
		{
			Topic: "t", Table: "t", KeyFormat: "int64", Mode: "upsert", KeyColumns: []string{"a", "b"}, VersionColumn: "v",
			OnDelete: "mark", DeletedColumn: "gone", Split: spec.MustSource("value.lines"), TimeZone: time.UTC,
			Match: []spec.Condition{
				{Source: spec.MustSource("header.h"), Values: []string{`"7"`}},
				{Source: spec.MustSource("key"), Values: []string{"null"}},
				{Source: spec.MustSource("value.type"), Values: []string{`"paid"`, "1.0", "true", "null"}},
			},
		},
		{Topic: "t", Format: "text", Mode: "sql", Columns: map[string]spec.Column{"n": {From: spec.MustSource("value"), Type: "int"}}, SQL: "select 1\n;\nselect 2", TimeZone: time.UTC},
	})
}

func TestFlagsSetTheModeAndCreateTable(t *testing.T) {
	c := mustLoad(t, Input{File: file(t, least), Flags: map[string]string{"mode": "replace", "create-table": "true"}})
	equal(t, c.Routes, []spec.Route{{Topic: "t", Table: "t", Mode: "replace", CreateTable: true, TimeZone: time.UTC}})
}

func TestKeysThatMakeNoSenseTogetherAreRefused(t *testing.T) {
	const sql = "topic: t, mode: sql, sql: select 1, columns: {n: {type: int}}, "
	for keys, want := range map[string]string{
		"topic: t, topic_pattern: a":                                        "topic: cannot stand beside",
		"topic: t, exclude_topics: [a]":                                     "exclude_topics: needs a topic_pattern",
		"topic: t, table: 'a_{1}'":                                          "table: takes {1}",
		"topic: t, table: 'a; drop table b'":                                "table: must be a name",
		"topic_pattern: '(a)', table: '{2}'":                                "table: has {2}",
		"topic_pattern: '(a)', table: 'a-{1}'":                              "table: must be a name",
		"topic_pattern: 'a)(b'":                                             "topic_pattern: must be a regular expression",
		"topic_pattern: a, exclude_topics: ['a.*']":                         "exclude_topics[0]: must be one topic's name",
		"topic: t, version_column: v":                                       "version_column: needs mode update",
		"topic: t, mode: insert_ignore, on_delete: delete":                  "on_delete: needs mode update",
		"topic: t, mode: history":                                           "key_columns: is required under mode history",
		"topic: t, history_columns: [a, b]":                                 "history_columns: needs mode history",
		"topic: t, mode: history, key_columns: k, history_columns: a":       "history_columns: must be the names of two",
		"topic: t, mode: history, key_columns: valid_from":                  "key_columns: must name only",
		"topic: t, mode: history, key_columns: k, version_column: v":        "version_column: has no use under mode history",
		"topic: t, mode: history, key_columns: k, columns: {valid_to: key}": "columns.valid_to: is the time of the key's next change",
		"topic: t, mode: upsrt, version_column: v":                          "mode: must be",
		"topic: t, mode: upsert, deleted_column: d":                         "deleted_column: needs on_delete: mark",
		"topic: t, mode: upsert, on_delete: mark":                           "deleted_column: is required",
		"topic: t, mode: upsert, key_columns: [a, a]":                       "key_columns[1]: is given twice",
		"topic: t, mode: upsert, key_columns: a, version_column: a":         "version_column: is part of the key",
		"topic: t, mode: upsert, key_columns: a, columns: {a: skip}":        "columns.a: is the version or a part of the key",
		"topic: t, sql: select 1":                                           "sql: needs mode: sql",
		"topic: t, mode: sql, columns: {n: {type: int}}":                    "sql: is required",
		"topic: t, mode: sql, sql: select 1":                                "columns: is required",
		"topic: t, mode: sql, sql: x, columns: {n: value.n}":                "columns.n: needs a type",
		"topic: t, mode: sql, sql: x, columns: {_offset: {type: int}}":      "columns._offset: is a column that batch always has",
		sql + "table: t":                                  "table: has no use",
		sql + "create_table: true":                        "create_table: has no use",
		sql + "unknown_fields: add_column":                "unknown_fields: cannot be add_column",
		"topic: t, columns: {n: {type: int}}":             "columns.n: takes a type only",
		"topic: t, columns: {n: index}":                   "columns.n: reads index, which needs split",
		"topic: t, format: text, columns: {n: value.n}":   "columns.n: reads a field",
		"topic: t, key_format: int32, match: {key.id: 1}": "match.key.id: reads a field",
		"topic: t, match: {value.a: []}":                  "match.value.a: lists no value",
		"topic: t, match: {value.a: {b: 1}}":              "match.value.a: must be a value",
		"topic: t, split: offset":                         "split: must be value",
	} {
		t.Run(want, func(t *testing.T) {
			got := problems(t, Input{File: file(t, with("routes:\n- {"+keys+"}"))})
			if !strings.HasPrefix(got, "c.yaml:2: routes[0]."+want) || strings.Contains(got, "\n") {
				t.Errorf("%s gives:\n%s", keys, got)
			}
		})
	}
}

func zone(name string) *time.Location {
	loaded, _ := time.LoadLocation(name) // nil fails the comparison
	return loaded
}

func TestATopicGetsItsRoutesInOrder(t *testing.T) {
	t.Parallel()
	all, _ := routing.NewSelection([]spec.Route{
		{TopicPattern: `shop\.(.*)|x`, Table: "shop.{1}", ExcludeTopics: []string{"shop.tmp"}},
		{Topic: "shop.own", Table: "own"},
		{TopicPattern: ".*[ps]"},
	})
	for topic, want := range map[string][]string{
		"shop.Order-Lines":   {"shop.order_lines", "shop_order_lines"},
		"shop.own":           {"own"},
		"shop.tmp":           {"shop_tmp"},
		"my.shop.a":          nil,
		"xx":                 nil,
		"shop.":              nil, // no name is left
		"__consumer_offsets": nil,
	} {
		routes, err := all.WritableRoutesOf(topic)
		var got []string
		for _, route := range routes {
			if route.Topic == topic {
				got = append(got, route.Table)
			}
		}
		if !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s: got %q and error %v, want %q", topic, got, err, want)
		}
	}
}
