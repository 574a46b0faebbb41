package protobuf

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// Message reads records of one message type. It is safe for concurrent use.
type Message struct {
	file       *File
	descriptor protoreflect.MessageDescriptor
	fields     []*field
	byNumber   map[protowire.Number]*field
	// known is the zero form unless this is a well-known type.
	known  form
	schema *decode.Schema
	// rival is what the same indexes select for another serializer, or nil.
	rival *Message
}

type field struct {
	protoreflect.FieldDescriptor
	name     []byte
	number   protowire.Number
	wire     protowire.Type
	list     bool
	isMap    bool
	kind     protoreflect.Kind
	optional bool     // it has presence
	place    int      // in its message's fields
	oneof    uint64   // a bit for its oneof, which others may share, or 0
	message  *Message // the entry, for a map
	// schema is that of the whole field, and item that of one value in it.
	schema, item *decode.Schema
}

var (
	text    = &decode.Schema{Type: "text"}
	integer = &decode.Schema{Type: "integer"}
	bigint  = &decode.Schema{Type: "bigint"}
	uint64s = &decode.Schema{Type: "numeric(20,0)"}

	scalars = map[protoreflect.Kind]*decode.Schema{
		protoreflect.BoolKind: {Type: "boolean"}, protoreflect.BytesKind: {Type: "bytea"},
		protoreflect.StringKind: text, protoreflect.EnumKind: text,
		protoreflect.Int32Kind: integer, protoreflect.Sint32Kind: integer, protoreflect.Sfixed32Kind: integer,
		protoreflect.Int64Kind: bigint, protoreflect.Sint64Kind: bigint, protoreflect.Sfixed64Kind: bigint,
		protoreflect.Uint32Kind: bigint, protoreflect.Fixed32Kind: bigint,
		protoreflect.Uint64Kind: uint64s, protoreflect.Fixed64Kind: uint64s,
		protoreflect.FloatKind: {Type: "real"}, protoreflect.DoubleKind: {Type: "double precision"},
	}
)

func newMessage(file *File, descriptor protoreflect.MessageDescriptor) *Message {
	m := &Message{file: file, descriptor: descriptor, byNumber: map[protowire.Number]*field{}}
	if m.known, m.schema = recognize(descriptor); m.known == plain {
		m.schema = &decode.Schema{Type: "jsonb", Fields: map[string]*decode.Schema{}}
	}
	return m
}

// link adds the fields, once the file has every message that they may name.
func (m *Message) link() {
	own := m.descriptor.Fields()
	for i := range own.Len() {
		m.addField(own.Get(i), string(own.Get(i).Name()))
	}
	var extensions []protoreflect.FieldDescriptor
	uses := map[protoreflect.Name]int{}
	m.file.extensions.RangeExtensionsByMessage(m.descriptor.FullName(), func(t protoreflect.ExtensionType) bool {
		extensions = append(extensions, t.TypeDescriptor())
		uses[t.TypeDescriptor().Name()]++
		return true
	})
	slices.SortFunc(extensions, func(a, b protoreflect.FieldDescriptor) int { return cmp.Compare(a.Number(), b.Number()) })
	for _, extension := range extensions {
		name := string(extension.Name())
		if uses[extension.Name()] > 1 || own.ByName(extension.Name()) != nil {
			name = extension.TextName()
		}
		m.addField(extension, name)
	}
}

func (m *Message) addField(descriptor protoreflect.FieldDescriptor, name string) {
	f := &field{FieldDescriptor: descriptor, name: []byte(name), number: descriptor.Number(), wire: wireType(descriptor.Kind()), list: descriptor.IsList()}
	f.kind, f.isMap, f.optional, f.place = descriptor.Kind(), descriptor.IsMap(), descriptor.HasPresence(), len(m.fields)
	if oneof := descriptor.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		f.oneof = 1 << (oneof.Index() % 64)
	}
	if message := descriptor.Message(); message != nil {
		f.message = m.file.messages[message.FullName()]
	}
	f.item = m.file.schemaOf(descriptor)
	switch {
	case f.isMap:
		f.schema = &decode.Schema{Type: "jsonb", Items: m.file.schemaOf(f.MapValue())}
	case !f.list:
		f.schema = f.item
	case f.item.Type == "jsonb" || f.item.Items != nil:
		f.schema = &decode.Schema{Type: "jsonb", Items: f.item}
	default:
		f.schema = &decode.Schema{Type: f.item.Type + "[]", Items: f.item}
	}
	m.fields, m.byNumber[f.Number()] = append(m.fields, f), f
	m.file.hasRequired = m.file.hasRequired || f.Cardinality() == protoreflect.Required
	if m.known == plain {
		m.schema.Fields[name] = f.schema
	}
}

// numbered returns nil if there is no such field. Most are declared in order from 1.
func (m *Message) numbered(number protowire.Number) *field {
	if i := int(number) - 1; i >= 0 && i < len(m.fields) && m.fields[i].number == number {
		return m.fields[i]
	}
	return m.byNumber[number]
}

func (f *File) schemaOf(field protoreflect.FieldDescriptor) *decode.Schema {
	if message := field.Message(); message != nil {
		return f.messages[message.FullName()].schema
	}
	return scalars[field.Kind()]
}

// Decode reads data, which has no framing. It resets b, and the value is valid
// until b's next use. An error quotes nothing of data.
func (m *Message) Decode(b *decode.Builder, data []byte) (decode.Value, error) {
	if len(data) > decode.MaxSize {
		return decode.Value{}, fmt.Errorf("larger than %d MiB", decode.MaxSize>>20)
	}
	if m.rival != nil && !m.fits(data) && m.rival.fits(data) {
		m = m.rival
	}
	b.Reset()
	if r := (reader{Builder: b}); r.direct(m, data) {
		return b.Value()
	}
	return m.decodeByLibrary(b, data)
}

func (m *Message) decodeByLibrary(b *decode.Builder, data []byte) (decode.Value, error) {
	b.Reset()
	r := reader{Builder: b}
	if message := r.read(m, data); r.err == nil {
		r.message(m, message)
	}
	if r.err != nil {
		return decode.Value{}, fmt.Errorf("not a Protobuf %s: %w", m.descriptor.FullName(), r.err)
	}
	return b.Value()
}

// fits reports whether m accounts for all of data.
func (m *Message) fits(data []byte) bool {
	var s survey
	return s.record(m, data, 0) == nil && s.unknown == 0
}
