package route

import (
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/decode"
)

// operation is what a record asks for.
type operation uint8

const (
	opWrite  operation = iota // of the value
	opDelete                  // of the row with the key
	opNone                    // the record is passed over
)

// reading is how a record's bytes become an operation, a value and a key. Only
// this file knows formats. Routes with equal readings decode a record once.
type reading struct {
	format, keyFormat string
	// lines lets the value be several JSON values, which then are an array.
	lines bool
	// envelope and placeholder are as in the config.
	envelope, placeholder string
}

func newReading(cfg config.Route) (reading, error) {
	r := reading{format: cfg.Format, keyFormat: cfg.KeyFormat, lines: cfg.Split == "value", envelope: cfg.Envelope, placeholder: cfg.Placeholder}
	switch r.format {
	case "", "json", "text", "bytes":
	default:
		return r, fmt.Errorf("format %q is not json, text or bytes", r.format)
	}
	switch r.keyFormat {
	case "", "auto", "json", "text", "bytes", "int32", "int64":
	default:
		return r, fmt.Errorf("key_format %q is not auto, json, text, bytes, int32 or int64", r.keyFormat)
	}
	return r, nil
}

// flatTypes holds the formats that have no fields, each with the type of a
// column that is created for it.
var flatTypes = map[string]string{"text": "text", "bytes": "bytea", "int32": "integer", "int64": "bigint"}

// decodeValue reads the record's value. An error makes the record bad, unless it
// is a [waitError].
func (in *input) decodeValue() (op operation, v decode.Value, err error) {
	switch data := in.record.Value; {
	case data == nil:
		return opDelete, v, nil
	case in.format == "text" || in.format == "bytes":
		v, err = decode.Raw(data)
	case in.lines:
		v, err = in.values.JSONLines(data)
	default:
		v, err = in.values.JSON(data)
	}
	return opWrite, v, err
}

// decodeKey reads the record's key, which is absent if there is none.
func (in *input) decodeKey() (decode.Value, error) {
	data := in.record.Key
	if data == nil {
		return decode.Value{}, nil
	}
	switch in.keyFormat {
	case "json":
		return in.keys.JSON(data)
	case "text", "bytes":
		return decode.Raw(data)
	case "int32":
		return decode.Integer(in.digits[:0], data, 4)
	case "int64":
		return decode.Integer(in.digits[:0], data, 8)
	}
	return in.keys.JSONOrText(data)
}

// waitError is a failure that is met while reading a record, and is not its fault.
type waitError struct{ error }

func (e waitError) Unwrap() error { return e.error }
