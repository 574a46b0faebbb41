package envelope

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Reader applies Connect's schemas to one value at a time, and reuses its memory
// for the next. The zero Reader is ready to use.
type Reader struct {
	// SkipSource may leave out an event's source, which for Debezium is half of the work.
	SkipSource bool
	// dropSource says that the value at hand is a Debezium event whose source is to be left out.
	dropSource bool
	memory     memory

	builder  decode.Builder
	scratch  []byte
	root     decode.Value
	debezium bool
	// connector is that of the Debezium event at hand, if it is known before its schema is applied.
	connector spec.Connector
	// askedConnector says that the last value had a type which depends on the connector.
	askedConnector bool
	refined        map[*decode.Schema]*decode.Schema
	last           compiled
}

// Forget lets go of the last value, and of memory that only a large one needed.
func (r *Reader) Forget() {
	r.builder.Forget()
	r.memory.forget()
	r.root, r.scratch = decode.Value{}, nil
}

// compile costs one comparison for the schema that the last value had.
func (r *Reader) compile(text []byte) (_ *decode.Schema, err error) {
	if r.last.text == "" || r.last.text != string(text) {
		r.last, err = compileSchema(text)
	}
	return r.last.schema, err
}

// Read returns the payload of Connect's JSON envelope, or else v itself, with the
// logical types that its schema names made into numbers, times and bytes. A null
// payload is absent. debezium says that v is Debezium's. The result is valid until
// the next call, and an error completes the sentence "the value is".
func (r *Reader) Read(v *decode.Value, debezium bool) (decode.Value, error) {
	if v.Schema != nil {
		if !hasLogical(v) {
			return *v, nil
		}
		return r.build(v, nil, debezium)
	}
	schema, payload, wrapped := open(v)
	switch {
	case !wrapped:
		return *v, nil
	case payload.Kind == decode.Null:
		return decode.Value{}, nil
	case schema.Kind == decode.Null:
		return payload, nil
	}
	s, err := r.compile(schema.Text)
	if err != nil {
		return decode.Value{}, err
	}
	return r.build(&payload, s, debezium)
}

// MayWrap reports, at the cost of a comparison or two, whether [Reader.Read] may find
// anything in v.
func MayWrap(v *decode.Value) bool {
	if v.Schema != nil || v.Kind != decode.Object {
		return v.Schema != nil
	}
	members := v.Members()
	first := members.Next()
	return first != nil && (string(first.Name) == "schema" || string(first.Name) == "payload")
}

// open takes apart an object of exactly a payload and a schema, which is null or has a type.
func open(v *decode.Value) (schema, payload decode.Value, ok bool) {
	members := v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		switch {
		case string(m.Name) == "schema" && schema.Kind == decode.Absent:
			schema = m.Value
		case string(m.Name) == "payload" && payload.Kind == decode.Absent:
			payload = m.Value
		default:
			return schema, payload, false
		}
	}
	if payload.Kind == decode.Absent || schema.Kind != decode.Object {
		return schema, payload, payload.Kind != decode.Absent && schema.Kind == decode.Null
	}
	// Connect writes the type first, which spares a second scan of the schema.
	return schema, payload, bytes.HasPrefix(schema.Text, []byte(`{"type":"`)) || Field(&schema, "type").Kind > decode.Null
}

func hasLogical(v *decode.Value) bool {
	if s := v.Schema; s != nil && (s.HoldsNamed || isLogical(s) || s.Items != nil && isLogical(s.Items)) {
		return true
	}
	members := v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		s := m.Value.Schema
		if mayHave := m.Value.Kind >= decode.Array || s != nil && (s.Name != "" || s.Items != nil); mayHave && hasLogical(&m.Value) {
			return true
		}
	}
	return false
}

func isLogical(s *decode.Schema) bool {
	return strings.HasPrefix(s.Name, debeziumPrefix) || strings.HasPrefix(s.Name, connectPrefix)
}

func (r *Reader) build(v *decode.Value, s *decode.Schema, debezium bool) (decode.Value, error) {
	r.builder.Reset()
	r.debezium, r.root = debezium, *v
	if err := r.add(&r.root, s); err != nil {
		return decode.Value{}, fmt.Errorf("at odds with its schema: %w", err)
	}
	return r.builder.Value()
}

// schemaOf returns v's own schema if it has one, as in Avro, and else s. Only a schema
// that came in Connect's wrapper has been refined already.
func (r *Reader) schemaOf(v *decode.Value, s *decode.Schema) *decode.Schema {
	if own := cmp.Or(v.Schema, s); own != nil && (v.Schema != nil || r.root.Schema != nil) {
		if s = r.refined[own]; s == nil {
			if r.refined == nil || len(r.refined) >= 16*maxSchemas {
				r.refined = map[*decode.Schema]*decode.Schema{}
			}
			s = refine(own)
			r.refined[own] = s
		}
	}
	switch {
	case !r.debezium || s == nil:
	case s.Name == timestampName:
		return wallClock
	case s.Type == "timestamptz[]" && s.Items != nil && s.Items.Name == timestampName:
		return wallClocks
	case s.Time == decode.TimeOfDay:
		if r.askedConnector = true; r.connector == spec.MySQL {
			return cmp.Or(mysqlTimes[s.Unit], s)
		}
	case s.Name == floatVectorName:
		if r.askedConnector = true; r.connector == spec.PostgreSQL {
			return halfVector
		}
	}
	return s
}

