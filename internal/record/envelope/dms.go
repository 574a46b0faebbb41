package envelope

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	errDMSOperation = errors.New("a DMS record whose operation is not load, insert, update or delete")
	errDMSImages    = errors.New("a DMS record with more than one object beside data and metadata, so its before image cannot be told")
	errLoneImage    = errors.New("a DMS update in which a column differs from one named BI_ and the same, which may be its old key or a column of its own: " +
		"in the task, use BeforeImageSettings in place of add-before-image-columns, or rename the column")
)

func isDMS(metadata *decode.Value) bool {
	kind := Field(metadata, "record-type").Text
	return (string(kind) == "data" || string(kind) == "control") && Field(metadata, "operation").Kind == decode.String
}

func (r *Reader) readDMS(v *decode.Value, e *Event) (err error) {
	var data, metadata, image decode.Value
	images := 0
	members := v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		switch name := string(m.Name); {
		case name == "data":
			data = m.Value
		case name == "metadata":
			metadata = m.Value
		case name != "control" && m.Value.Kind == decode.Object: // the task's settings name the before image
			image, images = m.Value, images+1
		}
	}
	var table, schema decode.Value
	control := false
	members = metadata.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		switch string(m.Name) {
		case "operation":
			e.Op = m.Value
		case "record-type":
			control = string(m.Value.Text) == "control"
		case "table-name":
			table = m.Value
		case "schema-name":
			schema = m.Value
		}
	}
	switch op := string(e.Op.Text); {
	case e.Op.Kind != decode.String:
		return notFrom(spec.DMS, v, "it has no metadata with an operation")
	case op == "truncate-table", op == "truncate":
		e.Operation = Truncate
	case control:
		return nil
	case op != "load" && op != "insert" && op != "update" && op != "delete":
		return errDMSOperation
	case data.Kind != decode.Object:
		return fmt.Errorf("a DMS record whose data is %s, not a row", data.Kind)
	case op == "delete":
		e.Operation, e.Before = Delete, data
	case op != "update":
		e.Operation, e.Row, e.Creates = Write, data, op == "insert"
	case images > 1:
		return errDMSImages
	case images == 1:
		e.Operation, e.Row, e.Before = Write, data, image
	default:
		e.Operation, e.Row = Write, data
		if e.Before, err = r.imageColumns(&data); err != nil {
			return err
		}
	}
	e.Source, err = r.describe(&metadata, nil, alias{"table", table}, alias{"schema", schema})
	return err
}

// imageColumns returns the before image that the rule add-before-image-columns puts in the row,
// as BI_x beside each x. One such pair may be chance, and so must not move a row.
func (r *Reader) imageColumns(row *decode.Value) (decode.Value, error) {
	const prefix = "BI_"
	var earlier map[string]decode.Value
	members := row.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		if name, ok := bytes.CutPrefix(m.Name, []byte(prefix)); ok {
			if earlier == nil {
				earlier = map[string]decode.Value{}
			}
			earlier[string(name)] = m.Value
		}
	}
	if earlier == nil {
		return decode.Value{}, nil
	}
	b, pairs, differs := &r.memory.before, 0, false
	b.Reset()
	b.Object(nil)
	members = row.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		if was, ok := earlier[string(m.Name)]; ok {
			pairs, differs = pairs+1, was.Kind != decode.Null && !bytes.Equal(was.Content(), m.Value.Content())
			b.Name(m.Name)
			b.Add(&was)
		}
	}
	if b.End(); pairs == 1 && differs {
		return decode.Value{}, errLoneImage
	}
	return b.Value()
}
