package envelope

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	errMaxwellType = errors.New("a Maxwell event whose type is not insert, update, delete, a step of a bootstrap or a change of schema")
	maxwellImages  = []string{"data", "old"}
)

func maxwellOperation(kind *decode.Value) (_ Operation, known bool) {
	switch string(kind.Text) {
	case "insert", "update", "bootstrap-insert":
		return Write, true
	case "delete":
		return Delete, true
	case "bootstrap-start", "bootstrap-complete",
		"table-create", "table-alter", "table-drop", "database-create", "database-alter", "database-drop":
		return None, true
	}
	return None, false
}

func isMaxwell(v *decode.Value) bool {
	op, known := maxwellOperation(new(Field(v, "type")))
	if op == None {
		return known && Field(v, "ts").Kind == decode.Number
	}
	return Field(v, "data").Kind == decode.Object && Field(v, "table").Kind == decode.String
}

func (r *Reader) readMaxwell(v *decode.Value, e *Event) (err error) {
	var known bool
	e.Op, e.KeyNames = Field(v, "type"), Field(v, "primary_key_columns")
	e.Operation, known = maxwellOperation(&e.Op)
	switch data := Field(v, "data"); {
	case !known && (e.Op.Kind != decode.String || data.Kind != decode.Object):
		return notFrom(spec.Maxwell, v, "it has no type with an object in data")
	case !known:
		return errMaxwellType
	case e.Operation == None:
		return nil
	case data.Kind != decode.Object:
		return fmt.Errorf("a Maxwell event whose data is %s, not a row", data.Kind)
	case e.Operation == Delete:
		e.Before = data
	default:
		e.Before, e.Creates = Field(v, "old"), string(e.Op.Text) == "insert"
		if e.Row, err = r.withCleared(&data, &e.Before); err != nil {
			return err
		}
	}
	e.Source, err = r.describe(v, maxwellImages, alias{"db", Field(v, "database")})
	return err
}

// withCleared adds a null to the row for each field that only old has. Under
// output_nulls=false, nothing else shows that an update has cleared it.
func (r *Reader) withCleared(row, old *decode.Value) (decode.Value, error) {
	if old.Kind != decode.Object {
		return *row, nil
	}
	b, present := &r.memory.rows, map[string]bool{}
	b.Reset()
	b.Object(nil)
	members := row.Members()
	for m := members.Next(); m != nil && b.Err() == nil; m = members.Next() {
		present[string(m.Name)] = true
		b.Name(m.Name)
		b.Add(&m.Value)
	}
	members = old.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		if !present[string(m.Name)] {
			b.Name(m.Name)
			b.Null(nil)
		}
	}
	b.End()
	return b.Value()
}

// maxwellKeyNames reads the names in a Kafka key, which is {"pk.NAME": …, …}, or under
// kafka_key_format=array [DATABASE, TABLE, [{NAME: …}, …]].
func (r *Reader) maxwellKeyNames(key *decode.Value) (decode.Value, error) {
	b := &r.memory.key
	b.Reset()
	b.Array(nil)
	members := key.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		if name, ok := bytes.CutPrefix(m.Name, []byte("pk.")); ok {
			b.String(nil, name)
		}
	}
	members = new(key.At([]spec.Selector{{Index: 2}})).Members()
	for m := members.Next(); m != nil; m = members.Next() {
		fields := m.Value.Members()
		if first := fields.Next(); first != nil {
			b.String(nil, first.Name)
		}
	}
	b.End()
	return b.Value()
}
