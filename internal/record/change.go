package record

import (
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// Change is one record under one [Reading]. It is lazy: the value and the key are each
// decoded when they are first asked for, so a route that passes a record over by its key
// or headers never pays for its value, nor fails on it.
//
// One Change serves record after record and reuses its memory. All that it returns is
// valid until the next [Change.Load].
type Change struct {
	Reading Reading
	Record  *Record
	// Event is set by [Change.Open].
	envelope.Event

	schemas     Schemas
	hasRegistry bool

	key             decode.Value
	opened, keyRead bool

	csv                    decode.CSV
	values                 decode.Lines
	keys, headers          decode.Decoder
	valueReader, keyReader envelope.Reader
	text                   []byte // of the values that are not in the record's bytes
	digits                 [20]byte
}

// Use says how to read the records that follow. schemas may be nil if none has a schema.
func (c *Change) Use(reading Reading, schemas Schemas) {
	if reading != c.Reading { // the readers remember schemas as their envelope understands them
		c.valueReader, c.keyReader = envelope.Reader{}, envelope.Reader{}
	}
	c.Reading, c.schemas, c.hasRegistry = reading, schemas, schemas != nil && schemas.HasRegistry()
	c.Event = envelope.Event{}
	c.valueReader.SkipSource = reading.Envelope.Traits().Metadata && !reading.ReadsSource
}

// Load moves on to a record, and decodes nothing.
func (c *Change) Load(r *Record) {
	c.Record, c.opened, c.keyRead, c.text = r, false, false, c.text[:0]
}

// Forget lets go of the records so far, whose bytes may be part of a far larger buffer,
// and of memory that only a large one needed.
func (c *Change) Forget() {
	c.Record, c.Event, c.key, c.text = nil, envelope.Event{}, decode.Value{}, nil
	c.csv.Forget()
	c.values.Forget()
	c.keys.Forget()
	c.headers.Forget()
	c.valueReader.Forget()
	c.keyReader.Forget()
}

// Open decodes the value and sets the Event. An error makes the record bad, unless it
// is a [WaitError].
func (c *Change) Open() (err error) {
	if c.opened {
		return nil
	}
	switch value := c.Record.Value; {
	case value == nil:
		c.Event = envelope.Tombstone
	case len(value) == 0 && c.Reading.Envelope == spec.CloudEvents: // an event with no data
		c.Event = envelope.Event{}
	default:
		c.Tombstone = false
		c.Row, err = c.decode(&c.Reading.Value, &c.values.Decoder, value)
	}
	needsKey := false
	if err == nil {
		needsKey, err = c.valueReader.Unwrap(c.Reading.Envelope, c.Record.Headers, &c.Event)
	}
	if err != nil {
		return fmt.Errorf("the value is %w", err)
	}
	if needsKey {
		err = c.complete()
	}
	c.opened = err == nil
	return err
}

// complete shows the key to the envelope. One that cannot be read matters only where a route
// needs it, and is reported then.
func (c *Change) complete() error {
	key, err := c.Key()
	if Waits(err) {
		return err
	} else if err != nil {
		key = &decode.Value{}
	}
	if key, err = c.valueReader.Complete(c.Reading.Envelope, &c.Event, key); err != nil {
		return fmt.Errorf("the value is %w", err)
	}
	if key != nil {
		c.key, c.keyRead = *key, true
	}
	return nil
}

// Next moves the Event on to the record's next one, and reports whether there is one. If
// not, the Event asks for nothing. Its error is like Open's.
func (c *Change) Next() (more bool, err error) {
	if !c.opened { // no route has a use for the record
		return false, nil
	}
	if more, err = c.valueReader.Next(&c.Event); err != nil {
		return false, fmt.Errorf("the value is %w", err)
	}
	return more, nil
}

// Key decodes the key, which is absent if the record has none. Its error is like Open's.
func (c *Change) Key() (_ *decode.Value, err error) {
	switch {
	case c.keyRead:
	case c.Record.Key == nil:
		c.key = decode.Value{}
	default:
		if c.key, err = c.decode(&c.Reading.Key, &c.keys, c.Record.Key); err == nil {
			err = c.keyReader.UnwrapKey(c.Reading.Envelope, &c.key)
		}
		if err != nil {
			return nil, fmt.Errorf("the key is %w", err)
		}
	}
	c.keyRead = true
	return &c.key, nil
}
