package protobuf

import (
	"math"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// direct reads a message as serializers commonly write it, without the library's
// tree, which costs several times as much. It gives up on all else: a field that
// comes twice, a map, a group, most well-known types. data must have passed a survey.
// FuzzDecode holds it to the library.
func (r *reader) direct(m *Message, data []byte) bool {
	var few [24][]byte
	spans := few[:min(len(few), len(m.fields))]
	if len(m.fields) > len(few) {
		spans = make([][]byte, len(m.fields))
	}
	if m.file.hasRequired || r.Err() != nil || !m.locate(spans, data) {
		return false
	}
	switch m.known {
	case plain:
	case wrapper:
		return r.directField(m.fields[0], m.schema, spans[0])
	case timestamp:
		var text [len(time.RFC3339Nano)]byte
		spelled := appendTimestamp(text[:0], int64(varintOf(spans[0])), int64(int32(varintOf(spans[1]))))
		r.String(m.schema, spelled)
		return spelled != nil
	default:
		return false
	}
	r.Object(m.schema)
	for i, f := range m.fields {
		if r.Name(f.name); spans[i] == nil && f.optional {
			r.Null(f.schema)
		} else if !r.directField(f, f.schema, spans[i]) {
			return false
		}
	}
	r.End()
	return true
}

// locate finds each field's part of data, tags included.
func (m *Message) locate(spans [][]byte, data []byte) bool {
	var last *field
	var chosen uint64 // the oneofs that have a field
	for len(data) > 0 {
		number, _, n := protowire.ConsumeField(data)
		f := m.numbered(number)
		switch {
		case n < 0 || !number.IsValid():
			return false
		case f == nil:
		case spans[f.place] == nil && chosen&f.oneof == 0:
			spans[f.place], chosen = data[:n], chosen|f.oneof
		case f.list && f == last:
			spans[f.place] = spans[f.place][:len(spans[f.place])+n]
		default:
			return false
		}
		last, data = f, data[n:]
	}
	return true
}

func varintOf(span []byte) uint64 {
	if span == nil {
		return 0
	}
	_, _, n := protowire.ConsumeTag(span)
	value, _ := protowire.ConsumeVarint(span[n:])
	return value
}

func (r *reader) directField(f *field, schema *decode.Schema, span []byte) bool {
	switch {
	case f.wire == protowire.StartGroupType, f.message != nil && f.IsMap() && span != nil:
		return false
	case span == nil && f.message != nil && f.IsMap():
		r.Object(schema)
		r.End()
		return true
	case span == nil && !f.list:
		r.single(f, schema, f.Default())
		return true
	case !f.list:
		_, _, n := protowire.ConsumeTag(span)
		return r.directValue(f, schema, span[n:]) > 0
	}
	r.Array(schema)
	for len(span) > 0 {
		_, wire, n := protowire.ConsumeTag(span)
		span = span[n:]
		n = protowire.ConsumeFieldValue(1, wire, span)
		values := span[:n]
		if span = span[n:]; wire != f.wire { // packed
			values, _ = protowire.ConsumeBytes(values)
		}
		for ; len(values) > 0; values = values[n:] {
			if n = r.directValue(f, f.item, values); n <= 0 {
				return false
			}
		}
	}
	r.End()
	return true
}

// directValue returns the length of the value that data starts with. It gives up
// with a number that is not positive.
func (r *reader) directValue(f *field, schema *decode.Schema, data []byte) (n int) {
	var bits uint64
	switch f.wire {
	case protowire.BytesType:
		content, n := protowire.ConsumeBytes(data)
		switch {
		case f.kind == protoreflect.BytesKind:
			r.Bytes(schema, content)
		case f.kind == protoreflect.StringKind && utf8.Valid(content):
			r.String(schema, content)
		case f.kind == protoreflect.StringKind || !r.direct(f.message, content):
			return 0
		}
		return n
	case protowire.Fixed32Type:
		var low uint32
		low, n = protowire.ConsumeFixed32(data)
		bits = uint64(low)
	case protowire.Fixed64Type:
		bits, n = protowire.ConsumeFixed64(data)
	default:
		bits, n = protowire.ConsumeVarint(data)
	}
	switch f.kind {
	case protoreflect.BoolKind:
		r.Bool(schema, bits != 0)
	case protoreflect.EnumKind:
		r.enum(f.Enum(), schema, protoreflect.EnumNumber(bits))
	case protoreflect.FloatKind:
		r.Float(schema, float64(math.Float32frombits(uint32(bits))), 32)
	case protoreflect.DoubleKind:
		r.Float(schema, math.Float64frombits(bits), 64)
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		r.Int(schema, int64(int32(bits)))
	case protoreflect.Sint32Kind:
		r.Int(schema, protowire.DecodeZigZag(bits&math.MaxUint32))
	case protoreflect.Sint64Kind:
		r.Int(schema, protowire.DecodeZigZag(bits))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		r.Uint(schema, bits&math.MaxUint32)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		r.Uint(schema, bits)
	default:
		r.Int(schema, int64(bits))
	}
	return n
}
