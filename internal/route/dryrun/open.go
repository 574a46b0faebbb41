package dryrun

import (
	"bytes"
	"context"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/sink"
)

// Content is one event of a record as a route reads it, before any table has a say.
type Content struct {
	// Event has a Source only if the route reads that. Its Row is not to be used.
	envelope.Event
	// Writes says that Value is to be written. At most one of these three is set.
	Writes, Deletes, Truncates bool
	// Value and Key are out of their envelopes. Key is absent if there is none, or
	// if KeyErr is set.
	Value, Key decode.Value
	KeyErr     error
}

// Open reads a record by each route of its topic, and returns the first error or
// else the events that the last route saw. It does not use the database.
func Open(ctx context.Context, router *route.Router, kafka *sink.Record) (events []Content, err error) {
	s, err := router.Topic(kafka.Topic)
	if err != nil {
		return nil, err
	}
	var view record.Record
	route.View(&view, kafka)
	for _, r := range s.Routes {
		var change record.Change
		change.Use(r.Reading, router.Schemas.Within(ctx))
		change.Load(&view)
		events = nil
		for more := true; more; {
			op, value, err := r.Ask(&change)
			if err != nil {
				return nil, err
			}
			c := Content{Event: change.Event, Writes: op == envelope.Write, Deletes: op == envelope.Delete, Truncates: op == envelope.Truncate, Value: value}
			if r.Envelope.Traits().Several {
				c.Value, c.Before = keep(&c.Value), keep(&c.Before)
			}
			var key *decode.Value
			if key, c.KeyErr = change.Key(); c.KeyErr == nil {
				c.Key = *key
			}
			events = append(events, c)
			if more, err = change.Next(); err != nil {
				return nil, err
			}
		}
	}
	return events, nil
}

// keep copies a row out of the memory that the record's next event will use.
func keep(row *decode.Value) decode.Value {
	if row.Kind != decode.Object {
		return *row
	}
	var b decode.Builder
	b.Object(row.Schema)
	members := row.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		field := m.Value
		field.Text = bytes.Clone(field.Text)
		b.Name(bytes.Clone(m.Name))
		b.Add(&field)
	}
	b.End()
	kept, _ := b.Value() // which is absent for a row of millions of fields
	return kept
}
