package protobuf

import (
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	// maxDepth is how deep messages may nest, as in Protobuf's C++ and Java.
	maxDepth = 100
	// maxValues bounds a record's values, with the zeros that it leaves out:
	// two bytes can stand for a message of a thousand fields.
	maxValues = 1 << 22
	// messageCost is the memory of an empty message, counted in values.
	messageCost = 4
)

var (
	errTooDeep  = fmt.Errorf("it is nested more than %d messages deep", maxDepth)
	errTooMany  = fmt.Errorf("it holds more than %d values", maxValues)
	errShort    = errors.New("it ends too soon")
	errCorrupt  = errors.New("it is not in Protobuf's encoding")
	errNoFields = errors.New("none of its fields is in that message")
)

// survey walks a record before the library reads it. The library has no bound
// on memory, and takes a field of the wrong type for an unknown one, which
// would make a row of zeros out of another message.
type survey struct {
	values int
	// unknown counts the fields, at any depth, that the schema does not have.
	unknown int
}

// record checks data as a whole message.
func (s *survey) record(m *Message, data []byte, depth int) error {
	known, err := s.message(m, data, depth)
	if err == nil && len(data) > 0 && !known {
		return errNoFields
	}
	return err
}

// message also reports whether data has any field of m.
func (s *survey) message(m *Message, data []byte, depth int) (known bool, err error) {
	if depth > maxDepth {
		return false, errTooDeep
	}
	s.values += messageCost + len(m.fields)
	for len(data) > 0 && s.values <= maxValues {
		number, wire, n := protowire.ConsumeTag(data)
		if n < 0 {
			return false, wireError(n)
		}
		data = data[n:]
		if n = protowire.ConsumeFieldValue(number, wire, data); n < 0 {
			return false, wireError(n)
		}
		if f := m.numbered(number); f == nil {
			s.unknown++
		} else if known, err = true, s.field(f, wire, data[:n], depth); err != nil {
			return false, err
		}
		data = data[n:]
	}
	if s.values > maxValues {
		return false, errTooMany
	}
	return known, nil
}

// field takes a value whose length has been checked.
func (s *survey) field(f *field, wire protowire.Type, data []byte, depth int) error {
	switch {
	case wire == protowire.BytesType && f.list && f.message == nil && f.wire != wire:
		packed, _ := protowire.ConsumeBytes(data)
		s.values += countPacked(f.wire, packed)
		return nil
	case wire != f.wire:
		return fmt.Errorf("field %d is not written as the %s that %s is", f.Number(), f.Kind(), f.FullName())
	case f.message == nil:
		if f.list {
			s.values++
		}
		return nil
	case wire == protowire.StartGroupType:
		data, _ = protowire.ConsumeGroup(f.Number(), data)
	default:
		data, _ = protowire.ConsumeBytes(data)
	}
	_, err := s.message(f.message, data, depth+1)
	return err
}

func countPacked(wire protowire.Type, data []byte) (count int) {
	switch wire {
	case protowire.Fixed32Type:
		return len(data) / 4
	case protowire.Fixed64Type:
		return len(data) / 8
	}
	for _, c := range data {
		if c < 0x80 {
			count++
		}
	}
	return count
}

func wireError(code int) error {
	if errors.Is(protowire.ParseError(code), io.ErrUnexpectedEOF) {
		return errShort
	}
	return errCorrupt
}

func wireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.Fixed32Type
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type
	}
	return protowire.VarintType
}