func (r *Reader) add(v *decode.Value, s *decode.Schema) (err error) {
	b := &r.builder
	switch s = r.schemaOf(v, s); {
	case s == nil:
		b.Add(v)
	case v.Kind == decode.Null:
		b.Null(s)
	case v.Kind == decode.Bool:
		b.Bool(s, v.Text[0] == 't')
	case v.Kind == decode.Number:
		r.addNumber(v.Text, s)
	case v.Kind < decode.Array:
		return r.addString(v, s)
	case v.Kind == decode.Object && s.Name == variableName:
		if r.scratch, err = AppendVariableDecimal(r.scratch[:0], v); err == nil {
			b.Number(s, r.scratch)
		}
	case v.Kind == decode.Object && strings.HasPrefix(s.Name, partsPrefix):
		if r.scratch, err = appendStructuredTime(r.scratch[:0], v, s.Type); err == nil {
			b.String(s, b.Copy(r.scratch))
		}
	case v.Kind == decode.Array && s.Name == decode.ConnectMap:
		return r.addPairs(v, s)
	default:
		return r.addMembers(v, s)
	}
	return err
}

func (r *Reader) addNumber(text []byte, s *decode.Schema) {
	if s.Time == decode.NoTime {
		r.builder.Number(s, text)
	} else if word := Infinity(text, s.Unit == spec.Days); word != "" {
		r.builder.Number(s, []byte(word))
	} else if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		r.builder.Int(s, n)
	} else {
		r.builder.Number(s, text)
	}
}

func (r *Reader) addString(v *decode.Value, s *decode.Schema) error {
	if v.Kind == decode.String && s.Type != "bytea" && s.Name != decimalName && s.Name != bitsName {
		text := v.Content()
		if strings.HasPrefix(s.Name, isoPrefix) { // its Z is no zone: the column has none
			if word := Infinity(text, false); word != "" {
				text = []byte(word)
			}
			text = bytes.TrimSuffix(text, []byte("Z"))
		}
		r.builder.String(s, text)
		return nil
	}
	if s.Name != decimalName {
		data, err := Binary(v)
		r.builder.Bytes(s, data)
		return err
	}
	var buffer [48]byte
	data, err := binaryIn(buffer[:0], v)
	if err != nil {
		return err
	}
	scale, err := strconv.Atoi(s.Parameters["scale"])
	if err != nil {
		return errNoScale
	}
	if r.scratch, err = AppendDecimal(r.scratch[:0], data, scale); err == nil {
		r.builder.Number(s, r.scratch)
	}
	return err
}

func (r *Reader) addMembers(v *decode.Value, s *decode.Schema) error {
	b := &r.builder
	if v.Kind == decode.Array {
		b.Array(s)
	} else {
		b.Object(s)
	}
	members := v.Members()
	for place, m := 0, members.Next(); m != nil && b.Err() == nil; place, m = place+1, members.Next() {
		if r.dropSource && v == &r.root && string(m.Name) == "source" && m.Value.Kind == decode.Object {
			b.Name(m.Name)
			b.Object(nil)
			b.End()
			continue
		}
		field := s.Field(place, m.Name)
		b.Name(m.Name)
		if err := r.add(&m.Value, cmp.Or(field, s.Items)); err != nil {
			if field != nil { // a map's keys are the record's contents
				err = fmt.Errorf("field %.64q: %w", m.Name, err)
			}
			return err
		}
	}
	b.End()
	return nil
}

// addPairs makes an object of a map whose keys are not strings.
func (r *Reader) addPairs(v *decode.Value, s *decode.Schema) error {
	b := &r.builder
	b.Object(s)
	pairs := v.Members()
	for pair := pairs.Next(); pair != nil && b.Err() == nil; pair = pairs.Next() {
		key, value := Pair(&pair.Value)
		if value.Kind == decode.Absent {
			return errPair
		}
		b.Name(key.Content())
		if err := r.add(&value, s.Items); err != nil {
			return err
		}
	}
	b.End()
	return nil
}

// Pair returns an entry of a map whose keys are not strings: an array of two in
// JSON, and a record of key and value in Avro.
func Pair(v *decode.Value) (key, value decode.Value) {
	if v.Kind == decode.Object {
		return Field(v, "key"), Field(v, "value")
	}
	return v.At([]spec.Selector{{Index: 0}}), v.At([]spec.Selector{{Index: 1}})
}
