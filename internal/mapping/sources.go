package mapping

import (
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// adopt returns a source as the route reads it, or refuses one that its envelope lacks.
func (r *Route) adopt(given *spec.Source) (*spec.Source, error) {
	s := *given
	switch {
	case (s.Root == spec.RootSource || s.Root == spec.RootOp) && !r.hasEvents:
		return nil, fmt.Errorf("%s exists only under envelope: debezium: set that, or write value.%[1]s", s.Text)
	case s.Root == spec.RootValue && len(s.Path) > 0 && r.Reading.Lines && s.Path[0].Index < 0:
		s.Root = spec.RootItem // where the value itself is split, only its items have fields
	}
	r.Reading.ReadsSource = r.Reading.ReadsSource || s.Root == spec.RootSource
	return &s, nil
}

func (r *Route) parseSplit() error {
	if r.Split == nil {
		return nil
	}
	if r.flat {
		return fmt.Errorf("format %s has no elements: remove split, or change format", r.Format)
	}
	source, err := r.adopt(r.Split)
	if err != nil {
		return err
	}
	r.split, r.rowRoot = source, spec.RootItem
	return nil
}

func (r *Route) parseMatch() error {
	for _, given := range r.Match {
		source, err := r.adopt(given.Source)
		if err != nil {
			return fmt.Errorf("match: %w", err)
		}
		c, err := newCondition(source, given.Values)
		if err != nil {
			return fmt.Errorf("match: %s: %w", source.Text, err)
		}
		switch source.Root {
		case spec.RootValue:
			r.onValue = append(r.onValue, c)
		case spec.RootSource, spec.RootOp:
			r.onEvent = append(r.onEvent, c)
		case spec.RootItem, spec.RootIndex:
			r.onItem = append(r.onItem, c)
		default:
			r.onRecord = append(r.onRecord, c)
		}
		if source.Root == r.rowRoot {
			noteField(r.steering, source)
		}
	}
	return nil
}

// noteField adds to fields the one that source starts with, if any.
func noteField(fields map[string]bool, source *spec.Source) {
	if len(source.Path) > 0 && source.Path[0].Index < 0 {
		fields[source.Path[0].Name] = true
	}
}
