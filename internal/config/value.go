package config

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v4"
)

// value is what one key holds. Its methods report what is wrong with it, and
// return a zero or a default when it is wrong or absent.
type value struct {
	r *reader
	// node is nil if the key is absent or null.
	node *yaml.Node
	// key is the whole path, such as routes[0].topic.
	key      string
	line     int
	fromFlag bool
	// broken means that the enclosing map has been reported as wrong, so this key's
	// absence is not reported as well.
	broken bool
}

func (v value) isSet() bool            { return v.node != nil }
func (v value) is(kind yaml.Kind) bool { return v.node != nil && v.node.Kind == kind }

// flagName is the flag that sets this key, if there is one.
func (v value) flagName() string {
	for _, f := range Flags {
		if f.key == v.key {
			return f.Name
		}
	}
	return ""
}

func (v value) fail(format string, args ...any) {
	where := fmt.Sprintf("%s:%d", v.r.in.File, v.line)
	switch {
	case v.fromFlag, v.r.in.File == "":
		where = "--" + v.flagName()
	case v.key != "":
		where += ": " + v.key
	}
	for text := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		v.r.problems = append(v.r.problems, problem{line: v.line, text: where + ": " + text})
	}
}

func (v value) required() value {
	switch {
	case v.isSet(), v.broken:
	case v.r.in.File == "":
		v.fail("is required, unless -c names a config file")
	case v.flagName() != "":
		v.fail("is required, here or as --%s", v.flagName())
	default:
		v.fail("is required")
	}
	return v
}

func (v value) list() []value {
	if !v.is(yaml.SequenceNode) {
		if v.isSet() {
			v.fail("must be a list, with a - before each item")
		}
		return nil
	}
	items := make([]value, len(v.node.Content))
	for i, n := range v.node.Content {
		items[i] = value{r: v.r, node: resolve(n), key: fmt.Sprintf("%s[%d]", v.key, i), line: n.Line}
	}
	return items
}

// text is a single value as it was written, with its references expanded.
// YAML's types play no part, so 007 and 1e3 stay as they are.
func (v value) text() (string, bool) {
	if v.isSet() && !v.fromFlag && beginsWithNoBreakSpace(v.node) {
		v.fail("begins with a no-break space; remove it, or put the value in quotes")
		return "", false
	}
	return v.expanded()
}

// expanded is text for a caller that drops the space around it.
func (v value) expanded() (text string, ok bool) {
	switch {
	case !v.isSet():
		return "", false
	case v.fromFlag:
		return v.node.Value, true
	case !v.is(yaml.ScalarNode):
		v.fail("must be a single value; put one that begins with [ or { in quotes")
		return "", false
	case v.node.Style&yaml.TaggedStyle != 0 && v.node.ShortTag() != "!!str":
		v.fail("has a YAML tag; put a value that begins with ! in quotes")
		return "", false
	}
	text, err := expand(v.node.Value, filepath.Dir(v.r.in.File))
	if err != nil {
		v.fail("%v", err)
		return "", false
	}
	return text, true
}

// word is text without the space around it.
func (v value) word() (string, bool) {
	text, ok := v.expanded()
	return strings.TrimSpace(text), ok
}

// name is a word that must not be empty.
func (v value) name() string {
	text, ok := v.word()
	if ok && text == "" {
		v.fail("is empty")
	}
	return text
}

// oneOf is one of the choices, of which the first is the default.
func (v value) oneOf(choices ...string) string {
	text, ok := v.word()
	if !ok {
		return choices[0]
	}
	for _, choice := range choices {
		if strings.EqualFold(text, choice) {
			return choice
		}
	}
	last := len(choices) - 1
	if last == 0 {
		v.fail("must be %s", choices[0])
	} else {
		v.fail("must be %s or %s", strings.Join(choices[:last], ", "), choices[last])
	}
	return choices[0]
}

// unlessDefault is oneOf, but empty for the default.
func (v value) unlessDefault(choices ...string) string {
	if choice := v.oneOf(choices...); choice != choices[0] {
		return choice
	}
	return ""
}

// items reads a list, or a single value as a list of one.
func (v value) items() []value {
	if v.isSet() && !v.is(yaml.SequenceNode) {
		return []value{v}
	}
	return v.list()
}

func (v value) boolean(absent bool) bool {
	text, ok := v.word()
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	}
	if ok {
		v.fail("must be true or false")
	}
	return absent
}

func (v value) integer(least, most int) int {
	text, ok := v.word()
	if !ok {
		return 0
	}
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil || n < least || n > most {
		v.fail("must be a whole number from %d to %d", least, most)
		return 0
	}
	return n
}

func (v value) size(most uint32) int {
	text, ok := v.word()
	if !ok {
		return 0
	}
	// The parser drops commas, which would make 1,5MiB ten times too much.
	n, err := humanize.ParseBytes(strings.ReplaceAll(text, "_", ""))
	if err != nil || n < 1 || n > uint64(most) || strings.Contains(text, ",") {
		v.fail("must be a size such as 16MiB, from 1 byte to %s", humanize.IBytes(uint64(most)))
		return 0
	}
	return int(n)
}

func (v value) duration(least time.Duration) time.Duration {
	text, ok := v.word()
	if !ok {
		return 0
	}
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || d < least || d > 24*time.Hour {
		v.fail("must be a duration with its unit, such as 100ms or 5s, from %v to 24h", least)
		return 0
	}
	return d
}

// textMap reads a map of single values, each of which must pass check.
func (v value) textMap(check func(name, text string) error) map[string]string {
	var texts map[string]string
	for name, item := range v.section().all() {
		text, ok := item.text()
		if !item.isSet() {
			item.fail("has no value; put one that begins with # or & in quotes")
		}
		if !ok {
			continue
		}
		if err := check(name, text); err != nil {
			item.fail("%v", err)
		}
		if texts == nil {
			texts = map[string]string{}
		}
		texts[name] = text
	}
	return texts
}
