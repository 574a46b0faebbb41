package mapping

import (
	"fmt"
	"strconv"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// input is a change as one route sees it. Other routes may share the Change.
type input struct {
	*record.Change
	// value is what the source value names: the change's row, or for a delete the row before.
	value *decode.Value
	// item is the element of a split record that is at hand, and index its place.
	item  *decode.Value
	index int
	// row is what names are matched against: the value, the item, or what the key row names.
	row *decode.Value
	// flagged says that the record is a delete by delete_when.
	flagged bool
	// readsText says that a path may lead into a string of JSON text.
	readsText bool

	digits  [20]byte
	named   decode.Value // what the key row names
	rowText decode.Decoder
}

var noFields = decode.Value{Kind: decode.Object, Text: []byte("{}")}

// readOne is [record.Change.Read] with the sources that depend on the route.
func (in *input) readOne(source *spec.Source, asBytes bool) (decode.Value, error) {
	switch {
	case source.Root == spec.RootValue && (!asBytes || len(source.Path) > 0):
		return in.at(in.value, source.Path), nil
	case source.Root == spec.RootItem:
		return in.at(in.item, source.Path), nil
	case source.Root == spec.RootIndex:
		return decode.Value{Kind: decode.Number, Plain: true, Text: strconv.AppendInt(in.digits[:0], int64(in.index), 10)}, nil
	}
	return in.Read(source, asBytes)
}

// at is [decode.Value.At] that also leads into documents, which many producers send as strings.
func (in *input) at(v *decode.Value, path []spec.Selector) decode.Value {
	found := v.At(path)
	for i := 0; found.Kind == decode.Absent && i < len(path); i++ {
		if text := v.At(path[:i]); text.Kind == decode.String && (in.readsText || envelope.IsDocument(&text)) {
			if document, err := new(decode.Decoder).JSON(text.Content()); err == nil && document.Kind >= decode.Array {
				return in.at(&document, path[i:])
			}
		}
	}
	return found
}

// findRow sets in.row to what the route's key row names, if it has that key.
func (r *Route) findRow(in *input) (err error) {
	if r.Row == nil {
		return nil
	}
	if in.named, err = in.read(r.row, false); err == nil && in.named.Kind == decode.String {
		if in.named, err = in.rowText.JSON(in.named.Content()); err != nil {
			return fmt.Errorf("row: %s is a string, and its text is %w", r.Row.Text, err)
		}
	}
	in.row = &in.named
	return err
}

// operationFor returns what the record asks of the route, and decodes no more of it than
// the conditions of match need.
//
// A tombstone has no value to compare, so it passes the conditions on the value. It fails
// those on an event's op or source, and is passed over. Nothing is lost by that: a source
// of events sends a delete event first, which has both, and the tombstone only repeats it.
func (r *Route) operationFor(in *input) (envelope.Operation, error) {
	in.value, in.row, in.flagged, in.readsText = &in.Row, &in.Row, false, r.readsText
	if ok, err := holdAll(r.onRecord, in); !ok {
		return envelope.None, err
	}
	if err := in.Open(); err != nil {
		return envelope.None, err
	}
	op := in.Operation
	if op == envelope.None {
		return op, nil
	}
	if in.Unmarked && len(r.onEvent) > 0 && r.Deletes() {
		return envelope.None, envelope.ErrUnmarkedMatch
	}
	if ok, err := holdAll(r.onEvent, in); !ok {
		return envelope.None, err
	}
	if in.Unmarked && r.passesTombstones() && r.Deletes() {
		return envelope.None, errUnmarkedHistory
	}
	if in.Partial && r.needsWhole() {
		return envelope.None, envelope.ErrPartial
	}
	if op == envelope.Delete {
		if in.value = &in.Before; in.Before.Kind != decode.Object {
			in.value = &noFields
		}
		if in.row = in.value; r.logsDeletes && !in.Tombstone {
			op = envelope.Write
		}
	}
	if op != envelope.Write {
		return op, nil
	}
	if ok, err := holdAll(r.onValue, in); !ok {
		return envelope.None, err
	}
	if len(r.deleteWhen) == 0 || r.deletesItems {
		return op, nil
	}
	var err error
	if in.flagged, err = holdAll(r.deleteWhen, in); in.flagged {
		op = envelope.Delete
	}
	return op, err
}

// needsWhole reports whether the route would go wrong on only some of a document's fields.
func (r *Route) needsWhole() bool {
	return r.valueFields[""] || r.readsDeep || r.Flatten || r.Mode.Traits().Resets || r.split != nil || r.Row != nil || len(r.Children)+len(r.onValue)+len(r.deleteWhen) > 0
}

// Ask returns what a change's event asks of the route, with the row of a write. It needs no table.
func (r *Route) Ask(c *record.Change) (envelope.Operation, decode.Value, error) {
	in := input{Change: c}
	op, err := r.operationFor(&in)
	if err != nil || op != envelope.Write {
		return op, decode.Value{}, err
	}
	if r.split == nil {
		err = r.findRow(&in)
	}
	return op, *in.row, err
}

// CountRows returns how many rows a change would write, if the table takes them.
func (r *Route) CountRows(c *record.Change) (total int64, err error) {
	in := input{Change: c}
	for more := true; more && err == nil; {
		var op envelope.Operation
		if op, err = r.operationFor(&in); op == envelope.Write {
			var rows int64
			rows, err = r.eachRow(&in, func() error { return nil })
			total += rows
		}
		if err == nil {
			more, err = c.Next()
		}
	}
	return total, err
}
