// Package envelope takes rows out of what producers wrap them in. Whatever the envelope,
// the result is an [Event]. It also reads the logical types of Kafka Connect's schemas.
//
// A new envelope is a file like dms.go that fills an Event, a case in
// [Reader.Unwrap], and its word in package spec. Routes then upsert and delete by its
// events. For a route that names no envelope to refuse them, and for sink init to
// suggest it, teach [LooksLike] their look.
package envelope

import (
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Operation is what a record asks for.
type Operation uint8

// The operations.
const (
	// None is a record with no row, such as a heartbeat or a transaction's marker.
	None Operation = iota
	Write
	Delete
	Truncate
)

// Event is a record's value out of its envelope. What the envelope does not tell is absent.
type Event struct {
	Operation Operation
	// Row is what a Write stores. A field that it lacks keeps its stored value, unless Whole.
	Row decode.Value
	// Before is the row that the source had until then, or some of its fields. It names the
	// row of a Delete, which has no Row. Where it shows another key than a Write's Row, the
	// row has moved. It is Null if the producer says that there was no row.
	Before decode.Value
	// Op and Source are the event's metadata, which a route reads under those names.
	Op, Source decode.Value
	// KeyNames is an array of the names of the source's key columns, where the value tells them.
	KeyNames  decode.Value
	Connector spec.Connector
	// Tombstone says that a Delete has no value at all, so only the key names its row.
	Tombstone bool
	// Creates says that a Write is of a row that is new in the source.
	Creates bool
	// Whole says that Row is a whole document, so a field that it lacks was removed.
	Whole bool
	// Partial says that Row has only those of a document's fields that an update changed.
	Partial bool
	// Unmarked says that a Write is a bare row from a source of changes. Nothing in its
	// topic's values marks a delete, so those come as tombstones alone.
	Unmarked bool
	// flattened says that the fields of Source were added to the row by a transform.
	flattened bool
	// Resembles is set where a route names no envelope, and Row is plainly a change event.
	Resembles *Resemblance

	// key, unless it is absent, is what the record's key stands for.
	key decode.Value
}

// Resemblance is the look of an envelope. A route refuses such a record, unless it makes use
// of one of Fields, and so stores the events on purpose.
type Resemblance struct {
	Fields []string
	// Err names the envelope to set. It completes the sentence "the value is".
	Err error
}

// Tombstone is the event of a record with no value.
var Tombstone = Event{Operation: Delete, Tombstone: true}
