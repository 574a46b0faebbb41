package config

import (
	"strings"
	"testing"
)

func TestMistakesInChildrenAreNamed(t *testing.T) {
	const lines = "{table: lines, split: value.lines"
	for keys, want := range map[string]string{
		"children: [" + lines + ", children: [{table: o, split: item.o, link: {a: b}}]}]": "",
		"children: [{split: value.lines}]":                                                "children[0].table: is required",
		"children: [{table: lines}]":                                                      "children[0].split: is required",
		"children: [{table: lines, split: key.lines}]":                                    "must be a part of the value",
		"children: [{table: 'l{1}', split: value.lines}]":                                 "only under a topic_pattern",
		"children: [" + lines + ", children: [{table: o, split: value.o}]}]":              "must be item",
		"children: [" + lines + ", link: {a: id}, columns: {a: index}}]":                  "also in columns",
		"children: [" + lines + ", mode: upsert}]":                                        "mode",
		"create_table: true, children: [" + lines + "}]":                                  "cannot stand beside create_table",
		"mode: history, key_columns: id, children: [" + lines + "}]":                      "children: needs mode insert, insert_ignore, update, upsert or replace",
		"children: [" + strings.Repeat(lines+"}, ", maxChildren) + lines + "}]":           "more than 32 tables",
	} {
		if said := complaint(t, "routes: [{topic: t, "+keys+"}]"); !strings.Contains(said, want) || want == "" && said != "" {
			t.Errorf("%s: got %q, want %q", keys, said, want)
		}
	}
}
