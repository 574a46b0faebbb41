package suggest

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

// producers names each envelope's events in a note.
var producers = map[spec.Envelope]string{
	spec.Debezium: "Debezium", spec.Maxwell: "Maxwell", spec.Canal: "Canal", spec.DMS: "AWS DMS",
	spec.GoldenGate: "GoldenGate", spec.Cockroach: "CockroachDB",
}

// guessEnvelope goes by most of the values that can be decoded.
func (m *maker) guessEnvelope(ctx context.Context) (spec.Envelope, error) {
	bare := &maker{sample: m.sample, Table: m.Table}
	bare.Route.Envelope = spec.NoEnvelope
	if _, err := bare.open(ctx); err != nil {
		return "", err
	}
	votes, flattened := map[spec.Envelope]int{}, false
	for _, c := range bare.contents {
		if !c.Writes {
			continue
		}
		look := envelope.LooksLike(&c.Value)
		if look == spec.AutoEnvelope && hasHeader(c.record, "ce_specversion") {
			look = spec.CloudEvents
		}
		votes[look]++
		flattened = flattened || isFlattened(&c)
	}
	for look, n := range votes {
		if look != spec.AutoEnvelope && 2*n > bare.writes() {
			return look, nil
		}
	}
	if flattened {
		return spec.Debezium, nil
	}
	return spec.AutoEnvelope, nil
}

// isFlattened looks for what Debezium leaves on a bare row. That may show in only a few records.
func isFlattened(c *content) bool {
	found := hasHeader(c.record, "__debezium.") ||
		fieldOf(&c.Value, "payload").Kind == decode.Object && bytes.Contains(fieldOf(&c.Value, "schema").Text, []byte(`"io.debezium.`))
	members := c.Value.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		found = found || string(m.Name) == "__deleted" || string(m.Value.Text) == "__debezium_unavailable_value" ||
			m.Value.Schema != nil && strings.HasPrefix(m.Value.Schema.Name, "io.debezium.")
	}
	return found
}

func hasHeader(r *sink.Record, prefix string) bool {
	return slices.ContainsFunc(r.Headers, func(h sink.Header) bool { return strings.HasPrefix(h.Key, prefix) })
}

// extended matches the start of one of the usual values of MongoDB's extended JSON. Inside a
// string its quotes would be escaped.
var extended = regexp.MustCompile(`\{\s*"\$(oid|date|number(Int|Long|Double|Decimal)|binary|uuid|timestamp)"\s*:`)

// chooseExtendedJSON reads values and keys as extended JSON if any has its types.
func (m *maker) chooseExtendedJSON() {
	r := &m.Route
	if m.sample.Route.Format == "" && slices.ContainsFunc(m.sample.Records, func(r sink.Record) bool { return extended.Match(r.Value) }) {
		r.Format = spec.EJSON
	}
	if r.Format == spec.EJSON && r.KeyFormat == "" && slices.ContainsFunc(m.sample.Records, func(r sink.Record) bool { return extended.Match(r.Key) }) {
		r.KeyFormat = spec.EJSON
	}
}

// addAttributes stores what a CloudEvent says beside its data.
func (m *maker) addAttributes() {
	for _, attribute := range [][2]string{{"id", "text"}, {"source", "text"}, {"type", "text"}, {"subject", "text"}, {"time", "timestamptz"}} {
		if name := attribute[0]; slices.ContainsFunc(m.contents, func(c content) bool { return fieldOf(&c.Source, name).Kind > decode.Null }) {
			m.addSourced("ce_"+name, attribute[1], "source."+name)
		}
	}
	types := map[string]bool{}
	for _, c := range m.contents {
		if c.Writes {
			types[string(c.Op.Content())] = true
		}
	}
	if len(types) > 1 {
		m.note("The events are of %d types, which share the table. For a table for each, give each a route with match: {source.type: TYPE}.", len(types))
	}
}

// mysqlTypes holds the column's type for those of MySQL whose values Canal sends as strings.
// The widest of each kind also takes the unsigned one.
var mysqlTypes = map[string]string{
	"tinyint": "smallint", "smallint": "integer", "mediumint": "integer", "int": "bigint", "integer": "bigint", "bigint": "bigint",
	"year": "smallint", "decimal": "numeric", "numeric": "numeric", "float": "double precision", "double": "double precision",
	"date": "date", "datetime": "timestamp", "timestamp": "timestamp", "time": "interval", "json": "jsonb",
	"binary": "bytea", "varbinary": "bytea", "tinyblob": "bytea", "blob": "bytea", "mediumblob": "bytea", "longblob": "bytea",
}

var (
	firstWord = regexp.MustCompile(`^[a-z]*`)
	// zeroDate is what MySQL may store for a date that it does not have.
	zeroDate = regexp.MustCompile(`^(0000|\d{4}-00|\d{4}-\d\d-00)`)
)

// useCanalTypes types the text columns by mysqlType, as the last message that names each has it.
func (m *maker) useCanalTypes() {
	declared := map[string]string{}
	var last *sink.Record
	for _, c := range m.contents {
		if c.record == last {
			continue
		}
		last = c.record
		message, _ := new(decode.Decoder).JSON(c.record.Value) // which is absent in another format
		members := new(fieldOf(&message, "mysqlType")).Members()
		for member := members.Next(); member != nil; member = members.Next() {
			declared[string(member.Name)] = strings.ToLower(string(member.Value.Content()))
		}
	}
	for _, column := range m.Columns {
		own := declared[column.field]
		typeName := mysqlTypes[firstWord.FindString(own)]
		switch {
		case typeName == "" || column.Type != "text":
		case (typeName == "date" || typeName == "timestamp") && slices.ContainsFunc(m.contents, func(c content) bool { return zeroDate.Match(fieldOf(&c.Value, column.field).Text) }):
			column.Remark = "has zero dates, which " + typeName + " refuses"
		case strings.HasPrefix(own, "bigint") && strings.Contains(own, "unsigned"):
			column.Type, column.Remark = "numeric(20,0)", ""
		default:
			column.Type, column.Remark = typeName, ""
		}
	}
}
