package address

import (
	"regexp"
	"slices"
	"strings"
)

// Pattern selects topics by their whole names.
type Pattern struct {
	whole   *regexp.Regexp
	exclude []string
}

// NewPattern takes Go's syntax for regular expressions.
func NewPattern(expression string, exclude []string) (Pattern, error) {
	// Alone first, since a)(b is well formed once it is wrapped.
	if _, err := regexp.Compile(expression); err != nil {
		return Pattern{}, err
	}
	whole, err := regexp.Compile(`\A(?:` + expression + `)\z`)
	return Pattern{whole, slices.Clone(exclude)}, err
}

// Groups is the number of groups in parentheses.
func (p Pattern) Groups() int { return p.whole.NumSubexp() }

// Match returns the topic and the text of each group, or nil if the topic is not
// selected. Two underscores begin the names of Kafka's internal topics.
func (p Pattern) Match(topic string) []string {
	if strings.HasPrefix(topic, "__") || slices.Contains(p.exclude, topic) {
		return nil
	}
	return p.whole.FindStringSubmatch(topic)
}
