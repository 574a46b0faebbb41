package route

import (
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// topics finds the routes of a topic. It is safe for concurrent use.
//
// It knows the config alone. Which of two topics was the first to fill a table
// is for [Feeds] to say, since all members must agree on it.
type topics struct {
	selection *config.Selection
	// fixed holds the tables that the config spells out, each with what it reads.
	fixed map[spec.Name]string
}

func newTopics(routes []spec.Route) (*topics, error) {
	selection, err := config.NewSelection(routes)
	if err != nil {
		return nil, err
	}
	t := &topics{selection: selection, fixed: map[spec.Name]string{}}
	for _, route := range routes {
		if name, err := spec.ParseName(route.Table); err == nil {
			t.fixed[name] = route.Topic + route.TopicPattern
		}
	}
	return t, nil
}

// named returns the topics that routes name, in the order listed.
func (t *topics) named() []string { return t.selection.Named() }

// routesOf returns the topic's routes in the order listed, with Topic and Table
// filled in. After an error the topic must wait.
func (t *topics) routesOf(topic string) ([]spec.Route, error) {
	targets, err := t.targetsOf(topic)
	var routes []spec.Route
	for _, target := range targets {
		routes = append(routes, target.Route)
	}
	return routes, err
}

func (t *topics) targetsOf(topic string) ([]config.Target, error) {
	targets, err := t.selection.Targets(topic)
	if err != nil {
		return nil, err
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("topic %q has no route", topic)
	}
	for _, target := range targets {
		if target.Origin == "" {
			continue
		}
		name, _ := spec.ParseName(target.Table) // Targets has checked it
		if other, taken := t.fixed[name]; taken {
			return nil, nameClash(topic, target.Table, other)
		}
	}
	return targets, nil
}

func nameClash(topic, table, other string) error {
	return fmt.Errorf("the name of topic %q leads to table %s, which is the table of %q: "+
		"give the topic a route of its own with a table, or put it in exclude_topics", topic, table, other)
}
