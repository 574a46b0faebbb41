package envelope

import (
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

var (
	// ErrLooksLikeEvent refuses a Debezium event on a route that names no envelope.
	ErrLooksLikeEvent = errors.New("a Debezium event: set envelope: debezium to apply it, or envelope: none to store it as it is")
	errNoEvent        = errors.New("not a Debezium event, since it has no op: if it is the row itself, remove envelope: debezium")
)

// unwrapDebezium is [Reader.Unwrap] for envelope: debezium.
func (r *Reader) unwrapDebezium(e *Event) error {
	v, err := r.Read(&e.Row, true)
	switch {
	case err != nil:
	case v.Kind == decode.Absent:
		*e = Tombstone
	default:
		*e, err = readDebezium(&v)
	}
	return err
}

// readDebezium reads an event that is out of Connect's wrapper.
func readDebezium(v *decode.Value) (e Event, err error) {
	if v.Kind != decode.Object {
		return e, fmt.Errorf("%s, and envelope: debezium expects an object", v.Kind)
	}
	var fields, beats, marks, changes int
	var status bool
	var after decode.Value
	members := v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		switch fields++; string(m.Name) {
		case "op":
			e.Op = m.Value
		case "before":
			e.Before = m.Value
		case "after":
			after = m.Value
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
		if e.Operation = Write; after.Kind != decode.Object {
			return e, fmt.Errorf("a Debezium event whose after is %s, not a row", after.Kind)
		}
		e.Row, e.Creates = after, string(e.Op.Text) == "c"
	case "d":
		e.Operation = Delete
	case "t":
		e.Operation = Truncate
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
