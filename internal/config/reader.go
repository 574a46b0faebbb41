package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// maxProblems bounds the report on a file that is not a config at all.
const maxProblems = 100

// reader gathers the problems of one configuration.
type reader struct {
	in       Input
	sections []*section
	problems []problem
	// hasRegistry says that the config names a schema registry.
	hasRegistry bool
}

type problem struct {
	line int
	text string
}

// finish reports the keys that nothing asked for, and returns all problems in
// the order of their lines.
func (r *reader) finish() error {
	for _, s := range r.sections {
		for _, e := range s.entries {
			// As in Compose files, x- keys are a place to define anchors.
			holdsAnchors := s.key == "" && strings.HasPrefix(e.name, "x-")
			if !s.partial && !holdsAnchors && !slices.Contains(s.known, e.name) {
				s.child(e).fail("unknown key; %s", r.suggest(s, e.name))
			}
		}
	}
	slices.SortStableFunc(r.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var lines []string
	for _, p := range r.problems {
		if len(lines) == maxProblems {
			lines = append(lines, "and more")
			break
		}
		if !slices.Contains(lines, p.text) {
			lines = append(lines, p.text)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return errors.New(strings.Join(lines, "\n"))
}

// suggest says what an unknown key of s was probably meant to be.
func (r *reader) suggest(s *section, name string) string {
	distance := func(known string) int { return levenshtein.Distance(strings.ToLower(name), known, nil) }
	nearest := slices.MinFunc(s.known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	if distance(nearest) <= max(2, len(nearest)/3) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	for _, other := range r.sections {
		if slices.Contains(other.known, name) {
			if other.key == "" {
				return "it belongs at the top level"
			}
			return "it belongs under " + other.key
		}
	}
	return fmt.Sprintf("the nearest is %q, of %s", nearest, strings.Join(slices.Sorted(slices.Values(s.known)), ", "))
}
