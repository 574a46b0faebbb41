package dryrun

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record"
	"github.com/lockstep-sink/lockstep/internal/record/schemas"
	"github.com/lockstep-sink/lockstep/internal/route"
	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

// Expectation says how many rows a topic's records give under one route. It uses
// no database, and is not safe for concurrent use.
type Expectation struct {
	// Table is the zero name under mode sql.
	Table spec.Name
	// Topic, Partition and Offset are the columns that store those. Topic may be empty.
	Topic, Partition, Offset string
	// Splits says that a record may give several rows.
	Splits bool
	// Err says why the route's rows cannot be traced to their records.
	Err error

	route   *route.Route
	schemas *schemas.Set
	ctx     context.Context // that change is set up for
	change  record.Change
	view    record.Record
}

// Expectations returns one for each of the topic's routes.
func Expectations(router *route.Router, topic string) ([]*Expectation, error) {
	s, err := router.Topic(topic)
	if err != nil {
		return nil, err
	}
	var all []*Expectation
	for _, r := range s.Routes {
		e := &Expectation{Table: r.Name, Splits: r.Split != nil || r.Envelope.Traits().Several, route: r, schemas: router.Schemas}
		columns := map[spec.Root]string{}
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(r.Columns))) {
			if source := r.Columns[name].From; source != nil && source.Else == nil && r.Columns[name].SQL == "" {
				columns[source.Root] = name
			}
		}
		e.Topic, e.Partition, e.Offset = columns[spec.RootTopic], columns[spec.RootPartition], columns[spec.RootOffset]
		if r.Mode != spec.Insert {
			e.Err = fmt.Errorf("its mode is %s, and only insert keeps a row for each record", r.Mode)
		} else if e.Partition == "" || e.Offset == "" {
			e.Err = errors.New("it does not store where a row came from: give the table two columns, " +
				"and the route columns: {kafka_partition: partition, kafka_offset: offset}")
		} else if r.Where != "" {
			e.Err = errors.New("it has a where, and what that left out cannot be told from what is missing")
		} else if r.OnTruncate == spec.ApplyTruncate {
			e.Err = errors.New("on_truncate is apply, which removes the rows of earlier records")
		}
		all = append(all, e)
		for _, child := range r.Family()[1:] {
			all = append(all, &Expectation{Table: child.Name, Err: errors.New("it is a child, whose rows are not counted"), route: child, schemas: router.Schemas})
		}
	}
	return all, nil
}

// Rows returns how many rows the record gives if the table takes them, or false
// if the route cannot read it. An error is no fault of the record's.
func (e *Expectation) Rows(ctx context.Context, r *sink.Record) (rows int64, readable bool, err error) {
	if e.ctx != ctx {
		e.ctx = ctx
		e.change.Use(e.route.Reading, e.schemas.Within(ctx))
	}
	route.View(&e.view, r)
	e.change.Load(&e.view)
	if rows, err = e.route.CountRows(&e.change); err == nil {
		return rows, true, nil
	}
	if wait, ok := errors.AsType[record.WaitError](err); ok {
		return 0, false, wait.Cause
	}
	return 0, false, nil
}
