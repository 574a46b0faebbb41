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
// tree, which costs several times as much. It gives up on all else: a field that comes
// twice, a map, a group, most well-known types, and whatever a survey would refuse.
// FuzzDecode holds it to the library.
func (r *reader) direct(m *Message, data []byte) bool {
	r.survey.values += messageCost + len(m.fields)
	if m.file.hasRequired || r.Err() != nil || r.depth > maxDepth || r.survey.values > maxValues {
		return false
	}
	var spans []span
	switch n := len(m.fields); { // on the stack, but for the widest
	case n <= 16:
		spans = make([]span, 16)
	case n <= 256:
		spans = make([]span, 256)
	default:
		spans = make([]span, n)
	}
	if known, ok := m.locate(spans, data); !ok || !known && r.depth == 0 && len(data) > 0 {
		return false
	}
	r.depth++
	ok := r.directFields(m, spans, data)
	r.depth--
	return ok
}

// span is where a field is in its message: a value, or the values of a list with their
// tags. The zero span is that of a field which is left out.
type span struct{ start, end int32 }

// locate finds each field's span, and reports whether data has any field of m.
func (m *Message) locate(spans []span, data []byte) (known, ok bool) {
	var last *field
	var chosen uint64 // the oneofs that have a field
	for at := 0; at < len(data); {
		number, wire, tagSize := protowire.ConsumeTag(data[at:])
		if tagSize < 0 || !number.IsValid() {
			return false, false
		}
		size := protowire.ConsumeFieldValue(number, wire, data[at+tagSize:])
		f, end := m.numbered(number), at+tagSize+size
		switch {
		case size < 0:
			return false, false
		case f == nil:
		case f.list && (spans[f.place].end == 0 || f == last):
			if f != last {
				spans[f.place].start = int32(at)
			}
			spans[f.place].end = int32(end)
		case spans[f.place].end == 0 && wire == f.wire && chosen&f.oneof == 0:
			spans[f.place], chosen = span{int32(at + tagSize), int32(end)}, chosen|f.oneof
		default:
			return false, false
		}
		known, last, at = known || f != nil, f, end
	}
	return known, true
}

func (r *reader) directFields(m *Message, spans []span, data []byte) bool {
	part := func(i int) []byte { return data[spans[i].start:spans[i].end] }
	switch m.known {
	case plain:
	case wrapper:
		return r.directField(m.fields[0], m.schema, part(0))
	case timestamp:
		var text [len(time.RFC3339Nano)]byte
		seconds, _ := protowire.ConsumeVarint(part(0)) // 0 if it is left out
		nanos, _ := protowire.ConsumeVarint(part(1))
		spelled := appendTimestamp(text[:0], int64(seconds), int64(int32(nanos)))
		r.String(m.schema, r.Copy(spelled))
		return spelled != nil
	default:
		return false
	}
	r.Object(m.schema)
	for i, f := range m.fields {
		if r.Name(f.name); spans[i].end == 0 && f.optional {
			r.Null(f.schema)
		} else if !r.directField(f, f.schema, part(i)) {
			return false
		}
	}
	r.End()
	return true
}

func (r *reader) directField(f *field, schema *decode.Schema, data []byte) bool {
	switch {
	case f.wire == protowire.StartGroupType, f.isMap && len(data) > 0:
		return false
	case f.isMap:
		r.Object(schema)
		r.End()
		return true
	case f.list:
		return r.directList(f, schema, data)
	case len(data) == 0:
		r.single(f, schema, f.Default())
		return true
	}
	return r.directValue(f, schema, data) > 0
}

func (r *reader) directList(f *field, schema *decode.Schema, data []byte) bool {
	r.Array(schema)
	for len(data) > 0 {
		number, wire, n := protowire.ConsumeTag(data)
		data = data[n:]
		n = protowire.ConsumeFieldValue(number, wire, data)
		values := data[:n]
		switch data = data[n:]; wire {
		case f.wire:
		case protowire.BytesType: // packed
			values, _ = protowire.ConsumeBytes(values)
		default:
			return false
		}
		for ; len(values) > 0; values = values[n:] {
			if f.message == nil {
				r.survey.values++
			}
			if n = r.directValue(f, f.item, values); n <= 0 || r.survey.values > maxValues {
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
		switch f.kind {
		case protoreflect.BytesKind:
			r.Bytes(schema, content)
		case protoreflect.StringKind:
			if isASCII := r.String(schema, content); !isASCII && !utf8.Valid(content) {
				return 0
			}
		default:
			if !r.direct(f.message, content) {
				return 0
			}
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
