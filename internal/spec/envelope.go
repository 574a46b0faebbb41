package spec

import "cmp"

// Envelope is what a producer has wrapped around each row.
type Envelope string

// The envelopes.
const (
	// AutoEnvelope takes off Kafka Connect's schema wrapper, where there is one.
	AutoEnvelope Envelope = ""
	NoEnvelope   Envelope = "none"
	Debezium     Envelope = "debezium"
	Maxwell      Envelope = "maxwell"
	Canal        Envelope = "canal"
	DMS          Envelope = "dms"
	GoldenGate   Envelope = "goldengate"
	Cockroach    Envelope = "cockroach"
	CloudEvents  Envelope = "cloudevents"
)

// EnvelopeTraits are what a route knows of an envelope before it has seen a record.
type EnvelopeTraits struct {
	Envelope Envelope
	// Changes says that each record tells what happened to rows of a source table. Its
	// routes upsert by default, and a tombstone only repeats the delete before it.
	Changes bool
	// Metadata says that a route can read op and source.
	Metadata bool
	// Truncates says that an event may empty the source table.
	Truncates bool
	// Several says that a record may hold the events of several rows.
	Several bool
	// NamesKey says that an event may tell the names of its row's key columns.
	NamesKey bool
	Key      KeyMeaning
}

// KeyMeaning is what the Kafka key says about a record's row.
type KeyMeaning uint8

// The meanings.
const (
	// KeyOfRow has the row's key columns as its fields, or is the value of the only one.
	KeyOfRow KeyMeaning = iota
	// KeyInOrder is an array of the key columns' values, without their names.
	KeyInOrder
	// KeyOfOther is for partitioning, and may be a table's name or the user's template.
	// It never fills a column by itself.
	KeyOfOther
)

// envelopes has the default first.
var envelopes = []EnvelopeTraits{
	{Envelope: AutoEnvelope},
	{Envelope: NoEnvelope},
	{Envelope: Debezium, Changes: true, NamesKey: true, Metadata: true, Truncates: true},
	{Envelope: Maxwell, Changes: true, NamesKey: true, Metadata: true, Key: KeyOfOther},
	{Envelope: Canal, Changes: true, NamesKey: true, Several: true, Metadata: true, Truncates: true, Key: KeyOfOther},
	{Envelope: DMS, Changes: true, Metadata: true, Truncates: true, Key: KeyOfOther},
	{Envelope: GoldenGate, Changes: true, NamesKey: true, Metadata: true, Truncates: true, Key: KeyOfOther},
	{Envelope: Cockroach, Changes: true, Metadata: true, Key: KeyInOrder},
	{Envelope: CloudEvents, Metadata: true},
}

// Traits returns those of the default for a word that is no envelope's.
func (e Envelope) Traits() *EnvelopeTraits {
	for i := range envelopes {
		if envelopes[i].Envelope == e {
			return &envelopes[i]
		}
	}
	return &envelopes[0]
}

// Envelopes lists the words of those that pass the test, with the default first.
func Envelopes(test func(*EnvelopeTraits) bool) (words []Envelope) {
	for i := range envelopes {
		if word := envelopes[i].Envelope; test(&envelopes[i]) {
			words = append(words, cmp.Or(word, "auto"))
		}
	}
	return words
}

// Connector is the kind of database that a Debezium event comes from. Each spells values
// in its own way, which matters where the event has no schema.
type Connector uint8

// The connectors.
const (
	// UnknownConnector is also that of a record which is not Debezium's.
	UnknownConnector Connector = iota
	PostgreSQL
	// MySQL stands for MariaDB too.
	MySQL
	SQLServer
	Oracle
	MongoDB
	// Connectors is how many there are.
	Connectors
)
