package yamltext

import (
	"slices"
	"testing"

	"go.yaml.in/yaml/v4"
)

func TestEachKindOfValueHasItsLayout(t *testing.T) {
	var doc, route, column Map
	column.Set("from", "value.a")
	column.Set("unit", "")
	column.Set("type", "numeric(9, 2)")
	route.Set("topic", "1st")
	route.Add("a", Inline(column))
	route.Nest("match", nil)
	doc.Set("url", "${URL}")
	doc.Add("command", List{"get", "${SECRET}"})
	doc.Add("routes", Sequence{route})
	const want = `url: ${URL}
command: [get, '${SECRET}']
routes:
  - topic: 1st
    a: {from: value.a, type: 'numeric(9, 2)'}
`
	if got := doc.Text(Words); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAnyTextIsReadBackAsItWas(t *testing.T) {
	for _, text := range []string{"a", "007", "true", "null", "~", "it's", "a: b", "a #b", "- a", "a, b", "a\nb", "\x1b[0m", "\u2028", " a ", "é"} {
		var doc Map
		doc.Add(text, List{text})
		written := doc.Text(Names)
		var read map[any][]any
		if err := yaml.Unmarshal([]byte(written), &read); err != nil || !slices.Equal(read[text], []any{text}) {
			t.Errorf("%q is written as %q, and read as %q: %v", text, written, read, err)
		}
	}
}
