package envelope

import (
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// memory holds what an [Event] points to beside the record, and is reused for the next.
type memory struct {
	// value is the record's as it was decoded, and flattened its row if that may be MongoDB's.
	value, flattened decode.Value
	needsKey         bool
	canal            canalRows
	columns          canalColumns

	rows, before, source, key decode.Builder
	document, oldDocument, id decode.Decoder
}

func (m *memory) forget() {
	m.value, m.flattened, m.canal = decode.Value{}, decode.Value{}, canalRows{}
	for _, b := range []*decode.Builder{&m.rows, &m.before, &m.source, &m.key} {
		b.Forget()
	}
	for _, d := range []*decode.Decoder{&m.document, &m.oldDocument, &m.id} {
		d.Forget()
	}
}

// Unwrap takes e with a record's decoded value as its Row, or as the [Tombstone], and makes it
// the first event that the record stands for. If needsKey, [Reader.Complete] must follow. An
// error completes the sentence "the value is".
func (r *Reader) Unwrap(envelope spec.Envelope, headers []Header, e *Event) (needsKey bool, err error) {
	switch {
	case envelope == spec.AutoEnvelope && !e.Tombstone:
		if e.Operation, e.Resembles = Write, nil; e.Row.Schema != nil || signs.AnyIn(&e.Row) {
			err = r.unwrapAuto(e)
		}
		return false, err
	case envelope == spec.NoEnvelope && !e.Tombstone:
		e.Operation = Write
		return false, nil
	}
	m := &r.memory
	m.needsKey, m.canal.operation, m.flattened.Kind = false, None, decode.Absent
	switch {
	case envelope == spec.CloudEvents:
		if !e.Tombstone {
			*e = Event{Operation: Write, Row: e.Row}
		}
		err = r.unwrapCloudEvent(headers, e)
	case e.Tombstone:
		m.needsKey = envelope == spec.Debezium
	case envelope == spec.Debezium:
		err = r.unwrapDebezium(e)
	default:
		err = r.unwrapChange(envelope, e)
	}
	if err != nil {
		m.canal.operation = None
	}
	return err == nil && (m.needsKey || e.key.Kind != decode.Absent), err
}

// unwrapAuto takes off Connect's wrapper, and notices what needs an envelope to be named.
func (r *Reader) unwrapAuto(e *Event) (err error) {
	switch e.Row, err = r.Read(&e.Row, false); {
	case err != nil:
		return err
	case e.Row.Kind == decode.Absent:
		*e = Tombstone
	case !signs.AnyIn(&e.Row):
	case IsEvent(&e.Row):
		return ErrLooksLikeEvent
	default:
		e.Resembles = resemblance(&e.Row)
	}
	return nil
}

// unwrapChange reads the producers whose events are one object, perhaps in Connect's wrapper.
func (r *Reader) unwrapChange(envelope spec.Envelope, e *Event) error {
	v, err := r.Read(&e.Row, false)
	switch *e = (Event{}); {
	case err != nil:
		return err
	case v.Kind == decode.Absent:
		*e = Tombstone
		return nil
	case v.Kind != decode.Object:
		return fmt.Errorf("%s, and envelope: %s expects an object", v.Kind, envelope)
	}
	switch envelope {
	case spec.Maxwell:
		err = r.readMaxwell(&v, e)
		r.memory.needsKey = e.Operation != None && e.KeyNames.Kind != decode.Array
		return err
	case spec.Canal:
		return r.readCanal(&v, e)
	case spec.DMS:
		return r.readDMS(&v, e)
	case spec.GoldenGate:
		return r.readGoldenGate(&v, e)
	case spec.Cockroach:
		return r.readCockroach(&v, e)
	}
	panic("the envelope " + envelope + " has no case in Unwrap") // or the wrapping would be stored as the row
}

// Complete adds to e what only the record's key tells. key is absent if there is none, or if it
// cannot be read. Complete returns what stands for the key from now on, or nil if that is the
// key itself. Its error is like Unwrap's.
func (r *Reader) Complete(envelope spec.Envelope, e *Event, key *decode.Value) (_ *decode.Value, err error) {
	switch {
	case envelope == spec.Maxwell:
		e.KeyNames, err = r.maxwellKeyNames(key)
	case envelope == spec.Debezium && r.memory.flattened.Kind != decode.Absent:
		err = r.readFlatMongoKey(e, key)
	case envelope == spec.Debezium:
		err = r.readMongoKey(e, key)
	}
	if e.key.Kind == decode.Absent {
		return nil, err
	}
	return &e.key, err
}

// UnwrapKey takes a decoded key out of its envelope.
func (r *Reader) UnwrapKey(envelope spec.Envelope, key *decode.Value) (err error) {
	if envelope != spec.NoEnvelope && MayWrap(key) {
		*key, err = r.Read(key, envelope == spec.Debezium)
	}
	return err
}
