package envelope

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	// ErrLooksLikeEvent refuses a Debezium event on a route that names no envelope.
	ErrLooksLikeEvent = errors.New("a Debezium event: set envelope: debezium to apply it, or envelope: none to store it as it is")
	errDebeziumOp     = errors.New("a Debezium event whose op is not r, c, u, d, t or m")
)

// debeziumForm is which of the things that Debezium sends a value is.
type debeziumForm uint8

const (
	wholeEvent debeziumForm = iota
	// notice is a heartbeat, a transaction's marker or a change of schema.
	notice
	flatRow
	// eventWithoutOp has an event's images, and nothing to say what became of them.
	eventWithoutOp
)

// unwrapDebezium is [Reader.Unwrap] for envelope: debezium.
func (r *Reader) unwrapDebezium(e *Event) (err error) {
	m := &r.memory
	m.value, *e, r.connector = e.Row, Event{}, spec.UnknownConnector
	v := bodyOf(&m.value)
	switch {
	case v.Kind == decode.Null: // a flattened delete keeps its schema, so Connect's converter spells out its null
		*e, m.needsKey = Tombstone, true
		return nil
	case v.Kind != decode.Object:
		return fmt.Errorf("%s, and envelope: debezium expects an object", v.Kind)
	}
	switch form := splitDebezium(&v, e); {
	case form == notice:
		return nil
	case form == wholeEvent:
		if e.Connector = connectorOf(&e.Source); m.value.Schema == nil && len(v.Text) == len(m.value.Text) && v.Text != nil {
			return r.readDebezium(&v, e) // it has no schema to apply
		}
		r.dropSource, r.connector = r.SkipSource, e.Connector
		v, err = r.Read(&m.value, true)
		r.dropSource = false
	case isCloudEvent(&v):
		v, err = r.debeziumInCloudEvent(&v)
		e.Connector = connectorOf(new(Field(&v, "source")))
	case form == eventWithoutOp:
		return notFrom(spec.Debezium, &v, "it has no op")
	default:
		if other := LooksLike(&v); other != spec.AutoEnvelope && other != spec.Debezium {
			return notFrom(spec.Debezium, &v, "")
		}
		err = r.unwrapFlattened(spec.UnknownConnector, e)
		if e.Connector == spec.UnknownConnector && Field(&v, "_id").Kind != decode.Absent {
			m.flattened, m.needsKey = v, true
		}
		return err
	}
	if err != nil {
		return err
	}
	splitDebezium(&v, e)
	return r.readDebezium(&v, e)
}

// unwrapFlattened reads the value as a flattened event, of the connector if that is known.
func (r *Reader) unwrapFlattened(connector spec.Connector, e *Event) error {
	r.connector, r.askedConnector = connector, false
	// Connect's Timestamp is an instant in a document, and has no zone in a row.
	v, err := r.Read(&r.memory.value, connector != spec.MongoDB)
	if err != nil {
		return err
	}
	*e = Event{Connector: connector}
	if err = r.readFlattened(&v, e); err == nil && connector == spec.UnknownConnector && e.Connector != connector &&
		(e.Connector == spec.MongoDB || r.askedConnector) {
		return r.unwrapFlattened(e.Connector, e)
	}
	return err
}

// splitDebezium gives e the fields that a whole event has, with after as its Row. A flattened
// row may have columns of those names, but it has others too, and theirs are seldom objects.
func splitDebezium(v *decode.Value, e *Event) debeziumForm {
	var fields, own, beats, marks int
	var status, changesSchema, flagged, isDocument, hasPosition bool
	members := v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		switch fields++; string(m.Name) {
		case "op":
			e.Op, own = m.Value, own+1
		case "before":
			e.Before, own = m.Value, own+1
		case "after":
			e.Row, own = m.Value, own+1
		case "source":
			e.Source, own = m.Value, own+1
		case "transaction", "message", "updateDescription", "patch", "filter":
			own++
		case "ts_ms", "ts_us", "ts_ns":
			beats++
		case "id":
			marks, hasPosition = marks+1, bytes.ContainsAny(m.Value.Text, ":=")
		case "event_count", "data_collections":
			marks++
		case "status":
			status = string(m.Value.Text) == "BEGIN" || string(m.Value.Text) == "END"
		case "ddl", "tableChanges":
			changesSchema = true
		case "__deleted", "__op":
			flagged = true
		case "_id":
			isDocument = true
		}
	}
	hasImage, hasSource := e.Row.Kind == decode.Object || e.Before.Kind == decode.Object, e.Source.Kind == decode.Object
	switch alone := own+beats == fields; {
	case flagged, isDocument && connectorOf(&e.Source) == spec.UnknownConnector:
	case e.Op.Kind != decode.Absent:
		if alone || hasImage || hasSource && (isDebeziumOp(&e.Op) || Field(&e.Source, "connector").Kind == decode.String) {
			return wholeEvent
		}
	case beats > 0 && beats == fields, status && 1+marks+beats == fields && (marks > 1 || hasPosition), changesSchema && hasSource:
		return notice
	case alone, hasImage && hasSource:
		return eventWithoutOp
	}
	return flatRow
}

// readDebezium finishes what splitDebezium began for a whole event.
func (r *Reader) readDebezium(v *decode.Value, e *Event) error {
	switch op := string(e.Op.Text); {
	case !isDebeziumOp(&e.Op):
		return errDebeziumOp
	case op == "d":
		e.Operation, e.Row = Delete, decode.Value{}
	case op == "t":
		e.Operation = Truncate
	case op != "m":
		e.Operation, e.Creates = Write, op == "c"
	}
	switch {
	case e.Connector == spec.MongoDB:
		return r.readMongoDB(v, e)
	case e.Operation == Write && e.Row.Kind != decode.Object:
		return fmt.Errorf("a Debezium event whose after is %s, not a row", e.Row.Kind)
	}
	return nil
}

func isDebeziumOp(op *decode.Value) bool {
	return len(op.Text) == 1 && bytes.IndexByte([]byte("rcudtm"), op.Text[0]) >= 0
}

// connectorOf stops at the field, which is a source's second, since the rest is costly to scan.
func connectorOf(source *decode.Value) spec.Connector {
	members := source.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		if string(m.Name) == "connector" {
			return connectorNamed(m.Value.Text)
		}
	}
	return spec.UnknownConnector
}

func connectorNamed(name []byte) spec.Connector {
	switch string(name) {
	case "postgresql":
		return spec.PostgreSQL
	case "mysql", "mariadb":
		return spec.MySQL
	case "sqlserver":
		return spec.SQLServer
	case "oracle":
		return spec.Oracle
	case "mongodb":
		return spec.MongoDB
	}
	return spec.UnknownConnector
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
			op = isDebeziumOp(&m.Value)
		case "before", "after", "source":
			body = body || m.Value.Kind == decode.Object
		case "ts_ms", "ts_us", "ts_ns", "transaction", "message":
		default:
			return false
		}
	}
	return op && body
}
