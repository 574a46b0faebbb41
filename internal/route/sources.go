package route

import (
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// parseSource refuses a source that no record of the route can have.
func (r *route) parseSource(given *spec.Source) (*spec.Source, error) {
	s, text := *given, given.Text
	switch parts := len(s.Path) > 0; {
	case (s.Root == spec.RootItem || s.Root == spec.RootIndex) && r.split == nil:
		return nil, fmt.Errorf("%s exists only under split: set split to the array, or read from value", text)
	case (s.Root == spec.RootSource || s.Root == spec.RootOp) && !r.reading.isDebezium():
		return nil, fmt.Errorf("%s exists only under envelope: debezium: set that, or write value.%[1]s", text)
	case s.Root == spec.RootValue && parts && r.flat:
		return nil, fmt.Errorf("%s cannot exist, since format %s has no parts: write value, or change format", text, r.Format)
	case s.Root == spec.RootKey && parts && flatTypes[r.KeyFormat] != "":
		return nil, fmt.Errorf("%s cannot exist, since key_format %s has no parts: write key, or change key_format", text, r.KeyFormat)
	case s.Root == spec.RootValue && parts && r.reading.lines && s.Path[0].Index < 0:
		s.Root = spec.RootItem // where the value itself is split, only its items have fields
	}
	r.reading.readsSource = r.reading.readsSource || s.Root == spec.RootSource
	return &s, nil
}

func (r *route) parseSplit() error {
	if r.Split == nil {
		return nil
	}
	if r.flat {
		return fmt.Errorf("format %s has no elements: remove split, or change format", r.Format)
	}
	source, err := r.parseSource(r.Split)
	if err != nil {
		return err
	}
	if source.Root != spec.RootValue && source.Root != spec.RootKey {
		return errors.New("name an array in the value or the key, as in value.lines")
	}
	r.split, r.rowRoot = source, spec.RootItem
	return nil
}

func (r *route) parseMatch() error {
	for _, given := range r.Match {
		text := given.Source.Text
		source, err := r.parseSource(given.Source)
		if err != nil {
			return fmt.Errorf("match: %w", err)
		}
		c, err := newCondition(source, given.Values)
		if err != nil {
			return fmt.Errorf("match: %s: %w", text, err)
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
