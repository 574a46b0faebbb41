package config

import (
	"errors"
	"regexp/syntax"
	"strconv"

	"github.com/lockstep-sink/lockstep/internal/address"
	"github.com/lockstep-sink/lockstep/internal/routing"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// readTopics reads which topics a route takes, and the table that they go to.
func readTopics(s *section, r *spec.Route) {
	topic, pattern, exclude, target := s.get("topic"), s.get("topic_pattern"), s.get("exclude_topics"), s.get("table")
	r.Table = target.name()
	if !pattern.isSet() {
		r.Topic = readTopic(topic.required())
		if len(exclude.items()) > 0 {
			exclude.fail("needs a topic_pattern")
		}
		checkTableOf(target, r)
		return
	}

	if topic.isSet() {
		topic.fail("cannot stand beside topic_pattern; give each a route of its own")
	}
	r.TopicPattern = pattern.name()
	if _, err := address.NewPattern(r.TopicPattern, nil); err != nil {
		reason := "it is malformed"
		if bad, ok := errors.AsType[*syntax.Error](err); ok {
			reason = bad.Code.String()
		}
		pattern.fail(`must be a regular expression in Go's syntax, such as 'shop\..+': %s`, reason)
	}
	for _, item := range exclude.items() {
		r.ExcludeTopics = append(r.ExcludeTopics, readTopic(item.required()))
	}
	checkTableOf(target, r)
}

// checkTableOf checks the table of a route or a child, which under a pattern may name its groups.
func checkTableOf(target value, r *spec.Route) {
	if r.TopicPattern == "" {
		if _, err := spec.ParseName(r.Table); err != nil && routing.Placeholder.MatchString(r.Table) {
			target.fail("takes {1} and the like only under a topic_pattern")
		} else {
			checkTable(target, r.Table)
		}
		return
	}
	compiled, err := address.NewPattern(r.TopicPattern, nil) // whose error has been reported
	for _, ref := range routing.Placeholder.FindAllStringSubmatch(r.Table, -1) {
		if n, tooLarge := strconv.Atoi(ref[1]); err == nil && (tooLarge != nil || n > compiled.Groups()) {
			target.fail("has %s, but the groups in parentheses of topic_pattern number %d", ref[0], compiled.Groups())
		}
	}
	checkTable(target, routing.Placeholder.ReplaceAllString(r.Table, "x"))
}

func checkTable(v value, name string) {
	if _, err := spec.ParseName(name); err != nil && name != "" {
		v.fail(`must be a name as in SQL, such as orders, shop.orders or '"My Orders"', of at most %d bytes`, spec.MaxName)
	}
}
