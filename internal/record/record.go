// Package record turns the bytes of a Kafka record into a [Change]: what the record asks
// for, with its row, its key and its metadata. Package decode reads the formats, and
// package envelope unwraps the result. Schemas, which may need a registry, come through
// the interface [Schemas], so this package does no I/O.
//
// A new format is a decoder in package decode, a case in formats.go (or in package
// schemas, if it needs a schema), and its word in package spec.
package record

import (
	"errors"
	"time"

	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Record is a Kafka record. It has the fields of the engine's, which is not imported
// here so that reading and mapping link no database or Kafka code.
type Record struct {
	Topic     string
	Partition int32
	Offset    int64
	// Time is the zero time if the record has no timestamp.
	Time time.Time
	// Key is nil if the record has none, and Value is nil for a tombstone.
	Key, Value []byte
	Headers    []Header
}

// Header is one header of a [Record]. Keys may repeat, and a null Value is nil.
type Header = envelope.Header

// Reading is how a route turns a record into a [Change]. Routes with equal readings
// can share one Change, and so decode each record once.
type Reading struct {
	Value, Key Encoding
	CSV        spec.CSVLayout
	// Lines lets the value be several JSON values or lines of CSV, which then are an array.
	Lines    bool
	Envelope spec.Envelope
	// ReadsSource says that the route has a use for an event's source. Leaving it out is faster.
	ReadsSource bool
}

// Encoding is how a key or a value is decoded.
type Encoding struct {
	IsKey  bool
	Format spec.Format
	// SchemaFile is empty unless the schema is local. Message names one of its Protobuf messages.
	SchemaFile, Message string
}

// ReadingOf returns the route's reading, but for ReadsSource.
func ReadingOf(r *spec.Route) Reading {
	return Reading{
		Value:    Encoding{false, r.Format, r.SchemaFile, r.Message},
		Key:      Encoding{true, r.KeyFormat, r.KeySchemaFile, r.KeyMessage},
		Lines:    r.Split != nil && r.Split.Root == spec.RootValue && len(r.Split.Path) == 0,
		Envelope: r.Envelope,
		CSV:      r.CSV,
	}
}

// WaitError is a failure in reading a record that is not the record's fault, such as a
// schema registry that is down. The record must be tried again, and is no dead letter.
type WaitError struct{ Cause error }

func (e WaitError) Error() string { return e.Cause.Error() }
func (e WaitError) Unwrap() error { return e.Cause }

// Waits reports whether err wraps a [WaitError].
func Waits(err error) bool {
	_, waits := errors.AsType[WaitError](err)
	return waits
}
