package schemas

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/registry"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// lookup implements [record.Schemas] for the length of one context, and for one goroutine.
type lookup struct {
	*Set
	ctx context.Context
	// last holds the latest schema of a value and of a key, which spares the registry's lock.
	last [2]struct {
		asked  registry.Lookup
		schema *registry.Schema
	}
}

func (l *lookup) HasRegistry() bool { return l.Registry != nil }

// schemaOf returns the frame's schema, which must be of the format unless that is empty.
func (l *lookup) schemaOf(r *record.Record, e *record.Encoding, f *frame, format spec.Format) (*registry.Schema, error) {
	asked, last := registry.Lookup{ID: f.id, Topic: r.Topic, InKey: e.IsKey}, &l.last[0]
	if e.IsKey {
		last = &l.last[1]
	}
	var err error
	if last.schema == nil || last.asked != asked {
		last.asked = asked
		last.schema, err = l.Registry.Schema(l.ctx, asked)
	}
	schema := last.schema
	switch {
	case errors.Is(err, registry.ErrUnavailable):
		return nil, record.WaitError{Cause: err}
	case err == nil && format != "" && schema.Format != format:
		return nil, fmt.Errorf("not %s: the schema registry has its schema %s as %s: set %sformat: %[3]s", format, f.id, schema.Format, prefix(e))
	}
	return schema, err
}

// Decode reads Avro or Protobuf.
func (l *lookup) Decode(r *record.Record, e *record.Encoding, d *decode.Decoder, data []byte) (decode.Value, error) {
	if e.SchemaFile != "" {
		v, err := l.files[*e].Decode(&d.Builder, data)
		if err == nil {
			return v, nil
		}
		if _, _, framed := registry.CutID(data); framed && data[0] == 0 {
			return v, fmt.Errorf("%w; if its start is a schema registry prefix, set schema_registry.url in place of %sschema_file", err, prefix(e))
		}
		return v, withHint(e, err, data)
	}
	f, ok, err := frameOf(r, e, data)
	switch {
	case err != nil:
		return decode.Value{}, err
	case !ok:
		err = fmt.Errorf("not %s from a schema registry: it has no id in a prefix or a header", e.Format)
		if decode.LooksLike(data) == "" && !decode.IsDocument(data) {
			err = fmt.Errorf("%w; for a topic with no registry, set %sschema_file", err, prefix(e))
		}
		return decode.Value{}, withHint(e, err, data)
	case l.Registry == nil:
		return decode.Value{}, record.WaitError{Cause: errors.New("schema_registry.url is not set")}
	}
	schema, err := l.schemaOf(r, e, &f, e.Format)
	if err != nil {
		return decode.Value{}, err
	}
	return f.decode(schema, d)
}

// DecodeFramed holds the schema to be JSON's, except for a key under key_format auto.
func (l *lookup) DecodeFramed(r *record.Record, e *record.Encoding, d *decode.Decoder, data []byte) (v decode.Value, ok bool, err error) {
	if l.Registry == nil {
		// JSON needs no schema, but only a document shows that this is JSON.
		if _, body, framed := registry.CutID(data); framed && decode.IsDocument(body) {
			v, err = d.JSON(body)
			return v, true, err
		}
		return v, false, nil
	}
	f, ok, err := frameOf(r, e, data)
	if !ok {
		return v, err != nil, err
	}
	format := spec.JSON
	if e.IsKey {
		format = e.Format
	}
	schema, err := l.schemaOf(r, e, &f, format)
	if err == nil {
		v, err = f.decode(schema, d)
	}
	if err != nil && !record.Waits(err) && format == "" {
		err = fmt.Errorf("%w; if it has no schema registry prefix, set key_format", err)
	}
	return v, true, err
}

// withHint adds what a record that is not Avro or Protobuf looks like.
func withHint(e *record.Encoding, err error, data []byte) error {
	if decode.IsDocument(data) {
		return fmt.Errorf("%w; it looks like JSON: set %sformat: json", err, prefix(e))
	}
	if name := decode.LooksLike(data); name != "" {
		return fmt.Errorf("%w; it looks like %s", err, name)
	}
	return err
}

// prefix starts the config's keys for e, as in key_format.
func prefix(e *record.Encoding) string {
	if e.IsKey {
		return "key_"
	}
	return ""
}
