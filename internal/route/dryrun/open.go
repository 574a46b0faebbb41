package dryrun

import (
	"context"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/record/envelope"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/sink"
)

// Content is a record as a route reads it, before any table has a say.
type Content struct {
	// Writes says that Value is to be written. At most one of these three is set.
	Writes, Deletes, Truncates bool
	// Value and Key are out of their envelopes. Key is absent if there is none, or
	// if KeyErr is set.
	Value, Key decode.Value
	KeyErr     error
}

// Open reads a record by each route of its topic, and returns the first error or
// else what the last route saw. It does not use the database.
func Open(ctx context.Context, router *route.Router, kafka *sink.Record) (c Content, err error) {
	s, err := router.Topic(kafka.Topic)
	if err != nil {
		return c, err
	}
	var view record.Record
	route.View(&view, kafka)
	for _, r := range s.Routes {
		var change record.Change
		change.Use(r.Reading, router.Schemas.Within(ctx))
		change.Load(&view)
		op, value, err := r.Ask(&change)
		if err != nil {
			return Content{}, err
		}
		c = Content{Writes: op == envelope.Write, Deletes: op == envelope.Delete, Truncates: op == envelope.Truncate, Value: value}
		var key *decode.Value
		if key, c.KeyErr = change.Key(); c.KeyErr == nil {
			c.Key = *key
		}
	}
	return c, nil
}
