// Package routing says which routes read a topic, and which table a pattern gives it.
package routing

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	// Placeholder matches {1} and the like in the table of a route with a pattern.
	Placeholder = regexp.MustCompile(`\{(\d+)\}`)
	notInName   = regexp.MustCompile(`[^a-z0-9_]`)
)

// Identifier is the default rule, by which text from a topic's name becomes a
// table's. Its result means the same inside and outside quotes.
func Identifier(text string) string { return notInName.ReplaceAllString(strings.ToLower(text), "_") }

// Selection says which routes read a topic. It never changes.
type Selection struct {
	routes   []spec.Route
	patterns []address.Pattern // for each route that has one
	named    []string
	fixed    map[spec.Name]string
}

// TopicRoute is a route as it applies to one topic: it has a Topic and no pattern,
// and a Table unless its mode is sql.
type TopicRoute struct {
	spec.Route
	// Origin is empty if the config fixes the table. Otherwise it is the route's
	// table with the topic's own text in each pair of braces. Topics of different
	// origins can share a table only by accident.
	Origin string
	// childOrigins are those of its descendants, under a pattern.
	childOrigins []string
}

// NewSelection fails only for routes that the config would refuse.
func NewSelection(routes []spec.Route) (*Selection, error) {
	s := &Selection{routes: routes, patterns: make([]address.Pattern, len(routes)), fixed: map[spec.Name]string{}}
	for i, route := range routes {
		for _, member := range append(route.Descendants(), route) {
			if name, err := spec.ParseName(member.Table); err == nil {
				s.fixed[name] = route.Topic + route.TopicPattern
			}
		}
		var err error
		if route.TopicPattern != "" {
			s.patterns[i], err = address.NewPattern(route.TopicPattern, route.ExcludeTopics)
		} else if !slices.Contains(s.named, route.Topic) {
			s.named = append(s.named, route.Topic)
		}
		if err != nil {
			return nil, fmt.Errorf("topic_pattern: %w", err)
		}
	}
	return s, nil
}

// Named returns the topics that routes name, each once, in the order listed.
func (s *Selection) Named() []string { return slices.Clone(s.named) }

// Reads reports whether the topic has a route.
func (s *Selection) Reads(topic string) bool {
	routes, err := s.RoutesOf(topic)
	return len(routes) > 0 || err != nil
}

// RoutesOf returns the topic's routes in the order listed. It fails if the
// topic's name does not make a table's.
func (s *Selection) RoutesOf(topic string) ([]TopicRoute, error) {
	var routes []TopicRoute
	named := slices.Contains(s.named, topic)
	for i, route := range s.routes {
		if named && route.Topic == topic {
			routes = append(routes, TopicRoute{Route: route})
		}
		if named || route.TopicPattern == "" {
			continue
		}
		groups := s.patterns[i].Match(topic)
		if groups == nil {
			continue
		}
		t := TopicRoute{Route: route}
		t.Topic, t.TopicPattern, t.ExcludeTopics = topic, "", nil
		if template := cmp.Or(route.Table, "{0}"); route.Mode.HasTable() && Placeholder.MatchString(template) {
			t.Table = fill(template, groups, Identifier)
			t.Origin = fill(template, groups, braced)
			if _, err := spec.ParseName(t.Table); err != nil {
				return nil, fmt.Errorf("topic %q needs a route of its own, or a place in exclude_topics: %w", topic, err)
			}
		}
		if err := t.fillChildren(groups); err != nil {
			return nil, fmt.Errorf("topic %q needs a route of its own, or a place in exclude_topics: %w", topic, err)
		}
		routes = append(routes, t)
	}
	return routes, nil
}

// Fixed yields the tables that the config spells out, each with the topic or the pattern that fills it.
func (s *Selection) Fixed() iter.Seq2[spec.Name, string] { return maps.All(s.fixed) }

// WritableRoutesOf is [Selection.RoutesOf] for a topic whose records are about to be written.
// It also fails if there are none, or if the topic's name leads to a table that the config
// spells out for another. Which of two topics that both lead to a table came first is
// beyond the config, and is for package feeds to say.
func (s *Selection) WritableRoutesOf(topic string) ([]TopicRoute, error) {
	routes, err := s.RoutesOf(topic)
	if err != nil {
		return nil, err
	}
	if len(routes) == 0 {
		return nil, fmt.Errorf("topic %q has no route", topic)
	}
	for _, route := range WithChildren(routes) {
		if route.Origin == "" {
			continue
		}
		name, _ := spec.ParseName(route.Table) // RoutesOf has checked it
		if other, taken := s.fixed[name]; taken {
			return nil, NameClash(topic, route.Table, other)
		}
	}
	return routes, nil
}

// NameClash is the error for a topic whose name leads to the table of the topic other.
func NameClash(topic, table, other string) error {
	return fmt.Errorf("the name of topic %q leads to table %s, which is the table of %q: "+
		"give the topic a route of its own with a table, or put it in exclude_topics", topic, table, other)
}

// fill replaces each {N} with what spell makes of group N.
func fill(template string, groups []string, spell func(string) string) string {
	return Placeholder.ReplaceAllStringFunc(template, func(ref string) string {
		n, err := strconv.Atoi(ref[1 : len(ref)-1])
		if err != nil || n >= len(groups) {
			return ref
		}
		return spell(groups[n])
	})
}
