package pgtext

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Options are the settings that say how a column's values are to be read.
type Options struct {
	// Zone is the zone of times that name none. It must not be nil.
	Zone *time.Location
	// Unit is the unit of an epoch number whose record names none.
	Unit spec.Unit
	// Layout, if set, is the spelling of times.
	Layout Layout
	// ReplaceInvalidText stores U+FFFD for what text cannot hold.
	ReplaceInvalidText bool
	// Encoding is how a string holds bytes, a number or a JSON document: base64, hex or text.
	Encoding spec.Encoding
	// Scale, if set, is the number of decimal places of an unscaled number.
	Scale *int
	// Envelope is the route's if the values come from a row of the source, and Connector
	// the event's. They tell how a value that has no schema is spelled.
	Envelope  spec.Envelope
	Connector spec.Connector
}

// Converter turns values into the text that one type takes. It is safe for
// concurrent use, and its errors never quote the value.
type Converter struct {
	Type
	Options
	habits
	elements   *Converter   // for Type.element
	attributes []*Converter // for Type.fields
}

// NewConverter returns the converter for t, or an error if t has no use for a
// unit, a layout, an encoding or a scale in options.
func NewConverter(t *Type, options Options) (*Converter, error) {
	c := &Converter{Type: *t, Options: options, habits: habitsOf(options.Envelope, options.Connector)}
	if spelling, set := encodedAs[options.Encoding]; set {
		c.binary = spelling
	}
	var err error
	switch {
	case t.element != nil:
		c.elements, err = NewConverter(t.element, options)
	case t.family == familyComposite:
		c.attributes, err = attributeConverters(t.fields, options)
	case options.Unit != spec.NoUnit && !t.temporal():
		err = errors.New("unit is for dates, times and intervals: remove it")
	case options.Layout != "" && (!t.temporal() || t.family == familyInterval):
		err = errors.New("layout is for dates and times: remove it")
	case options.Layout != "" && t.family <= familyTimestampTZ && !options.Layout.hasDate():
		err = errors.New("the layout must hold a year, a month and a day")
	default:
		err = c.checkEncoding()
	}
	return c, err
}

// TakesBytes reports whether the column stores bytes as they are.
func (c *Converter) TakesBytes() bool { return c.family == familyBytea }

// IsNull reports whether v is stored as NULL: a null, or an empty string where the
// type has no empty value.
func (c *Converter) IsNull(v *decode.Value) bool {
	return v.Kind == decode.Null || len(v.Text) == 0 && v.Kind < decode.Array && !c.hasEmpty && !c.packsBits(v) && !c.isSet(v)
}

// Append appends the text of v, which is neither absent nor NULL.
func (c *Converter) Append(dst []byte, v *decode.Value) ([]byte, error) {
	if envelope.IsCode(v) && !c.numeric() {
		return dst, envelope.ErrCode
	}
	switch c.family {
	case familyText:
		if v.Time != decode.NoTime {
			v = spelled(v)
		}
		start := len(dst)
		dst, err := v.AppendText(dst, c.ReplaceInvalidText)
		if err == nil && c.maxBytes > 0 && len(dst)-start > c.maxBytes {
			err = errors.New("too long for the type")
		}
		return dst, err
	case familyJSON:
		switch {
		case c.holdsDocument(v),
			c.Encoding == spec.PlainText && (v.Kind == decode.String || v.Kind == decode.Bytes):
			return c.appendDocument(dst, v)
		case v.Time != decode.NoTime, v.Kind == decode.Bytes && v.Schema != nil:
			v = spelled(v)
		}
		return v.AppendJSON(dst, c.ReplaceInvalidText)
	case familyArray:
		return c.appendArray(dst, v)
	case familyBytea:
		return c.appendBytea(dst, v)
	case familyGeometry, familyGeography:
		return c.appendGeometry(dst, v)
	}
	if v.Kind >= decode.Array {
		return c.appendContainer(dst, v)
	}
	switch c.family {
	case familyOther:
		return v.AppendText(dst, c.ReplaceInvalidText)
	case familyUUID:
		return c.appendUUID(dst, v)
	}
	text := v.Text
	if v.Kind >= decode.String {
		text = bytes.TrimSpace(v.Content())
	}
	if (c.Scale != nil || v.Kind >= decode.String && (c.debezium || c.Encoding != "" || v.Schema != nil)) && c.numeric() {
		var err error
		if text, err = c.digitsOf(text, v); err != nil {
			return dst, err
		}
	}
	switch c.family {
	case familyInteger:
		return appendInteger(dst, text, c.bits)
	case familyNumeric, familyFloat:
		if c.fitsUnsigned && c.mayHaveWrapped(v) {
			return dst, errWrapped
		}
		return appendDecimal(dst, text, c.whole)
	case familyBool:
		return appendBool(dst, text)
	case familyInterval:
		return c.appendInterval(dst, text, v)
	case familyDate, familyTimestamp, familyTimestampTZ:
		return c.appendMoment(dst, text, v)
	case familyTime, familyTimeTZ:
		return c.appendTimeOfDay(dst, text, v)
	case familyMoney:
		return c.currency.append(dst, text)
	case familyBits:
		return c.appendBits(dst, v)
	case familyHstore:
		if (c.textDocuments || envelope.IsDocument(v)) && bytes.HasPrefix(text, []byte("{")) {
			object, err := new(decode.Decoder).JSON(text)
			if err != nil {
				return dst, err
			}
			return c.appendHstore(dst, &object)
		}
	}
	return c.appendLiteral(dst, text, v)
}

