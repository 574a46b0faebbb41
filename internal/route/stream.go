package route

import (
	"log/slog"
	"slices"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// stream is the routes of one topic, in order. It never changes.
type stream struct {
	topic  string
	routes []*route
}

func newStream(topic string, configs []spec.Route, log *slog.Logger) (*stream, error) {
	s := &stream{topic: topic}
	for place, cfg := range configs {
		r, err := newRoute(cfg, log)
		if err != nil {
			return nil, err
		}
		r.place, r.shared = place, len(configs) > 1
		s.routes = append(s.routes, r)
	}
	for _, r := range s.routes {
		for _, other := range s.routes {
			r.sharesTable = r.sharesTable || other != r && other.name == r.name
			// An order's lines are no unknown field where another route stores them.
			if r.split == nil && other.split != nil && other.split.Root == spec.RootValue {
				noteField(r.steering, other.split)
			}
		}
	}
	return s, nil
}

// lane is a stream within one call. Its slices are by the routes' places.
type lane struct {
	*stream
	inputs  []*input
	mappers []*mapper // nil until the route takes a record
}

// streamOf builds a topic's stream when it is first needed.
func (r *Router) streamOf(topic string) (*stream, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.streams[topic]; s != nil {
		return s, nil
	}
	configs, err := r.topics.routesOf(topic)
	if err != nil {
		return nil, err
	}
	s, err := newStream(topic, configs, r.log)
	if err != nil {
		return nil, err
	}
	for _, route := range s.routes {
		route.reading.schemas = r.schemas
	}
	r.streams[topic] = s
	return s, nil
}

func (c *call) addLane(s *stream) {
	l := &lane{stream: s, mappers: make([]*mapper, len(s.routes))}
	for _, r := range s.routes {
		i := slices.IndexFunc(c.inputs, func(in *input) bool { return in.reading == r.reading })
		if i < 0 {
			i, c.inputs = len(c.inputs), append(c.inputs, &input{reading: r.reading})
		}
		l.inputs = append(l.inputs, c.inputs[i])
		if r.Grows() {
			c.growing[r.name] = false
		}
	}
	c.lanes[s.topic] = l
}
