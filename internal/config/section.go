package config

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// section is a YAML map. It remembers which keys were asked for: the others
// are the unknown ones.
type section struct {
	value
	entries []entry
	known   []string
	// partial means that keys which nothing asked for are not errors.
	partial bool
}

type entry struct {
	name string
	line int
	node *yaml.Node
}

// section reads v as a map. An absent value is an empty one.
func (v value) section() *section {
	s := &section{value: v}
	switch {
	case v.is(yaml.MappingNode):
		s.add(v.node, map[string]bool{}, map[*yaml.Node]bool{})
	case v.isSet():
		v.fail("must be a map, with lines such as key: value")
		s.broken = true
	}
	v.r.sections = append(v.r.sections, s)
	return s
}

// add takes the entries of n that are not yet taken, and then those of the maps
// that it merges with <<.
func (s *section) add(n *yaml.Node, taken map[string]bool, visited map[*yaml.Node]bool) {
	if visited[n] {
		return
	}
	visited[n] = true
	var merges []entry
	firstLine := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		e := entry{name: pair[0].Value, line: pair[0].Line, node: resolve(pair[1])}
		first, repeated := firstLine[e.name]
		switch {
		case pair[0].Kind != yaml.ScalarNode:
			value{r: s.r, key: s.key, line: e.line}.fail("has a key that is not a name")
		case beginsWithNoBreakSpace(pair[0]):
			value{r: s.r, key: s.key, line: e.line}.fail("has a key that begins with a no-break space; remove it, or put the key in quotes")
		case pair[0].ShortTag() == "!!merge":
			merges = append(merges, e)
		case repeated:
			s.child(e).fail("is given twice, first on line %d", first)
		default:
			firstLine[e.name] = e.line
			if !taken[e.name] {
				taken[e.name] = true
				s.entries = append(s.entries, e)
			}
		}
	}
	for _, e := range merges {
		sources := []value{s.child(e)}
		if sources[0].is(yaml.SequenceNode) {
			sources = sources[0].list()
		}
		for _, source := range sources {
			if source.is(yaml.MappingNode) {
				s.add(source.node, taken, visited)
			} else {
				source.fail("must be a map, or a list of maps")
			}
		}
	}
}

// get makes name a known key, and returns its value: a flag's if one was given.
func (s *section) get(name string) value {
	if !slices.Contains(s.known, name) {
		s.known = append(s.known, name)
	}
	v := s.child(entry{name: name, line: s.line})
	if i := s.index(name); i >= 0 {
		v = s.child(s.entries[i])
	}
	if text, given := s.r.in.Flags[v.flagName()]; given {
		v.node, v.line, v.fromFlag = &yaml.Node{Kind: yaml.ScalarNode, Value: text}, 0, true
	}
	return v
}

// has reports whether the key is written, even as null.
func (s *section) has(name string) bool { return s.index(name) >= 0 }

func (s *section) index(name string) int {
	return slices.IndexFunc(s.entries, func(e entry) bool { return e.name == name })
}

// all yields the entries of a map whose keys the user chooses.
func (s *section) all() iter.Seq2[string, value] {
	s.partial = true
	return func(yield func(string, value) bool) {
		for _, e := range s.entries {
			if !yield(e.name, s.child(e)) {
				return
			}
		}
	}
}

func (s *section) child(e entry) value {
	// In {password:abc} and {password=abc} the value is part of the key.
	key := e.name
	if i := strings.IndexFunc(key, func(r rune) bool {
		return r == ':' || r == '=' || unicode.IsControl(r) || e.node == nil && unicode.IsSpace(r)
	}); i >= 0 {
		key = key[:i] + "..."
	}
	if s.key != "" {
		key = s.key + "." + key
	}
	return value{r: s.r, node: e.node, key: key, line: e.line, broken: s.broken}
}
