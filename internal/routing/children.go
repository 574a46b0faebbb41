package routing

import (
	"slices"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// WithChildren returns one for each table that the routes fill: each route, and then its
// children at all depths.
func WithChildren(routes []TopicRoute) (all []TopicRoute) {
	for _, route := range routes {
		all = append(all, route)
		for i, child := range route.Descendants() {
			if all = append(all, TopicRoute{Route: child}); route.childOrigins != nil {
				all[len(all)-1].Origin = route.childOrigins[i]
			}
		}
	}
	return all
}

// FillChildren gives the route children of its own, whose tables have what table makes of them
// if they hold {1} or the like. It reports whether any does.
func FillChildren(route *spec.Route, table func(template string) string) (patterned bool) {
	route.Children = slices.Clone(route.Children)
	for i := range route.Children {
		child := &route.Children[i]
		if Placeholder.MatchString(child.Table) {
			child.Table, patterned = table(child.Table), true
		}
		patterned = FillChildren(child, table) || patterned
	}
	return patterned
}

// fillChildren puts the groups of the topic's name into the tables of its children.
func (t *TopicRoute) fillChildren(groups []string) error {
	for _, child := range t.Descendants() {
		origin := ""
		if Placeholder.MatchString(child.Table) {
			origin = fill(child.Table, groups, braced)
			if _, err := spec.ParseName(fill(child.Table, groups, Identifier)); err != nil {
				return err
			}
		}
		t.childOrigins = append(t.childOrigins, origin)
	}
	FillChildren(&t.Route, func(template string) string { return fill(template, groups, Identifier) })
	return nil
}

// braced spells a group for an origin.
func braced(text string) string { return "{" + text + "}" }
