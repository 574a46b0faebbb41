package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/agext/levenshtein"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// A field may be optional, so a path that finds nothing makes no record bad. One that finds
// nothing in any record is likely a typo, though, which would lose data in silence.

// probe notes whether a part of the config has ever found what it looks for. A nil probe
// notes nothing.
type probe struct {
	key, source string
	tries       atomic.Int64
	found       atomic.Bool
	// nearest is a field that a record has where the source names one that it lacks.
	nearest atomic.Pointer[string]
}

// watch returns a probe for a source under a key of the config, if records can lack it.
func (r *Route) watch(key string, source *spec.Source) *probe {
	for s := range source.Each() {
		if key != keyMatch && len(s.Path) == 0 && s.Root != spec.RootHeader {
			return nil
		}
	}
	p := &probe{key: key, source: source.String()}
	if r.parent != nil {
		p.key = "child " + r.Table + ": " + key
	}
	r.Top().probes = append(r.Top().probes, p)
	return p
}

const keyMatch = "match"

func (p *probe) open() bool { return p != nil && !p.found.Load() }

func (p *probe) note(found bool) {
	if p.tries.Add(1); found {
		p.found.Store(true)
	}
}

// readNoting is [input.read] that tells the probe whether the source is there.
func (in *input) readNoting(p *probe, source *spec.Source, asBytes bool) (decode.Value, error) {
	v, err := in.read(source, asBytes)
	if err != nil || !p.open() {
		return v, err
	}
	for s := range source.Each() {
		if in.has(s) {
			p.note(true)
			return v, nil
		}
	}
	p.note(false)
	for s := range source.Each() {
		in.noteNearest(p, s)
	}
	return v, nil
}

// has reports whether the record has all of the source's path. One through a null shows nothing of its end.
func (in *input) has(source *spec.Source) bool {
	v, _ := in.readOne(source, false) // what cannot be read is not there
	if last := len(source.Path) - 1; v.Kind == decode.Null && last >= 0 {
		v, _ = in.readOne(&spec.Source{Root: source.Root, Path: source.Path[:last]}, false)
		return v.Kind > decode.Null
	}
	return v.Kind != decode.Absent
}

// Only a probe's first tries look for what was meant, and only at names of a likely length.
const searchedTries, maxSlips, maxSearchedName = 20, 2, 100

// noteNearest looks, where the source's path leaves the record, for a field that is spelled nearly so.
func (in *input) noteNearest(p *probe, source *spec.Source) {
	if p.tries.Load() > searchedTries {
		return
	}
	for depth, step := range slices.Backward(source.Path) {
		parent, _ := in.read(&spec.Source{Root: source.Root, Path: source.Path[:depth]}, false) // it has just been read
		if parent.Kind == decode.Absent {
			continue
		}
		wanted := string(decode.FoldName(nil, []byte(step.Name)))
		least := min(maxSlips, len(wanted)/2) + 1
		members := parent.Members()
		for m := members.Next(); m != nil && parent.Kind == decode.Object && step.Index < 0; m = members.Next() {
			if len(m.Name) > maxSearchedName || string(m.Name) == step.Name {
				continue
			}
			if slips := levenshtein.Distance(wanted, string(decode.FoldName(nil, m.Name)), nil); slips < least {
				least = slips
				p.nearest.Store(new(string(m.Name)))
			}
		}
		return
	}
}

// Unfound is a part of a route's config that has found nothing in any record so far.
type Unfound struct {
	// Key is the config's, such as match or columns.total, and Source what it reads.
	Key, Source string
	// Tries is how often it has looked. A record that is mapped again counts again.
	Tries int64
	// Nearest is the name of a field that may have been meant, or empty.
	Nearest string
}

// Remedy says what to do about it.
func (u Unfound) Remedy() string {
	switch {
	case u.Nearest != "":
		return fmt.Sprintf("did you mean the field %q?", u.Nearest)
	case u.Key == keyMatch:
		return "unless such records are rare, check the source and its values, which are compared exactly"
	}
	return "unless it is rare, check its spelling and its case"
}

func (u Unfound) String() string {
	if u.Key == keyMatch {
		return fmt.Sprintf("match: %s has none of the listed values in any record, so the route takes none", u.Source)
	}
	return fmt.Sprintf("%s: %s finds nothing in any record", u.Key, u.Source)
}

// Unfound returns those that have been tried, in a fixed order.
func (r *Route) Unfound() (list []Unfound) {
	for _, p := range r.probes {
		if tries := p.tries.Load(); tries > 0 && p.open() {
			list = append(list, Unfound{p.key, p.source, tries, *cmp.Or(p.nearest.Load(), new(""))})
		}
	}
	return list
}
