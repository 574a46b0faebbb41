package suggest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/lockstep-sink/lockstep/internal/command"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/registry"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

var errNoRegistry = command.BadInput(errors.New("the records name their schemas in a schema registry: " +
	"put schema_registry: {url: ...} in a file and add -c FILE, or add --format bytes to store them as they are"))

// chooseReading settles the formats, the envelope and the split, and opens the records by them.
func (m *maker) chooseReading(ctx context.Context) (err error) {
	r := &m.Route
	if r.Format == "" {
		if r.Format, err = m.guessFormat(ctx); err != nil {
			return err
		}
	}
	if (r.Format == spec.Avro || r.Format == spec.Protobuf) && r.SchemaFile == "" && m.sample.Registry == nil {
		return errNoRegistry
	}
	if r.Format == spec.CSV || r.Format == spec.Text && m.sample.Route.Format == "" {
		if err := m.chooseCSV(); err != nil {
			return err
		}
	}
	if r.Envelope == spec.AutoEnvelope {
		if r.Envelope, err = m.guessEnvelope(ctx); err != nil {
			return err
		}
	}
	if traits := r.Envelope.Traits(); !traits.Changes && (r.Format == spec.JSON || r.Format == spec.EJSON) {
		if m.chooseExtendedJSON(); !traits.Metadata && holdsSeveralRows(m.sample.Records) {
			r.Split = spec.MustSource("value")
			m.note("A record holds several objects, and each becomes a row.")
		}
	}
	failures, err := m.open(ctx)
	if err != nil {
		return err
	}
	if guess := m.guessKeyFormat(); r.KeyFormat == "" && guess != "" {
		r.KeyFormat = guess
		if failures, err = m.open(ctx); err != nil {
			return err
		}
	}
	switch {
	case m.writes() == 0 && len(failures) > 0:
		return command.BadInputf("no sampled record can be read as %s: %w", r.Format, failures[0])
	case m.writes() == 0:
		return errors.New("no sampled record has a row to make a table for, only tombstones or deletes: raise --limit")
	case len(failures) > 0:
		m.note("%d of the sampled records cannot be read, and would become dead letters. The first is %q.", len(failures), failures[0].Error())
	}
	if slices.ContainsFunc(m.contents, func(c content) bool { return c.Truncates }) {
		m.note("A source table was truncated, and the sink stops at that event until the route has on_truncate: apply or ignore.")
	}
	return nil
}

func (m *maker) writes() int { return count(m.contents, func(c content) bool { return c.Writes }) }

// guessFormat goes by most of the values, so that one bad record does not turn a
// topic of JSON into one of text.
func (m *maker) guessFormat(ctx context.Context) (spec.Format, error) {
	votes := map[spec.Format]int{}
	values, parsed, texts := 0, 0, 0
	for i := range m.sample.Records {
		record := &m.sample.Records[i]
		if record.Value == nil {
			continue
		}
		values++
		if isText(record.Value) {
			texts++
		}
		if v, err := new(decode.Lines).JSONLines(record.Value); err == nil {
			if parsed++; v.Kind >= decode.Array {
				votes[spec.JSON]++
			}
			continue
		}
		format, err := m.framedFormat(ctx, record)
		if err != nil {
			return "", err
		}
		votes[format]++
	}
	for _, format := range []spec.Format{spec.JSON, spec.Avro, spec.Protobuf} {
		if 2*votes[format] > values {
			return format, nil
		}
	}
	switch {
	case 2*votes[unknownFormat] > values:
		return "", errNoRegistry
	case parsed == values:
		return spec.JSON, nil
	case texts == values:
		return spec.Text, nil
	}
	return spec.Bytes, nil
}

// unknownFormat is that of a record whose schema there is no registry to ask for.
const unknownFormat = "?"

// framedFormat returns the format of the schema that a record names, or "".
func (m *maker) framedFormat(ctx context.Context, record *sink.Record) (spec.Format, error) {
	id, body, framed := registry.CutID(record.Value)
	for _, h := range record.Headers {
		if h.Key == registry.ValueHeader {
			id, _, framed = registry.CutID(h.Value)
			body = record.Value
		}
	}
	switch {
	case !framed:
		return "", nil
	case m.sample.Registry == nil && decode.IsDocument(body):
		return spec.JSON, nil
	case m.sample.Registry == nil:
		return unknownFormat, nil
	}
	schema, err := m.sample.Registry.Schema(ctx, registry.Lookup{ID: id, Topic: record.Topic})
	if errors.Is(err, registry.ErrUnavailable) {
		return "", err
	} else if err != nil {
		return "", nil // it only looks like an id
	}
	return schema.Format, nil
}

// holdsSeveralRows reports whether some values are arrays or lines of objects, and
// none is any other JSON than that or an object.
func holdsSeveralRows(records []sink.Record) (several bool) {
	for _, record := range records {
		v, err := new(decode.Lines).JSONLines(record.Value)
		if err != nil || v.Kind == decode.Object {
			continue
		}
		if v.Kind != decode.Array {
			return false
		}
		items := v.Members()
		for item := items.Next(); item != nil; item = items.Next() {
			if several = true; item.Value.Kind != decode.Object {
				return false
			}
		}
	}
	return several
}

// guessKeyFormat returns "" if auto reads all the keys.
func (m *maker) guessKeyFormat() spec.Format {
	binary, sizes := false, map[int]bool{}
	for _, c := range m.contents {
		if c.record.Key != nil {
			sizes[len(c.record.Key)] = true
			binary = binary || c.KeyErr != nil || c.Key.Kind == decode.Bytes && c.Key.Schema == nil && !isText(c.record.Key)
		}
	}
	switch {
	case !binary:
		return ""
	case len(sizes) == 1 && sizes[4]:
		return spec.Int32
	case len(sizes) == 1 && sizes[8]:
		return spec.Int64
	}
	return spec.Bytes
}

// isText reports whether a text column takes the bytes.
func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }
