package envelope

import (
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// fieldV returns the created type and the JSON of the field v in a record's row.
func fieldV(t *testing.T, envelope spec.Envelope, value decode.Value) (sql, row string) {
	t.Helper()
	e := Event{Row: value}
	if _, err := new(Reader).Unwrap(envelope, nil, &e); err != nil {
		t.Fatal(err)
	}
	return Field(&e.Row, "v").Schema.Type, strings.TrimSuffix(strings.TrimPrefix(string(e.Row.Content()), `{"v":`), "}")
}

func TestConnectsTypesInAJSONSchemaAreRead(t *testing.T) {
	const stamp = `{"type":"integer","title":"org.apache.kafka.connect.data.Timestamp","connect.type":"int64"}`
	const fee = `{"type":"number","title":"org.apache.kafka.connect.data.Decimal","connect.type":"bytes","connect.parameters":{"scale":"2","connect.decimal.precision":"8"}}`
	for _, c := range []struct{ schema, value, sql, want string }{
		{stamp, `1500000000`, "timestamptz", `"1970-01-18T08:40:00Z"`},
		{`{"oneOf":[{"type":"null"},` + stamp + `]}`, `1500000000`, "timestamptz", `"1970-01-18T08:40:00Z"`},
		{`{"oneOf":[{"type":"null"},` + stamp + `]}`, `null`, "timestamptz", `null`},
		{`{"type":"integer","title":"io.debezium.time.Date","connect.type":"int32"}`, `-1`, "date", `"1969-12-31"`},
		{fee, `"+y4="`, "numeric(8,2)", `-12.34`},
		{fee, `12.5`, "numeric(8,2)", `12.5`},
		{`{"type":"integer","title":"Timestamp","connect.type":"int16"}`, `7`, "smallint", `7`},
		{`{"type":"array","items":` + fee + `}`, `["+y4="]`, "jsonb", `[-12.34]`},
		{`{"type":"object","connect.type":"map","additionalProperties":` + fee + `}`, `{"a":"+y4="}`, "jsonb", `{"a":-12.34}`},
		{`{"type":"array","connect.type":"map","items":{"type":"object","properties":{"value":` + fee + `}}}`, `[{"key":1,"value":"+y4="}]`, "jsonb", `{"1":-12.34}`},
		{`{"$ref":"#/definitions/node"}`, `{"next":{"fee":"+y4="}}`, "jsonb", `{"next":{"fee":-12.34}}`},
	} {
		definitions := ""
		if strings.Contains(c.schema, "$ref") {
			definitions = `"definitions":{"node":{"type":"object","properties":{"fee":` + fee + `,"next":` + c.schema + `}}},`
		}
		row := `"type":"object","properties":{"v":` + c.schema + `}}`
		described := func(schema, text string) decode.Value {
			var d decode.Decoder
			v, err := d.JSON([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			d.Describe(&v, decode.ParseJSONSchema(schema))
			return v
		}
		if sql, got := fieldV(t, spec.AutoEnvelope, described("{"+definitions+row, `{"v":`+c.value+`}`)); sql != c.sql || got != c.want {
			t.Errorf("%s by %s: got %s %s", c.value, c.schema, sql, got)
		}
		if c.schema == fee {
			event := described(`{"type":"object","properties":{"after":{"oneOf":[{"type":"null"},{`+row+`]}}}`, `{"op":"c","after":{"v":`+c.value+`}}`)
			if sql, got := fieldV(t, spec.Debezium, event); sql != c.sql || got != c.want {
				t.Errorf("%s in an event: got %s %s", c.value, sql, got)
			}
		}
	}
}

func TestTheCreatedTypeFollowsTheConnector(t *testing.T) {
	const clock, floats = `"type":"int64","name":"io.debezium.time.MicroTime"`, `"type":"array","items":{"type":"float"},"name":"io.debezium.data.FloatVector"`
	for _, c := range []struct{ connector, schema, want string }{
		{"mysql", clock, "interval"}, {"mariadb", clock, "interval"}, {"postgresql", clock, "time"},
		{"mysql", floats, "vector"}, {"other", floats, "vector"}, {"postgresql", floats, "halfvec"},
	} {
		row := `"type":"struct","fields":[{"field":"v",` + c.schema + `}]`
		for _, text := range []string{
			`{"schema":{"type":"struct","fields":[{"field":"after",` + row + `}]},"payload":{"op":"c","after":{"v":null},"source":{"connector":"` + c.connector + `"}}}`,
			`{"schema":{` + row + `},"payload":{"v":null,"__source_connector":"` + c.connector + `"}}`,
		} {
			value, err := new(decode.Decoder).JSON([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			if got, _ := fieldV(t, spec.Debezium, value); got != c.want {
				t.Errorf("%s: got %s", text, got)
			}
		}
	}
}

func TestASpelledNullIsAFlattenedDelete(t *testing.T) {
	e := Event{Row: decode.Value{Kind: decode.Null, Text: []byte("null")}}
	if _, err := new(Reader).Unwrap(spec.Debezium, nil, &e); err != nil || !e.Tombstone {
		t.Errorf("got %+v, %v", e, err)
	}
}
