package mapping

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// adopt returns a source as the route reads it, or refuses one that its envelope lacks.
func (r *Route) adopt(given *spec.Source) (_ *spec.Source, err error) {
	s := *given
	switch {
	case (s.Root == spec.RootSource || s.Root == spec.RootOp) && !r.traits.Metadata:
		return nil, fmt.Errorf("%s exists only under an envelope of events, such as envelope: debezium: set that, or write value.%[1]s", s.Text)
	case s.Root == spec.RootValue && len(s.Path) > 0 && r.Reading.Lines && s.Path[0].Index < 0:
		s.Root = spec.RootItem // where the value itself is split, only its items have fields
	}
	if given.Root == spec.RootValue && len(s.Path) == 0 {
		r.valueFields[""] = true
	} else if given.Root == spec.RootValue {
		r.valueFields[s.Path[0].Name], r.readsDeep = true, r.readsDeep || len(s.Path) > 1
	}
	if r.parent != nil && s.Root == spec.RootValue {
		r.Top().noteField(r.Top().steering, &s)
	}
	r.Reading.ReadsSource = r.Reading.ReadsSource || s.Root == spec.RootSource
	if s.Else != nil {
		s.Else, err = r.adopt(s.Else)
	}
	return &s, err
}

func (r *Route) parseSplit() (err error) {
	if r.row = (&spec.Source{Root: spec.RootValue}); r.Split == nil {
		return nil
	}
	if r.flat {
		return fmt.Errorf("format %s has no elements: remove split, or change format", r.Format)
	}
	if r.split, err = r.adopt(r.Split); err == nil {
		r.row.Root, r.splitProbe = spec.RootItem, r.watch("split", r.split)
	}
	return err
}

func (r *Route) parseRow() (err error) {
	if r.Row != nil {
		r.row, err = r.adopt(r.Row)
	}
	return err
}

func (r *Route) parseConditions() error {
	for _, given := range r.Match {
		c, err := r.parseCondition(keyMatch, given)
		if err != nil {
			return err
		}
		switch c.source.Root {
		case spec.RootValue:
			r.onValue = append(r.onValue, c)
		case spec.RootSource, spec.RootOp:
			r.onEvent = append(r.onEvent, c)
		case spec.RootItem, spec.RootIndex:
			r.onItem = append(r.onItem, c)
		default:
			r.onRecord = append(r.onRecord, c)
		}
	}
	for _, given := range r.DeleteWhen {
		c, err := r.parseCondition("delete_when", given)
		if err != nil {
			return err
		}
		r.deleteWhen = append(r.deleteWhen, c)
		r.deletesItems = r.deletesItems || c.source.Root == spec.RootItem || c.source.Root == spec.RootIndex
	}
	return nil
}

func (r *Route) parseCondition(key string, given spec.Condition) (c condition, err error) {
	source, err := r.adopt(given.Source)
	if err != nil {
		return c, fmt.Errorf("%s: %w", key, err)
	}
	if c, err = newCondition(source, given.Values); err != nil {
		return c, fmt.Errorf("%s: %s: %w", key, source.Text, err)
	}
	c.probe = r.watch(key, source)
	r.noteField(r.steering, source)
	return c, nil
}

// inRow returns the rest of a source's path, if it leads into the row.
func (r *Route) inRow(source *spec.Source) (rest []spec.Selector, ok bool) {
	if source == nil || source.Root != r.row.Root || len(source.Path) < len(r.row.Path) {
		return nil, false
	}
	return source.Path[len(r.row.Path):], slices.Equal(source.Path[:len(r.row.Path)], r.row.Path)
}

// noteField adds to fields the row's field that source leads into, if any. Under flatten it
// also adds the path to each nested field on the way.
func (r *Route) noteField(fields map[string]bool, source *spec.Source) {
	rest, ok := r.inRow(source)
	var path []string
	for i := 0; ok && i < len(rest) && rest[i].Index < 0 && (i == 0 || r.Flatten); i++ {
		path = append(path, rest[i].Name)
		fields[strings.Join(path, ".")] = true
	}
	if r.Flatten && len(path) > 0 {
		fields[strings.Join(path, ".")+wholeSuffix] = true
	}
}
