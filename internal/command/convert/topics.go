package convert

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/address"
)

// subscription is one of topics, or topics.regex.
type subscription struct {
	topic string
	// regex is as the connector has it, and pattern as the route does.
	regex, pattern string
	// sample is the topic. Under a pattern it has a mark for the part that varies.
	sample string
	// simple says that the part that varies can be a single word.
	simple bool
}

// A mark stands for the text of a pattern's group while names are worked out.
// It is a plain word, which every rule for names leaves as it is.
func mark(group int) string { return "zqx" + strconv.Itoa(group) + "xqz" }

var marks = regexp.MustCompile(`zqx(\d+)xqz`)

func hasMark(name string) bool { return marks.MatchString(name) }

var (
	fixedStart = regexp.MustCompile(`^(?:[\w.-]|\\[._-])*`)
	oneGroup   = regexp.MustCompile(`^\([^()?]*\)$`)
	innerGroup = regexp.MustCompile(`\([^()]*\)`)
	oneWord    = regexp.MustCompile(`^\(((\.|\\w|\[[^\]]*\])[*+]|[\w|]+)\)$`)
)

func (c *conversion) subscriptions() ([]subscription, error) {
	topics, regex := c.connector.get("topics"), c.connector.get("topics.regex")
	if (len(splitList(topics)) == 0) == (regex == "") {
		return nil, errors.New("a sink has either topics or topics.regex")
	}
	if reference.MatchString(topics + regex) {
		return nil, errors.New("the topics come from a config provider: put them in the file")
	}
	if regex != "" {
		if _, err := regexp.Compile(regex); err != nil {
			return nil, errors.New("topics.regex is not in Go's syntax, which has no lookaround: rewrite it, or list the topics")
		}
		return []subscription{subscribeTo(regex)}, nil
	}
	var all []subscription
	for _, topic := range splitList(topics) {
		if !address.IsTopic(topic) {
			return nil, errors.New("topics must be names of letters, digits, dots, _ and -, separated by commas")
		}
		all = append(all, subscription{topic: topic, sample: topic})
	}
	return all, nil
}

// subscribeTo cuts a regex into its fixed start, and a first group for the rest.
// A bare dot in the start is taken for a dot.
func subscribeTo(regex string) subscription {
	body := strings.TrimSuffix(strings.TrimPrefix(regex, "^"), "$")
	start := fixedStart.FindString(body)
	if rest := body[len(start):]; start != "" && strings.IndexAny(rest, "*+?{") == 0 {
		start = strings.TrimSuffix(start[:len(start)-1], `\`)
	}
	outer := body
	for innerGroup.MatchString(outer) {
		outer = innerGroup.ReplaceAllString(outer, "")
	}
	if strings.Contains(outer, "|") {
		start = ""
	}
	s := subscription{regex: regex, pattern: body, sample: strings.ReplaceAll(start, `\`, "")}
	if rest := body[len(start):]; rest != "" {
		if !oneGroup.MatchString(rest) {
			rest = "(" + rest + ")"
		}
		s.pattern, s.sample, s.simple = start+rest, s.sample+mark(1), oneWord.MatchString(rest)
	}
	if _, err := regexp.Compile(s.pattern); err != nil {
		return subscription{regex: regex, pattern: regex, sample: mark(0)}
	}
	return s
}

func compileWhole(regex string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(regex); err != nil {
		return nil, err
	}
	return regexp.Compile(`^(?:` + regex + `)$`)
}

// route follows RegexRouter.
func (t transform) route() {
	r := t.record
	regex, replacement := t.option("regex"), t.option("replacement")
	whole, err := compileWhole(regex)
	switch {
	case err != nil:
		t.fail("its regex is not in Go's syntax, so it was left out: set table")
	case hasMark(r.name) && regex == r.regex && r.name == r.sample:
		r.pattern, r.simple = regex, false
		r.name = expandJava(replacement, whole, mark)
	case hasMark(r.name) && (!r.simple || !whole.MatchString(r.name)):
		t.fail("what it makes of the topics of topics.regex cannot be told: set table, or list the topics and convert again")
	case whole.MatchString(r.name):
		first := regexp.MustCompile(regex)
		// The router tests the whole name, and then replaces the first match.
		routed := func(name string) string {
			if !whole.MatchString(name) {
				return name
			}
			at, groups := first.FindStringIndex(name), first.FindStringSubmatch(name)
			return name[:at[0]] + expandJava(replacement, first, func(n int) string { return groups[n] }) + name[at[1]:]
		}
		if hasMark(r.name) && r.isCutBy(routed) {
			t.fail("cuts into the part of topics.regex that varies: set table, or list the topics and convert again")
			return
		}
		r.name = routed(r.name)
	}
}

// isCutBy reports whether a router takes the part that varies apart. A mark is one
// word, so a topic with two in its place is tried too.
func (r *record) isCutBy(routed func(string) string) bool {
	name := routed(r.name)
	if rest := marks.ReplaceAllString(name, ""); strings.Contains(rest, "zq") || strings.Contains(rest, "qz") {
		return true
	}
	fill := func(name string) string { return marks.ReplaceAllString(name, "a_v1") }
	subscribed, err := compileWhole(r.regex)
	return err == nil && subscribed.MatchString(fill(r.sample)) && routed(fill(r.name)) != fill(name)
}

var javaGroup = regexp.MustCompile(`\\.|\$\{\w+\}|\$\d+`)

// expandJava fills in a replacement as Java does, where $1_a is group 1 and _a.
func expandJava(replacement string, regex *regexp.Regexp, group func(int) string) string {
	return javaGroup.ReplaceAllStringFunc(replacement, func(ref string) string {
		if ref[0] == '\\' {
			return ref[1:]
		}
		if n := regex.SubexpIndex(strings.Trim(ref, "${}")); n >= 0 {
			return group(n)
		}
		for end := len(ref); end > 1; end-- {
			if n, err := strconv.Atoi(ref[1:end]); err == nil && n <= regex.NumSubexp() {
				return group(n) + ref[end:]
			}
		}
		return ref
	})
}
