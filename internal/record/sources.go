package record

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Read returns the value that source names. A source in the value or the event needs
// [Change.Open] first, and item and index are for the caller that splits.
// With asBytes, a whole key or value
// is its bytes and not what they spell.
func (c *Change) Read(source *spec.Source, asBytes bool) (decode.Value, error) {
	record := c.Record
	asBytes = asBytes && len(source.Path) == 0
	switch source.Root {
	case spec.RootValue:
		if asBytes {
			return bytesValue(record.Value), nil
		}
		return c.Row.At(source.Path), nil
	case spec.RootSource:
		return c.Source.At(source.Path), nil
	case spec.RootOp:
		return c.Op, nil
	case spec.RootKey:
		if asBytes && record.Key != nil {
			return bytesValue(record.Key), nil
		}
		key, err := c.Key()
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
		return c.allHeaders()
	case spec.RootTopic:
		start := len(c.text)
		c.text = append(c.text, record.Topic...)
		return bytesValue(c.text[start:]), nil
	case spec.RootPartition:
		return c.number(int64(record.Partition), spec.NoUnit), nil
	case spec.RootOffset:
		return c.number(record.Offset, spec.NoUnit), nil
	case spec.RootTimestamp:
		if !record.Time.IsZero() {
			return c.number(record.Time.UnixMilli(), spec.Millis), nil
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

func (c *Change) number(n int64, unit spec.Unit) decode.Value {
	start := len(c.text)
	c.text = strconv.AppendInt(c.text, n, 10)
	return decode.Value{Kind: decode.Number, Unit: unit, Plain: true, Text: c.text[start:]}
}

// allHeaders returns an object of strings, in the headers' order.
func (c *Change) allHeaders() (decode.Value, error) {
	start := len(c.text)
	text := c.text
	text = append(text, '{')
	for i, header := range c.Record.Headers {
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
	c.text = text
	v, err := c.headers.JSON(c.text[start:])
	if err != nil {
		return v, fmt.Errorf("the headers are %w", err)
	}
	return v, nil
}
