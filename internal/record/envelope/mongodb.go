package envelope

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

const wholeDocuments = "set the connector's capture.mode to change_streams_update_full"

var (
	// ErrPartial refuses an event that is Partial, on a route that needs more than its fields.
	ErrPartial = errors.New("the update has only the fields that changed, and the route needs the whole document: " + wholeDocuments)

	errNoDocument  = errors.New("a MongoDB event with no document in after: " + wholeDocuments)
	errInnerUpdate = errors.New("a MongoDB update of a part of a field, with no document in after: " + wholeDocuments)
	errNoID        = errors.New("a MongoDB update with no document in after, and its key has no id: " + wholeDocuments)

	mongoKeyNames = decode.Value{Kind: decode.Array, Text: []byte(`["_id"]`)}
)

// readMongoDB takes e with the operation, and with the images as the connector writes them.
func (r *Reader) readMongoDB(v *decode.Value, e *Event) (err error) {
	m := &r.memory
	e.KeyNames, m.needsKey = mongoKeyNames, true
	if e.Before, err = document(&m.oldDocument, &e.Before, "before"); err != nil || e.Operation != Write {
		return err
	}
	if e.Whole = e.Row.Kind > decode.Null; e.Whole {
		e.Row, err = document(&m.document, &e.Row, "after")
		return err
	}
	update := Field(v, "updateDescription")
	if update.Kind != decode.Object || string(e.Op.Text) != "u" {
		return errNoDocument
	}
	if truncated := new(Field(&update, "truncatedArrays")).Members(); truncated.Next() != nil {
		return errInnerUpdate
	}
	updated, err := document(&m.document, new(Field(&update, "updatedFields")), "updatedFields")
	if err != nil {
		return err
	}
	b, inner := &m.rows, false
	b.Reset()
	b.Object(nil) // readMongoKey ends it, with the _id
	members := updated.Members()
	for field := members.Next(); field != nil; field = members.Next() {
		inner = inner || bytes.Contains(field.Name, []byte("."))
		b.Name(field.Name)
		b.Add(&field.Value)
	}
	members = new(Field(&update, "removedFields")).Members()
	for removed := members.Next(); removed != nil; removed = members.Next() {
		name := removed.Value.Content()
		inner = inner || bytes.Contains(name, []byte("."))
		b.Name(name)
		b.Null(nil)
	}
	if e.Partial = true; inner {
		return errInnerUpdate
	}
	return nil
}

// document reads a field that is extended JSON in a string, or is null.
func document(d *decode.Decoder, field *decode.Value, name string) (v decode.Value, err error) {
	switch v = *field; {
	case v.Kind <= decode.Null:
		return v, nil
	case v.Kind == decode.String:
		v, err = d.ExtendedJSON(v.Content())
	case v.Kind == decode.Object && v.Text != nil: // a transform has expanded the string
		v, err = d.Extend(field)
	}
	switch {
	case err != nil:
		return v, fmt.Errorf("a MongoDB event whose %s is %w", name, err)
	case v.Kind != decode.Object:
		return v, fmt.Errorf("a MongoDB event whose %s is %s, not a document", name, v.Kind)
	}
	return v, nil
}

// readMongoKey reads the key of a whole event or a tombstone, which for MongoDB is
// {"id": TEXT} with the _id as extended JSON. It gives the key that value under both names.
//
// A tombstone does not tell its connector, and another database's id may be any text. So there
// id itself changes only if it has one of extended JSON's own types.
func (r *Reader) readMongoKey(e *Event, key *decode.Value) (err error) {
	m := &r.memory
	members := key.Members()
	members.Next()
	id := Field(key, "id")
	text := id.Content()
	var parsed decode.Value
	if members.Next() == nil && id.Kind == decode.String && (!e.Tombstone || bytes.IndexAny(text, `{"`) == 0) {
		parsed, _ = m.id.ExtendedJSON(text) // absent if it is not that
	}
	switch {
	case parsed.Kind == decode.Absent && e.Partial:
		return errNoID
	case parsed.Kind == decode.Absent:
		return nil
	case e.Partial:
		e.Row, err = endWithID(&m.rows, &parsed)
	case e.Operation == Delete && !e.Tombstone && e.Before.Kind != decode.Object:
		m.before.Reset()
		m.before.Object(nil)
		e.Before, err = endWithID(&m.before, &parsed)
	}
	if err != nil {
		return err
	}
	if !e.Tombstone || parsed.Kind < decode.Array && text[0] == '{' {
		id = parsed
	}
	m.key.Reset()
	m.key.Object(nil)
	m.key.Name([]byte("id"))
	m.key.Add(&id)
	e.KeyNames = mongoKeyNames
	e.key, err = endWithID(&m.key, &parsed)
	return err
}

// endWithID ends the object that b has open.
func endWithID(b *decode.Builder, id *decode.Value) (decode.Value, error) {
	b.Name([]byte("_id"))
	b.Add(id)
	b.End()
	return b.Value()
}

// readFlatMongoKey finds out whether a flattened row is a document. Only MongoDB's transform
// repeats a row's _id as the key's id.
func (r *Reader) readFlatMongoKey(e *Event, key *decode.Value) error {
	own, id := Field(&r.memory.flattened, "_id"), Field(key, "id")
	if id.Kind == decode.Absent || !bytes.Equal(own.Content(), id.Content()) {
		return nil
	}
	return r.unwrapFlattened(spec.MongoDB, e)
}
