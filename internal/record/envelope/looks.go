package envelope

import (
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// events says what each envelope's records are called in a message.
var events = map[spec.Envelope]string{
	spec.Debezium: "a Debezium event", spec.Maxwell: "a Maxwell event", spec.Canal: "a Canal message", spec.DMS: "an AWS DMS record",
	spec.GoldenGate: "a GoldenGate event", spec.Cockroach: "a CockroachDB event", spec.CloudEvents: "a CloudEvent",
}

var resemblances = map[spec.Envelope]*Resemblance{
	spec.Maxwell:    resembling(spec.Maxwell, "data"),
	spec.Canal:      resembling(spec.Canal, "data"),
	spec.DMS:        resembling(spec.DMS, "data"),
	spec.GoldenGate: resembling(spec.GoldenGate, "after", "before"),
	spec.Cockroach:  resembling(spec.Cockroach, "after", "before", "resolved"),
	spec.Debezium:   {[]string{"after", "before"}, ErrLooksLikeEvent},
}

var flatDelete = &Resemblance{
	Fields: []string{"__deleted", "__op"},
	Err:    errors.New("a flattened Debezium delete: set envelope: debezium to apply it, or envelope: none to store it as it is"),
}

func resembling(envelope spec.Envelope, fields ...string) *Resemblance {
	return &Resemblance{fields, fmt.Errorf("%s: set envelope: %s to apply it, or envelope: none to store it as it is", events[envelope], envelope)}
}

// signs are the fields that [LooksLike] looks for. A row with none is spared all other tests.
var signs = decode.NewNames("op", "__deleted", "__op", "database", "isDdl", "metadata", "op_type", "after", "resolved", "specversion", "payload")

// LooksLike names the envelope that a decoded value is plainly in, also inside Connect's
// wrapper. It returns [spec.AutoEnvelope] for an ordinary row. A flattened Debezium event
// shows by __deleted or __op, and a CloudEvent only in the structured mode.
func LooksLike(value *decode.Value) spec.Envelope {
	v := new(bodyOf(value))
	if v.Kind != decode.Object {
		return spec.AutoEnvelope
	}
	if IsEvent(v) && Field(new(Field(v, "source")), "origin").Kind == decode.Absent { // which CockroachDB's imitation has
		return spec.Debezium
	}
	members, found := v.Members(), spec.AutoEnvelope
	var tried uint8 // so that a name which is repeated costs nothing
	once := func(bit uint8) bool {
		first := tried&bit == 0
		tried |= bit
		return first
	}
	for m := members.Next(); m != nil; m = members.Next() {
		switch name := string(m.Name); {
		case name == "__deleted" && m.Value.Kind > decode.Null, name == "__op" && isDebeziumOp(&m.Value):
			return spec.Debezium
		case name == "op" && isDebeziumOp(&m.Value) && once(32) && namesConnector(v):
			return spec.Debezium
		case name == "database" && once(1) && isMaxwell(v):
			found = spec.Maxwell
		case (name == "database" || name == "isDdl") && once(2) && isCanal(v):
			found = spec.Canal
		case name == "metadata" && m.Value.Kind == decode.Object && isDMS(&m.Value):
			found = spec.DMS
		case name == "op_type" && once(4) && isGoldenGate(v):
			found = spec.GoldenGate
		case (name == "after" || name == "resolved") && once(8) && isCockroach(v):
			found = spec.Cockroach
		case name == "specversion" && once(16) && isCloudEvent(v):
			data := bodyOf(new(Field(v, "data")))
			if found = spec.CloudEvents; IsEvent(&data) || carriesDebezium(v, &data) {
				found = spec.Debezium
			}
		}
	}
	return found
}

// resemblance returns nil unless storing the row as it is would lose a change.
func resemblance(row *decode.Value) *Resemblance {
	switch envelope := LooksLike(row); {
	case envelope != spec.Debezium, namesConnector(row):
		return resemblances[envelope]
	case isFlatDelete(row):
		return flatDelete
	}
	return nil
}

// namesConnector finds the Debezium events that have more fields than [IsEvent] knows, as MongoDB's do.
func namesConnector(v *decode.Value) bool {
	return connectorOf(new(Field(v, "source"))) != spec.UnknownConnector && Field(v, "after").Kind != decode.Absent
}

// bodyOf returns the payload of Connect's wrapper as it is written, or else v.
func bodyOf(v *decode.Value) decode.Value {
	if v.Schema == nil && v.Kind == decode.Object {
		if _, payload, wrapped := open(v); wrapped {
			return payload
		}
	}
	return *v
}

// notFrom is the error for a value that is not in the route's envelope, for the reason given.
func notFrom(envelope spec.Envelope, v *decode.Value, reason string) error {
	if other := LooksLike(v); other != spec.AutoEnvelope && other != envelope {
		return fmt.Errorf("not %s but %s: set envelope: %s", events[envelope], events[other], other)
	}
	return fmt.Errorf("not %s, since %s: if it is the row itself, remove envelope: %s", events[envelope], reason, envelope)
}
