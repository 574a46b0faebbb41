// Package envelope takes rows out of what Kafka Connect and Debezium wrap them in,
// and reads their logical types.
package envelope

import (
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// Change is what an [Event] says has happened to its table.
type Change uint8

// The changes.
const (
	// None is a heartbeat, a message, a transaction's marker or a schema change.
	None Change = iota
	Write
	Delete
	Truncate
)

var errNoEvent = errors.New("not a Debezium event, since it has no op: if it is the row itself, remove envelope: debezium")

// Event is the value of a Debezium record. A field that it lacks is absent.
type Event struct {
	Change                    Change
	Op, Before, After, Source decode.Value
}

// ReadEvent reads v. An error completes the sentence "the value is".
func ReadEvent(v *decode.Value) (e Event, err error) {
	if v.Kind != decode.Object {
		return e, fmt.Errorf("%s, and envelope: debezium expects an object", v.Kind)
	}
	var fields, beats, marks, changes int
	var status bool
	members := v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		switch fields++; string(m.Name) {
		case "op":
			e.Op = m.Value
		case "before":
			e.Before = m.Value
		case "after":
			e.After = m.Value
		case "source":
			e.Source = m.Value
		case "ts_ms", "ts_us", "ts_ns":
			beats++
		case "id", "event_count", "data_collections":
			marks++
		case "status":
			status = string(m.Value.Text) == "BEGIN" || string(m.Value.Text) == "END"
		case "ddl", "tableChanges":
			changes++
		}
	}
	if e.Op.Kind == decode.Absent {
		heartbeat := beats > 0 && beats == fields
		marker := status && 1+marks+beats == fields
		if heartbeat || marker || changes > 0 && e.Source.Kind == decode.Object {
			return e, nil
		}
		return e, errNoEvent
	}
	switch string(e.Op.Text) {
	case "r", "c", "u":
		if e.Change = Write; e.After.Kind != decode.Object {
			return e, fmt.Errorf("a Debezium event whose after is %s, not a row", e.After.Kind)
		}
	case "d":
		e.Change = Delete
	case "t":
		e.Change = Truncate
	case "m":
	default:
		return e, errors.New("a Debezium event whose op is not r, c, u, d, t or m")
	}
	return e, nil
}

// IsEvent reports whether v is plainly a Debezium event: it has an op, a source
// or a row, and no field of another kind. Most other objects show at their first field.
func IsEvent(v *decode.Value) bool {
	if v.Kind != decode.Object {
		return false
	}
	var op, body bool
	members := v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		switch string(m.Name) {
		case "op":
			switch string(m.Value.Text) {
			case "r", "c", "u", "d", "t", "m":
				op = true
			}
		case "before", "after", "source":
			body = body || m.Value.Kind == decode.Object
		case "ts_ms", "ts_us", "ts_ns", "transaction", "message":
		default:
			return false
		}
	}
	return op && body
}
