package schemas

import (
	"fmt"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/decode/protobuf"
	"github.com/lockstep-sink/lockstep/internal/record/registry"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// frame is a key or a value with the id of its schema.
type frame struct {
	id   registry.ID
	body []byte
	// indexes is the rest of the header, if the id is in one.
	indexes  []byte
	inHeader bool
}

// frameOf looks for an id in the header, and then in a prefix.
func frameOf(r *record.Record, e *record.Encoding, data []byte) (f frame, ok bool, err error) {
	name := registry.ValueHeader
	if e.IsKey {
		name = registry.KeyHeader
	}
	for _, header := range slices.Backward(r.Headers) {
		if header.Key == name && header.Value != nil {
			f = frame{body: data, inHeader: true}
			if f.id, f.indexes, ok = registry.CutID(header.Value); !ok {
				err = fmt.Errorf("of no known schema: the header %s holds no id", name)
			}
			return f, ok, err
		}
	}
	f.id, f.body, ok = registry.CutID(data)
	return f, ok, nil
}

func (f *frame) decode(schema *registry.Schema, d *decode.Decoder) (v decode.Value, err error) {
	switch schema.Format {
	case spec.Avro:
		v, err = schema.Avro.DecodeFramed(&d.Builder, f.body)
	case spec.Protobuf:
		v, err = f.decodeProtobuf(schema.Protobuf, &d.Builder)
	default:
		if v, err = d.JSON(f.body); err == nil {
			d.Describe(&v, schema.JSON)
		}
	}
	if err != nil {
		return v, fmt.Errorf("%w (schema %s)", err, f.id)
	}
	return v, nil
}

func (f *frame) decodeProtobuf(file *protobuf.File, b *decode.Builder) (_ decode.Value, err error) {
	indexes := make([]int, 0, 8)
	if !f.inHeader {
		indexes, f.body, err = registry.CutIndexes(indexes, f.body)
	} else if len(f.indexes) > 0 {
		indexes, _, err = registry.CutIndexes(indexes, f.indexes)
	}
	if err != nil {
		return decode.Value{}, err
	}
	message, err := file.At(indexes)
	if err != nil {
		return decode.Value{}, fmt.Errorf("not Protobuf of its schema: %w", err)
	}
	return message.Decode(b, f.body)
}
