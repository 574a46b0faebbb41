package mapping

import (
	"strconv"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// input is a change as one route sees it. Other routes may share the Change.
type input struct {
	*record.Change
	// value is what the source value names: the change's row, or for a route that logs
	// deletes, the row before.
	value *decode.Value
	// row is what names are matched against: the value, or under split the item at index.
	row    *decode.Value
	index  int
	digits [20]byte
}

var noFields = decode.Value{Kind: decode.Object, Text: []byte("{}")}

// read is [record.Change.Read] with the sources that depend on the route.
func (in *input) read(source *spec.Source, asBytes bool) (decode.Value, error) {
	switch {
	case source.Root == spec.RootValue && (!asBytes || len(source.Path) > 0):
		return in.value.At(source.Path), nil
	case source.Root == spec.RootItem:
		return in.row.At(source.Path), nil
	case source.Root == spec.RootIndex:
		return decode.Value{Kind: decode.Number, Plain: true, Text: strconv.AppendInt(in.digits[:0], int64(in.index), 10)}, nil
	}
	return in.Read(source, asBytes)
}

// operationFor returns what the record asks of the route, and decodes no more of it than
// the conditions of match need.
//
// A tombstone has no value to compare, so it passes the conditions on the value. It fails
// those on an event's op or source, and is passed over. Nothing is lost by that: a source
// of events sends a delete event first, which has both, and the tombstone only repeats it.
func (r *Route) operationFor(in *input) (envelope.Operation, error) {
	in.value, in.row = &in.Row, &in.Row
	if ok, err := holdAll(r.onRecord, in); !ok {
		return envelope.None, err
	}
	if err := in.Open(); err != nil {
		return envelope.None, err
	}
	op := in.Operation
	if r.hasEvents {
		if ok, err := holdAll(r.onEvent, in); !ok {
			return envelope.None, err
		}
		if r.logsDeletes && op == envelope.Delete && !in.Tombstone {
			if op, in.value = envelope.Write, &in.Before; in.Before.Kind != decode.Object {
				in.value = &noFields
			}
			in.row = in.value
		}
	}
	if op == envelope.Write {
		if ok, err := holdAll(r.onValue, in); !ok {
			return envelope.None, err
		}
	}
	return op, nil
}

// Ask returns what a change asks of the route, with the value of a write. It needs no table.
func (r *Route) Ask(c *record.Change) (envelope.Operation, decode.Value, error) {
	in := input{Change: c}
	op, err := r.operationFor(&in)
	return op, *in.value, err
}

// CountRows returns how many rows a change would write, if the table takes them.
func (r *Route) CountRows(c *record.Change) (int64, error) {
	in := input{Change: c}
	if op, err := r.operationFor(&in); err != nil || op != envelope.Write {
		return 0, err
	}
	if r.split == nil {
		return 1, nil
	}
	return r.eachItem(&in, func() error { return nil })
}
