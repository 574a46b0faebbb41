package route

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

// input is one record under one reading, decoded as far as it has been asked for.
// What it returns is valid until the next load.
type input struct {
	reading
	ctx    context.Context // of the call
	record *sink.Record

	// op and value are set by open.
	op              operation
	value, key      decode.Value
	opened, keyRead bool
	unwrapping

	// row is what names are matched against: the value, or under split the item
	// at index.
	row   *decode.Value
	index int

	values        decode.Lines
	keys, headers decode.Decoder
	text          []byte // of the values that are not in the record's bytes
	digits        [20]byte
}

func (in *input) load(ctx context.Context, record *sink.Record) {
	in.ctx = ctx
	if in.isDebezium() {
		in.event = envelope.Event{}
	}
	in.record, in.opened, in.keyRead, in.text = record, false, false, in.text[:0]
}

// open decodes the value, which a route that passes the record by may not need.
func (in *input) open() (err error) {
	if in.row = &in.value; !in.opened {
		if in.op, in.value, err = in.decodeValue(); err != nil {
			return fmt.Errorf("the value is %w", err)
		}
		in.opened = true
	}
	return nil
}

// readKey returns a value that is absent if the record has no key.
func (in *input) readKey() (_ *decode.Value, err error) {
	if !in.keyRead {
		if in.key, err = in.decodeKey(); err != nil {
			return nil, fmt.Errorf("the key is %w", err)
		}
		in.keyRead = true
	}
	return &in.key, nil
}

// read returns the value that source names. With asBytes, a whole key or value
// is its bytes and not what they spell.
func (in *input) read(source *spec.Source, asBytes bool) (decode.Value, error) {
	record := in.record
	asBytes = asBytes && len(source.Path) == 0
	switch source.Root {
	case spec.RootValue:
		if asBytes {
			return bytesValue(record.Value), nil
		}
		return in.value.At(source.Path), nil
	case spec.RootItem:
		return in.row.At(source.Path), nil
	case spec.RootSource, spec.RootOp:
		return in.readEvent(source)
	case spec.RootIndex:
		return in.number(int64(in.index), spec.NoUnit), nil
	case spec.RootKey:
		if asBytes && record.Key != nil {
			return bytesValue(record.Key), nil
		}
		key, err := in.readKey()
		if err != nil {
			return decode.Value{}, err
		}
		return key.At(source.Path), nil
	case spec.RootHeader:
		for _, header := range slices.Backward(record.Headers) {
			if header.Key == source.Header {
				return bytesValue(header.Value), nil
			}
		}
	case spec.RootHeaders:
		return in.allHeaders()
	case spec.RootTopic:
		start := len(in.text)
		in.text = append(in.text, record.Topic...)
		return bytesValue(in.text[start:]), nil
	case spec.RootPartition:
		return in.number(int64(record.Partition), spec.NoUnit), nil
	case spec.RootOffset:
		return in.number(record.Offset, spec.NoUnit), nil
	case spec.RootTimestamp:
		if !record.Time.IsZero() {
			return in.number(record.Time.UnixMilli(), spec.Millis), nil
		}
	}
	return decode.Value{}, nil
}

func bytesValue(data []byte) decode.Value {
	if data == nil {
		return decode.Value{Kind: decode.Null}
	}
	return decode.Value{Kind: decode.Bytes, Text: data}
}

func (in *input) number(n int64, unit spec.Unit) decode.Value {
	start := len(in.text)
	in.text = strconv.AppendInt(in.text, n, 10)
	return decode.Value{Kind: decode.Number, Unit: unit, Plain: true, Text: in.text[start:]}
}

// allHeaders returns an object of strings, in the headers' order.
func (in *input) allHeaders() (decode.Value, error) {
	start := len(in.text)
	text := in.text
	text = append(text, '{')
	for i, header := range in.record.Headers {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(decode.AppendQuoted(text, []byte(header.Key)), ':')
		if header.Value == nil {
			text = append(text, "null"...)
		} else {
			text = decode.AppendQuoted(text, header.Value)
		}
	}
	text = append(text, '}')
	in.text = text
	v, err := in.headers.JSON(in.text[start:])
	if err != nil {
		return v, fmt.Errorf("the headers are %w", err)
	}
	return v, nil
}
