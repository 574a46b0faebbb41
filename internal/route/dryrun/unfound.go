package dryrun

import (
	"github.com/lockstep-sink/lockstep/internal/mapping"
	"github.com/lockstep-sink/lockstep/internal/route"
)

// Unfound is a part of a route's config that has found nothing.
type Unfound struct {
	mapping.Unfound
	// Table is as in the config, and empty under mode sql.
	Topic, Table string
}

// UnfoundIn returns what has found nothing in the topic's records that router has seen,
// as in a [Preview].
func UnfoundIn(router *route.Router, topic string) (all []Unfound) {
	s, err := router.Topic(topic)
	if err != nil { // then it has seen none
		return nil
	}
	for _, r := range s.Routes {
		for _, u := range r.Unfound() {
			all = append(all, Unfound{u, topic, r.Table})
		}
	}
	return all
}
