package route

import (
	"context"
	"errors"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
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
func (r *Router) Open(ctx context.Context, record *sink.Record) (c Content, err error) {
	s, err := r.streamOf(record.Topic)
	if err != nil {
		return c, err
	}
	for _, route := range s.routes {
		in := &input{reading: route.reading}
		in.load(ctx, record)
		op, err := route.operationFor(in)
		if err != nil {
			return Content{}, err
		}
		c = Content{Writes: op == opWrite, Deletes: op == opDelete, Truncates: op == opTruncate, Value: in.value}
		if _, c.KeyErr = in.readKey(); c.KeyErr == nil {
			c.Key = in.key
		}
	}
	return c, nil
}

// Waits reports whether an error in reading a record is not the record's fault.
func Waits(err error) bool {
	_, waits := errors.AsType[waitError](err)
	return waits
}

// IsEvent reports whether err refuses a record for being a Debezium event.
func IsEvent(err error) bool { return errors.Is(err, errLooksLikeEvent) }

// ColumnType returns the type that create_table gives a column for v, or "" if v
// does not tell.
func ColumnType(v *decode.Value) string { return typeFor(v) }
