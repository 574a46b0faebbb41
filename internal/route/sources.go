package route

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// parseSource refuses a source that no record of the route can have.
func (r *route) parseSource(text string) (*decode.Source, error) {
	s, err := decode.ParseSource(text)
	switch parts := len(s.Path) > 0; {
	case err != nil:
		return nil, err
	case (s.Root == decode.RootItem || s.Root == decode.RootIndex) && r.split == nil:
		return nil, fmt.Errorf("%s exists only under split: set split to the array, or read from value", text)
	case (s.Root == decode.RootSource || s.Root == decode.RootOp) && !r.reading.isDebezium():
		return nil, fmt.Errorf("%s exists only under envelope: debezium: set that, or write value.%[1]s", text)
	case s.Root == decode.RootValue && parts && r.flat:
		return nil, fmt.Errorf("%s cannot exist, since format %s has no parts: write value, or change format", text, r.Format)
	case s.Root == decode.RootKey && parts && flatTypes[r.KeyFormat] != "":
		return nil, fmt.Errorf("%s cannot exist, since key_format %s has no parts: write key, or change key_format", text, r.KeyFormat)
	case s.Root == decode.RootValue && parts && r.reading.lines && s.Path[0].Index < 0:
		s.Root = decode.RootItem // where the value itself is split, only its items have fields
	}
	r.reading.readsSource = r.reading.readsSource || s.Root == decode.RootSource
	return &s, nil
}

func (r *route) parseSplit() error {
	if r.Split == "" {
		return nil
	}
	if r.flat {
		return fmt.Errorf("format %s has no elements: remove split, or change format", r.Format)
	}
	source, err := r.parseSource(r.Split)
	if err != nil {
		return err
	}
	if source.Root != decode.RootValue && source.Root != decode.RootKey {
		return errors.New("name an array in the value or the key, as in value.lines")
	}
	r.split, r.rowRoot = source, decode.RootItem
	return nil
}

func (r *route) parseMatch() error {
	for _, text := range slices.Sorted(maps.Keys(r.Match)) {
		source, err := r.parseSource(text)
		if err != nil {
			return fmt.Errorf("match: %w", err)
		}
		c, err := newCondition(source, r.Match[text])
		if err != nil {
			return fmt.Errorf("match: %s: %w", text, err)
		}
		switch source.Root {
		case decode.RootValue:
			r.onValue = append(r.onValue, c)
		case decode.RootSource, decode.RootOp:
			r.onEvent = append(r.onEvent, c)
		case decode.RootItem, decode.RootIndex:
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
func noteField(fields map[string]bool, source *decode.Source) {
	if len(source.Path) > 0 && source.Path[0].Index < 0 {
		fields[source.Path[0].Name] = true
	}
}
