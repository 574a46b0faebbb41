package route

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/decode/avro"
	"github.com/lockstep-sink/lockstep/internal/record/decode/protobuf"
	"github.com/lockstep-sink/lockstep/internal/record/registry"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// schemas is where a router's readings find schemas. It does not change once
// records come.
type schemas struct {
	registry *registry.Client // or nil
	files    map[schemaFile]decoder
}

// schemaFile is a local schema. There is none if path is empty.
type schemaFile struct {
	format        spec.Format
	path, message string
}

// decoder is a compiled schema.
type decoder interface {
	Decode(b *decode.Builder, data []byte) (decode.Value, error)
}

// side is the key or the value, as far as reading them differs.
type side struct {
	prefix, header string
	isKey          bool
}

var (
	keySide   = side{"key_", registry.KeyHeader, true}
	valueSide = side{"", registry.ValueHeader, false}
)

func schemaFiles(cfg spec.Route) (value, key schemaFile) {
	return schemaFile{cfg.Format, cfg.SchemaFile, cfg.Message}, schemaFile{cfg.KeyFormat, cfg.KeySchemaFile, cfg.KeyMessage}
}

// loadSchemas compiles each file that the routes name, once.
func loadSchemas(routes []spec.Route) (*schemas, error) {
	s := &schemas{files: map[schemaFile]decoder{}}
	var problems []error
	for _, cfg := range routes {
		value, key := schemaFiles(cfg)
		for _, file := range []schemaFile{value, key} {
			if _, loaded := s.files[file]; loaded || file.path == "" {
				continue
			}
			var err error
			if s.files[file], err = file.compile(); err != nil {
				problems = append(problems, fmt.Errorf("the schema file %s: %w", file.path, err))
			}
		}
	}
	return s, errors.Join(problems...)
}

func (f schemaFile) compile() (decoder, error) {
	if f.format == "protobuf" {
		file, err := protobuf.CompileFile(context.Background(), f.path)
		if err != nil {
			return nil, err
		}
		return file.Named(f.message)
	}
	text, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	return avro.Compile(string(text))
}

// frame is a key or a value with the id of its schema.
type frame struct {
	id   registry.ID
	body []byte
	// indexes is the rest of the header, if the id is in one.
	indexes  []byte
	inHeader bool
}

// frameOf looks for an id in the header, and then in a prefix.
func (in *input) frameOf(s side, data []byte) (f frame, ok bool, err error) {
	for _, header := range slices.Backward(in.record.Headers) {
		if header.Key == s.header && header.Value != nil {
			f = frame{body: data, inHeader: true}
			if f.id, f.indexes, ok = registry.CutID(header.Value); !ok {
				err = fmt.Errorf("of no known schema: the header %s holds no id", s.header)
			}
			return f, ok, err
		}
	}
	f.id, f.body, ok = registry.CutID(data)
	return f, ok, nil
}

// schemaOf returns the frame's schema, which must be of the format unless that is empty.
func (in *input) schemaOf(s side, f frame, format spec.Format) (*registry.Schema, error) {
	schema, err := in.schemas.registry.Schema(in.ctx, registry.Lookup{ID: f.id, Topic: in.record.Topic, InKey: s.isKey})
	switch {
	case errors.Is(err, registry.ErrUnavailable):
		return nil, waitError{err}
	case err == nil && format != "" && schema.Format != format:
		return nil, fmt.Errorf("not %s: the schema registry has its schema %s as %s: set %sformat: %[3]s", format, f.id, schema.Format, s.prefix)
	}
	return schema, err
}

// decodeWithSchema reads Avro or Protobuf.
func (in *input) decodeWithSchema(s side, file schemaFile, d *decode.Decoder, data []byte) (decode.Value, error) {
	if file.path != "" {
		v, err := in.schemas.files[file].Decode(&d.Builder, data)
		if err == nil {
			return v, nil
		}
		if _, _, framed := registry.CutID(data); framed && data[0] == 0 {
			return v, fmt.Errorf("%w; if its start is a schema registry prefix, set schema_registry.url in place of %sschema_file", err, s.prefix)
		}
		return v, s.withHint(err, data)
	}
	f, ok, err := in.frameOf(s, data)
	switch {
	case err != nil:
		return decode.Value{}, err
	case !ok:
		err = fmt.Errorf("not %s from a schema registry: it has no id in a prefix or a header", file.format)
		if decode.LooksLike(data) == "" && !decode.IsDocument(data) {
			err = fmt.Errorf("%w; for a topic with no registry, set %sschema_file", err, s.prefix)
		}
		return decode.Value{}, s.withHint(err, data)
	case in.schemas.registry == nil:
		return decode.Value{}, waitError{errors.New("schema_registry.url is not set")}
	}
	schema, err := in.schemaOf(s, f, file.format)
	if err != nil {
		return decode.Value{}, err
	}
	return f.decode(schema, d)
}

func (f frame) decode(schema *registry.Schema, d *decode.Decoder) (v decode.Value, err error) {
	switch schema.Format {
	case "avro":
		v, err = schema.Avro.DecodeFramed(&d.Builder, f.body)
	case "protobuf":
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

func (f frame) decodeProtobuf(file *protobuf.File, b *decode.Builder) (_ decode.Value, err error) {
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

// mayBeFramed is the cheap test that keeps plain JSON away from the registry.
func (in *input) mayBeFramed(data []byte) bool {
	return len(data) > 0 && data[0] <= 1 || len(in.record.Headers) > 0 && in.schemas.registry != nil
}

// decodeFramed reads what has an id under the format json, or under auto if
// format is empty. It returns false if data is to be read as it is.
func (in *input) decodeFramed(s side, format spec.Format, d *decode.Decoder, data []byte) (v decode.Value, ok bool, err error) {
	if in.schemas.registry == nil {
		// JSON needs no schema, but only a document shows that this is JSON.
		if _, body, framed := registry.CutID(data); framed && decode.IsDocument(body) {
			v, err = d.JSON(body)
			return v, true, err
		}
		return v, false, nil
	}
	f, ok, err := in.frameOf(s, data)
	if !ok {
		return v, err != nil, err
	}
	schema, err := in.schemaOf(s, f, format)
	if err == nil {
		v, err = f.decode(schema, d)
	}
	if _, wait := errors.AsType[waitError](err); err != nil && !wait && format == "" {
		err = fmt.Errorf("%w; if it has no schema registry prefix, set key_format", err)
	}
	return v, true, err
}

// withHint adds what a record that is not Avro or Protobuf looks like.
func (s side) withHint(err error, data []byte) error {
	if decode.IsDocument(data) {
		return fmt.Errorf("%w; it looks like JSON: set %sformat: json", err, s.prefix)
	}
	if name := decode.LooksLike(data); name != "" {
		return fmt.Errorf("%w; it looks like %s", err, name)
	}
	return err
}
