package route

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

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

	route *route
	in    *input
}

// Expectations returns one for each of the topic's routes.
func (r *Router) Expectations(topic string) ([]*Expectation, error) {
	s, err := r.streamOf(topic)
	if err != nil {
		return nil, err
	}
	var all []*Expectation
	for _, route := range s.routes {
		e := &Expectation{Table: route.name, Splits: route.split != nil, route: route, in: &input{reading: route.reading}}
		columns := map[spec.Root]string{}
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(route.rules))) {
			if source := route.rules[name].source; source != nil {
				columns[source.Root] = name
			}
		}
		e.Topic, e.Partition, e.Offset = columns[spec.RootTopic], columns[spec.RootPartition], columns[spec.RootOffset]
		if route.mode != spec.Insert {
			e.Err = fmt.Errorf("its mode is %s, and only insert keeps a row for each record", route.mode)
		} else if e.Partition == "" || e.Offset == "" {
			e.Err = errors.New("it does not store where a row came from: give the table two columns, " +
				"and the route columns: {kafka_partition: partition, kafka_offset: offset}")
		} else if route.OnTruncate == "apply" {
			e.Err = errors.New("on_truncate is apply, which removes the rows of earlier records")
		}
		all = append(all, e)
	}
	return all, nil
}

// Rows returns how many rows the record gives if the table takes them, or false
// if the route cannot read it. An error is no fault of the record's.
func (e *Expectation) Rows(ctx context.Context, record *sink.Record) (rows int64, readable bool, err error) {
	e.in.load(ctx, record)
	if rows, err = e.count(); err == nil {
		return rows, true, nil
	}
	if wait, ok := errors.AsType[waitError](err); ok {
		return 0, false, wait.error
	}
	return 0, false, nil
}

func (e *Expectation) count() (int64, error) {
	r, in := e.route, e.in
	if op, err := r.operationFor(in); err != nil || op != opWrite {
		return 0, err
	}
	if r.split == nil {
		return 1, nil
	}
	return r.eachItem(in, func() error { return nil })
}