// holdsDocument reports whether v is a string that, for a column of documents, is JSON text.
func (c *Converter) holdsDocument(v *decode.Value) bool {
	return v.Kind == decode.String && (c.textDocuments || envelope.IsDocument(v))
}

// appendDocument converts a string that holds JSON text.
func (c *Converter) appendDocument(dst []byte, v *decode.Value) ([]byte, error) {
	text := v.Content()
	document, err := new(decode.Decoder).JSON(text)
	if err != nil {
		return dst, fmt.Errorf("a string stands for a document's text here, and it is %w", err)
	}
	// The type json keeps the space around a document.
	const space = " \t\r\n"
	dst = append(dst, text[:len(text)-len(bytes.TrimLeft(text, space))]...)
	dst, err = document.AppendJSON(dst, c.ReplaceInvalidText)
	return append(dst, text[len(bytes.TrimRight(text, space)):]...), err
}

// appendContainer converts an array or an object.
func (c *Converter) appendContainer(dst []byte, v *decode.Value) ([]byte, error) {
	switch isArray := v.Kind == decode.Array; {
	case c.family == familyPoint:
		return appendPoint(dst, v)
	case !isArray && c.family == familyComposite:
		return c.appendComposite(dst, v)
	case !isArray && c.family == familyHstore:
		return c.appendHstore(dst, v)
	case isArray && c.family == familyMultirange:
		return c.appendRanges(dst, v)
	case isArray && (c.family == familyVector || c.family == familySparseVector):
		return appendVector(dst, v, c.family == familySparseVector)
	case isArray && c.temporal() && c.family != familyInterval:
		return c.appendTimeArray(dst, v)
	case !isArray && (c.HasDate() || c.family == familyInterval):
		return c.appendSecondsAndNanos(dst, v)
	case !isArray:
		return c.appendStruct(dst, v)
	}
	return dst, wrongKind(v)
}

// appendLiteral converts a string in PostgreSQL's own syntax for a type that has
// parts.
func (c *Converter) appendLiteral(dst, text []byte, v *decode.Value) ([]byte, error) {
	switch {
	case c.takesLiteral():
		return v.AppendText(dst, c.ReplaceInvalidText)
	case c.family == familyRange:
		return c.appendRange(dst, text)
	case c.family == familyMultirange:
		return c.appendMultirange(dst, text)
	}
	return dst, fmt.Errorf("cannot take %s, only an object", v.Kind)
}

// takesLiteral reports whether PostgreSQL would read the type's text, inside a
// string such as {a,b} or (a,b), by the same rules as the converter.
func (t *Type) takesLiteral() bool {
	switch t.family {
	case familyArray, familyRange, familyMultirange:
		return t.element.takesLiteral()
	case familyComposite:
		return !slices.ContainsFunc(t.fields, func(a attribute) bool { return !a.takesLiteral() })
	case familyOther, familyUUID, familyText, familyInteger, familyNumeric, familyFloat, familyBool, familyJSON, familyBits,
		familyPoint, familyCircle, familyLine, familyHstore, familyVector, familySparseVector, familyGeometry:
		return !t.whole && t.maxBytes == 0
	}
	return false
}

// appendQuoted appends v as a part of an array, a composite or a range.
func (c *Converter) appendQuoted(dst []byte, v *decode.Value) ([]byte, error) {
	start := len(dst) + 1
	dst, err := c.Append(append(dst, '"'), v)
	if err != nil {
		return dst, err
	}
	return append(escape(dst, start, &quotedEscapes), '"'), nil
}

func wrongKind(v *decode.Value) error { return fmt.Errorf("cannot take %s", v.Kind) }
