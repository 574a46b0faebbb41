package envelope

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	errBatch          = errors.New("a batch of CloudEvents, which Kafka's binding does not have: send one event in each record")
	errTwoData        = errors.New("a CloudEvent with both data and data_base64")
	errDebeziumInside = errors.New("a CloudEvent that carries a Debezium event: set envelope: debezium to apply it")

	cloudEventData = []string{"data", "data_base64"}
	noFields       = decode.Value{Kind: decode.Object, Text: []byte("{}")}
)

// Header is one header of a Kafka record. Keys may repeat, and a null Value is nil.
type Header struct {
	Key   string
	Value []byte
}

func isCloudEvent(v *decode.Value) bool {
	for _, name := range [...]string{"specversion", "id", "source", "type"} {
		if Field(v, name).Kind != decode.String {
			return false
		}
	}
	return true
}

// cloudEventMode reports which mode the headers announce, if any.
func cloudEventMode(headers []Header) (structured, binary bool, err error) {
	for _, h := range headers {
		if binary = binary || h.Key == "ce_specversion"; strings.EqualFold(h.Key, "content-type") {
			var rest []byte
			if rest, structured = bytes.CutPrefix(bytes.ToLower(h.Value), []byte("application/cloudevents")); structured && bytes.HasPrefix(rest, []byte("-batch")) {
				return false, false, errBatch
			}
		}
	}
	return structured, binary && !structured, nil
}

// unwrapCloudEvent takes e with the value as its Row, which is absent if that is null or empty.
func (r *Reader) unwrapCloudEvent(headers []Header, e *Event) error {
	_, binary, err := cloudEventMode(headers)
	if err != nil {
		return err
	}
	attributes, data := e.Row, e.Row
	if binary {
		attributes, err = r.headerAttributes(headers)
	} else if !e.Tombstone {
		if attributes, err = r.Read(&attributes, false); err == nil {
			data, err = r.structuredData(&attributes)
		}
	}
	if err == nil && binary {
		data, err = r.Read(&data, false)
	}
	if err != nil {
		return err
	}
	e.Op = Field(&attributes, "type")
	switch body := bodyOf(&data); {
	case e.Tombstone:
	case IsEvent(&body), carriesDebezium(&attributes, &body):
		return errDebeziumInside
	case data.Kind <= decode.Null: // the attributes alone may be worth a row
		e.Row = noFields
	default:
		e.Row = data
		e.Resembles = resemblance(&data)
	}
	e.Source, err = r.describe(&attributes, cloudEventData)
	return err
}

// headerAttributes returns the attributes of the binary mode as the structured mode has them.
func (r *Reader) headerAttributes(headers []Header) (decode.Value, error) {
	b := &r.memory.rows
	b.Reset()
	b.Object(nil)
	for _, h := range headers {
		name, isAttribute := strings.CutPrefix(h.Key, "ce_")
		if strings.EqualFold(h.Key, "content-type") {
			name, isAttribute = "datacontenttype", true
		}
		if isAttribute && h.Value != nil {
			b.Name([]byte(name))
			b.String(nil, h.Value)
		}
	}
	b.End()
	return b.Value()
}

func (r *Reader) structuredData(v *decode.Value) (decode.Value, error) {
	data, encoded := Field(v, "data"), Field(v, "data_base64")
	switch {
	case Field(v, "specversion").Kind != decode.String:
		return data, notFrom(spec.CloudEvents, v, "it has no specversion, and the record has no header ce_specversion")
	case encoded.Kind <= decode.Null:
		return data, nil
	case data.Kind > decode.Null:
		return data, errTwoData
	}
	raw, err := Binary(&encoded)
	if err != nil {
		return data, fmt.Errorf("a CloudEvent whose data_base64 is %w", err)
	}
	contentType := Field(v, "datacontenttype")
	media, _, _ := strings.Cut(strings.ToLower(string(contentType.Content())), ";")
	media = strings.TrimSpace(media)
	if unnamed := contentType.Kind <= decode.Null; unnamed || strings.HasSuffix(media, "/json") || strings.HasSuffix(media, "+json") {
		if data, err = r.memory.document.JSON(raw); err == nil {
			return data, nil
		} else if !unnamed {
			return data, fmt.Errorf("a CloudEvent whose data_base64 is %w", err)
		}
	}
	if strings.HasPrefix(media, "text/") {
		return decode.StringOf(raw), nil
	}
	return decode.Value{Kind: decode.Bytes, Text: raw, Schema: blobSchema}, nil
}

// carriesDebezium reports whether Debezium's CloudEventsConverter made the event of a change.
// It also wraps an outbox's messages, whose data has no images.
func carriesDebezium(attributes, data *decode.Value) bool {
	op := Field(attributes, "iodebeziumop")
	return op.Kind == decode.String && (string(op.Text) != "c" || Field(data, "after").Kind != decode.Absent)
}

// debeziumInCloudEvent returns the Debezium event that a structured CloudEvent was made from.
func (r *Reader) debeziumInCloudEvent(v *decode.Value) (decode.Value, error) {
	data := Field(v, "data")
	switch body := bodyOf(&data); {
	case IsEvent(&body):
		return r.Read(&data, true)
	case !carriesDebezium(v, &body) || data.Kind == decode.String:
		return data, errors.New("a CloudEvent that has no Debezium event in JSON as its data: set envelope: cloudevents to store the data")
	}
	data, err := r.Read(&data, true)
	if err != nil {
		return data, err
	}
	b := &r.memory.before
	b.Reset()
	b.Object(nil)
	members := data.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		b.Name(m.Name)
		b.Add(&m.Value)
	}
	b.Name([]byte("op"))
	b.Add(new(Field(v, "iodebeziumop")))
	b.Name([]byte("source"))
	b.Object(nil)
	members = v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		if name, ok := bytes.CutPrefix(m.Name, []byte("iodebezium")); ok {
			b.Name(name)
			b.Add(&m.Value)
		}
	}
	b.End()
	b.End()
	return b.Value()
}
