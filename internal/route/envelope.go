package route

import (
	"errors"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/internal/table"
)

// opTruncate asks for all rows to go.
const opTruncate = opNone + 1

var (
	errLooksLikeEvent = errors.New("a Debezium event: set envelope: debezium to apply it, or envelope: none to store it as it is")
	errTruncate       = errors.New("the source table was truncated: set on_truncate to apply, which empties this route's table, or to ignore")
	errKeptKey        = errors.New("a column of the key, or the version_column, holds Debezium's placeholder: set REPLICA IDENTITY FULL on the source table")
	errKeyChange      = errors.New("a new row has Debezium's placeholder, as happens when a key changes, so the value is in no event: " +
		"set REPLICA IDENTITY FULL on the source table")
	errNoStoredRow = errors.New("the event has Debezium's placeholder, and the table has no row whose value could be kept: " +
		"have Debezium snapshot the row, set REPLICA IDENTITY FULL on the source table, or skip the column")
	// errEchoed says that a tombstone names no row. It only repeats a delete that did.
	errEchoed = errors.New("the tombstone has no key")

	noFields = decode.Value{Kind: decode.Object, Text: []byte("{}")}
)

// unwrapping is the part of an [input] that takes envelopes off.
type unwrapping struct {
	event                  envelope.Event // zero for a tombstone
	valueReader, keyReader envelope.Reader
}

func (r *reading) isDebezium() bool { return r.envelope == "debezium" }

// unwrapValue returns what a decoded value asks for, and its row.
func (in *input) unwrapValue(v decode.Value) (_ operation, _ decode.Value, err error) {
	debezium := in.isDebezium()
	if !debezium && (in.envelope == "none" || !envelope.MayWrap(&v)) {
		return opWrite, v, nil
	}
	in.valueReader.SkipSource = debezium && !in.readsSource
	switch v, err = in.valueReader.Read(&v, debezium); {
	case err != nil:
		return opNone, v, err
	case v.Kind == decode.Absent:
		return opDelete, v, nil
	case !debezium && envelope.IsEvent(&v):
		return opNone, v, errLooksLikeEvent
	case !debezium:
		return opWrite, v, nil
	}
	if in.event, err = envelope.ReadEvent(&v); err != nil {
		return opNone, v, err
	}
	switch in.event.Change {
	case envelope.Write:
		return opWrite, in.event.After, nil
	case envelope.Delete:
		return opDelete, decode.Value{}, nil
	case envelope.Truncate:
		return opTruncate, decode.Value{}, nil
	}
	return opNone, decode.Value{}, nil
}

// unwrapKey returns a decoded key without its envelope.
func (in *input) unwrapKey(v decode.Value) (decode.Value, error) {
	if in.envelope == "none" || !envelope.MayWrap(&v) {
		return v, nil
	}
	return in.keyReader.Read(&v, in.isDebezium())
}

// readEvent reads a source that starts with source or op.
func (in *input) readEvent(source *spec.Source) (decode.Value, error) {
	if source.Root == spec.RootOp {
		return in.event.Op, nil
	}
	return in.event.Source.At(source.Path), nil
}

// creates reports whether the event makes a row, which has no stored value to keep.
func (in *input) creates() bool { return string(in.event.Op.Text) == "c" }

// operationOfEvent holds an event to the conditions on its op and its source. A
// tombstone meets none of them, and need not: the delete before it did.
func (r *route) operationOfEvent(in *input) (operation, error) {
	if in.event.Change == envelope.Delete {
		in.value = decode.Value{} // another route may have read before
	}
	if ok, err := holdAll(r.onEvent, in); !ok {
		return opNone, err
	}
	if in.event.Change != envelope.Delete || r.mode != spec.Insert && r.batch == nil || !r.stores(spec.RootOp) {
		return in.op, nil
	}
	// A log of changes keeps a delete as a row.
	if in.value = in.event.Before; in.value.Kind != decode.Object {
		in.value = noFields
	}
	return opWrite, nil
}

func (r *route) stores(root spec.Root) bool {
	for _, rule := range r.rules {
		if rule.from(root) {
			return true
		}
	}
	return false
}

// optionsFor returns how a column is to read its values.
func (r *route) optionsFor(name string) table.Options {
	rule := r.rules[name]
	ofRow := rule.byName() || rule.from(spec.RootValue) || rule.from(spec.RootKey) || rule.from(spec.RootItem)
	return table.Options{
		Zone: r.zone, Unit: rule.unit, Layout: rule.layout, ReplaceInvalidText: r.ReplaceInvalidText,
		Encoding: r.Columns[name].Encoding, Scale: r.Columns[name].Scale, Debezium: ofRow && r.reading.isDebezium(),
	}
}
