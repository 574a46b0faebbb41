package convert

import (
	"strings"
	"testing"
)

// chain is the properties of transforms, each given as its class and then its options, with | between them.
// They are named a, b and so on, and may name the predicates dead, header and topic.
func chain(transforms ...string) string {
	text := "predicates=dead,header,topic\npredicates.dead.type=RecordIsTombstone\npredicates.header.type=HasHeaderKey\n" +
		"predicates.header.name=it's\npredicates.topic.type=TopicNameMatches\npredicates.topic.pattern=ord.*\n"
	var names []string
	for i, transform := range transforms {
		name := string(rune('a' + i))
		names = append(names, name)
		for option := range strings.SplitSeq("type="+transform, " | ") {
			text += "transforms." + name + "." + option + "\n"
		}
	}
	return text + "transforms=" + strings.Join(names, ",") + "\n"
}

// What the expressions give is held to the real connector in integration/convert_peer_test.go.
func TestTransformsBecomeRoutes(t *testing.T) {
	const (
		deletes   = "insert.mode=upsert\npk.mode=record_key\npk.fields=id\ndelete.enabled=true\n"
		mask      = "MaskField$Value | fields=ssn | replacement=x"
		flatten   = "Flatten$Value | delimiter=_"
		byPath    = "io.confluent.connect.transforms.Filter$Value | filter.condition="
		byScript  = "io.debezium.transforms.Filter | language=jsr223.groovy | condition="
		unwrap    = "io.debezium.transforms.ExtractNewRecordState"
		ssnMasked = `ssn: sql: 'case when "ssn" is null then "ssn" else ''x'' end'`
	)
	for name, c := range map[string]struct {
		settings, want string
		unconverted    bool
	}{
		"Flatten keeps auto.create": {settings: "auto.create=true\n" + chain(flatten), want: "flatten: true create_table: true"},
		"Flatten's own delimiter":   {settings: chain("Flatten$Value"), want: "flatten: true flatten_delimiter: '.'"},
		"an empty delimiter":        {settings: chain("Flatten$Value | delimiter="), want: "no counterpart", unconverted: true},
		"a flattened name's paths": {settings: chain(flatten, "ReplaceField$Value | renames=a_b_c:d"),
			want: "d: from: [value.a_b_c, value.a.b_c, value.a_b.c, value.a.b.c]"},
		"a listed name's paths":      {settings: chain(flatten, "ReplaceField$Value | include=a_b"), want: "a_b: from: [value.a_b, value.a.b]"},
		"a name with too many paths": {settings: chain(flatten, "ReplaceField$Value | renames=a_b_c_d_e_f:g"), want: "too many paths", unconverted: true},

		"a mask": {settings: chain(mask), want: ssnMasked},
		"a masked field's old column": {settings: chain(mask, "ReplaceField$Value | renames=ssn:hidden"),
			want: "else ''x'' end' ssn: skip"},
		"a masked field that a list leaves out": {settings: "fields.whitelist=id\n" + chain(mask), want: "ssn: skip"},
		"a mask before the event is unwrapped":  {settings: chain(mask, unwrap), want: ssnMasked, unconverted: true},
		"a mask whose predicate is unknown": {settings: "topics=\ntopics.regex=.*\n" + chain(mask+" | predicate=topic"),
			want: ssnMasked, unconverted: true},
		"a mask of the value and not the key": {settings: deletes + chain("MaskField$Value | fields=id"), want: "id: from: [key.id, key]"},
		"a mask inside a renamed object": {
			settings: "auto.create=true\n" + chain("ReplaceField$Value | renames=card:c", "Flatten$Value", "MaskField$Value | fields=c.pan | replacement=x"),
			want:     "columns: c.pan: from: value.card.pan", unconverted: true},
		"a mask of a constant": {settings: chain("InsertField$Value | static.field=n | static.value=1", "MaskField$Value | fields=n"),
			want: "as_sent_n: const: '1' type: text"},
		"text in a mask": {settings: chain(`MaskField$Value | fields=a"b | replacement=');\\${X}`),
			want: `'a"b': sql: 'case when "a""b" is null then "a""b" else E'''''');\\$${X}'' end'`},
		"a NUL in a mask": {settings: chain(`MaskField$Value | fields=a | replacement=\u0000`), want: "holds a NUL", unconverted: true},

		"a cast of the whole key": {settings: deletes + chain("Cast$Key | spec=int64"), want: "inputs: as_sent_id: from: key type: text"},
		"casts without end": {settings: chain(strings.Split(strings.Repeat("Cast$Value | spec=n:int32\n", 25)+mask, "\n")...),
			want: "too many other transforms", unconverted: true},
		"a time as text": {settings: chain("TimestampConverter$Value | field=at | target.type=string | format=dd.MM.yyyy 'at' HH"),
			want: `''DD.MM.YYYY "at" HH24''`},
		"a format with a week": {settings: chain("TimestampConverter$Value | field=at | target.type=string | format=ww"),
			want: "no counterpart", unconverted: true},

		"records without a header":  {settings: chain("Filter | predicate=header | negate=true"), want: `where: 'as_sent_headers ? ''it''''s'''`},
		"the same where rows go":    {settings: deletes + chain("Filter | predicate=header | negate=true"), want: "route that deletes", unconverted: true},
		"all but tombstones":        {settings: chain("Filter | predicate=dead | negate=true"), want: "some of a topic's", unconverted: true},
		"a rename by a header":      {settings: chain("ReplaceField$Value | renames=a:b | predicate=header"), want: "some of a topic's", unconverted: true},
		"a header that was added":   {settings: chain(unwrap+" | add.headers=op", "Filter | predicate=header"), want: "cannot follow", unconverted: true},
		"a router that spares none": {settings: chain("RegexRouter | regex=.* | replacement=x | predicate=dead | negate=true"), want: "table: x"},

		"Confluent's filter keeps": {settings: chain("ReplaceField$Value | renames=s:status", byPath+`$[?(@.status == 'paid' || @.status == "sent")]`),
			want: "match: value.s: [paid, sent]"},
		"Confluent's filter drops": {settings: chain(byPath + "$[?(@.a.b == 'x')] | filter.type=exclude"),
			want: "where: '(as_sent_tested in (''x'')) is not true' inputs: as_sent_tested: from: value.a.b"},
		"Confluent's filter of a number": {settings: chain(byPath + "$[?(@.n > 5)]"), want: "not one field", unconverted: true},
		"Debezium's filter of op":        {settings: chain(byScript+"value.op == 'c' || value.op == 'd'", unwrap+" | add.fields=op"), want: "match: op: [c]"},
		"Debezium's filter of two fields": {settings: chain(byScript+"value.op == 'c' || value.source.db == 'd'", unwrap),
			want: "not one field", unconverted: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := converted(t, sinkWith(c.settings))
			if !strings.Contains(words(r.Config), c.want) || (len(r.Unconverted) > 0) != c.unconverted {
				t.Errorf("want %q in\n%s", c.want, r.Config)
			}
			load(t, r)
		})
	}
}
