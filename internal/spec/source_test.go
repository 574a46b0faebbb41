package spec

import (
	"reflect"
	"testing"
)

func TestParseSource(t *testing.T) {
	for text, want := range map[string]Source{
		"offset":       {Root: RootOffset},
		"key.id":       {Root: RootKey, Path: []Selector{{"id", -1}}},
		"header.a.b":   {Root: RootHeader, Header: "a.b"},
		`header."a.b"`: {Root: RootHeader, Header: "a.b"},
	} {
		want.Text = text
		if got, err := ParseSource(text); err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s: got %+v (%v)", text, got, err)
		}
	}
	for _, text := range []string{"", "amount", "value.", "value..a", "value[", "value[-1]", `value."a`, `value."a"b`, "header", "offset.x"} {
		if _, err := ParseSource(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
