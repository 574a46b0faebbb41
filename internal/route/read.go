package route

import (
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// operation is what a record asks for.
type operation uint8

const (
	opWrite  operation = iota // of the value
	opDelete                  // of the row with the key
	opNone                    // the record is passed over
)

// reading is how a record's bytes become an operation, a value and a key. Only
// this file and formats.go know formats. Routes with equal readings decode a record once.
type reading struct {
	format, keyFormat spec.Format
	// lines lets the value be several JSON values, which then are an array.
	lines         bool
	file, keyFile schemaFile
	// schemas is the router's.
	schemas *schemas
	// envelope and placeholder are as in the config.
	envelope    spec.Envelope
	placeholder string
	// readsSource says that the route has a use for a Debezium event's source.
	readsSource bool
}

func newReading(cfg spec.Route) reading {
	r := reading{format: cfg.Format, keyFormat: cfg.KeyFormat, lines: cfg.Split != nil && cfg.Split.Text == "value", envelope: cfg.Envelope, placeholder: cfg.Placeholder}
	r.file, r.keyFile = schemaFiles(cfg)
	return r
}

// flatTypes holds the formats that have no fields, each with the type of a
// column that is created for it.
var flatTypes = map[spec.Format]string{"text": "text", "bytes": "bytea", "int32": "integer", "int64": "bigint"}

// decodeValue reads the record's value. An error makes the record bad, unless it
// is a [waitError].
func (in *input) decodeValue() (operation, decode.Value, error) {
	if in.record.Value == nil {
		return opDelete, decode.Value{}, nil
	}
	v, err := in.wrappedValue(in.record.Value)
	if err != nil {
		return opWrite, v, err
	}
	return in.unwrapValue(v)
}

func (in *input) wrappedValue(data []byte) (decode.Value, error) {
	switch in.format {
	case "text", "bytes":
		return decode.Raw(data)
	case "avro", "protobuf":
		return in.decodeWithSchema(valueSide, in.file, &in.values.Decoder, data)
	}
	if in.mayBeFramed(data) {
		if v, ok, err := in.decodeFramed(valueSide, "json", &in.values.Decoder, data); ok {
			return v, err
		}
	}
	if in.lines {
		return in.values.JSONLines(data)
	}
	return in.values.JSON(data)
}

// decodeKey reads the record's key, which is absent if there is none.
func (in *input) decodeKey() (decode.Value, error) {
	if in.record.Key == nil {
		return decode.Value{}, nil
	}
	v, err := in.wrappedKey(in.record.Key)
	if err != nil {
		return v, err
	}
	return in.unwrapKey(v)
}

func (in *input) wrappedKey(data []byte) (decode.Value, error) {
	var format spec.Format
	switch in.keyFormat {
	case "text", "bytes":
		return decode.Raw(data)
	case "int32":
		return decode.Integer(in.digits[:0], data, 4)
	case "int64":
		return decode.Integer(in.digits[:0], data, 8)
	case "avro", "protobuf":
		return in.decodeWithSchema(keySide, in.keyFile, &in.keys, data)
	case "json":
		format = "json"
	}
	if in.mayBeFramed(data) {
		if v, ok, err := in.decodeFramed(keySide, format, &in.keys, data); ok {
			return v, err
		}
	}
	if format == "json" {
		return in.keys.JSON(data)
	}
	return in.keys.JSONOrText(data)
}

// waitError is a failure that is met while reading a record, and is not its fault.
type waitError struct{ error }

func (e waitError) Unwrap() error { return e.error }
