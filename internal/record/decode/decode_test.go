package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// tree builds what encoding/json would, through the cursor.
func tree(t *testing.T, v *Value) any {
	members := v.Members()
	switch v.Kind {
	case Object:
		object := map[string]any{}
		for m := members.Next(); m != nil; m = members.Next() {
			object[string([]rune(string(m.Name)))] = tree(t, &m.Value)
		}
		return object
	case Array:
		array := []any{}
		for m := members.Next(); m != nil; m = members.Next() {
			array = append(array, tree(t, &m.Value))
		}
		return array
	case String:
		if v.Plain && bytes.ContainsFunc(v.Text, func(r rune) bool { return r < ' ' || r > 0x7f || r == '\\' }) {
			t.Errorf("%q is marked plain", v.Text)
		}
		return string([]rune(string(v.Content())))
	case Number:
		return json.Number(v.Text)
	case Bool:
		return string(v.Text) == "true"
	}
	return nil
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		``, `{}`, `[ ]`, ` {"a" : [1, {"b": null}, [], {}] , "a":-0.5e+3}`, `"\ud83c\udf32\ud83c\u0000\/"`, `{"\u006e":true}`,
		`{"a":1,}`, `[1,]`, `01`, `1.`, `-`, `1e`, "\"caf\xe9 and more than eight\"", "\"a\tb\"", `"\x"`, `"\u12"`, `[1}`, "1\x00",
		`{"a":NaN,"b":-Infinity}`, "\xef\xbb\xbf{}", `{"a"}`, `{1:2}`, `nul`, `{} {}`, `"12345678\"12345678"`,
		`{"schema":{"a":1},"b":2}`, `{"schema":{"a":1},"b":3}`, `{"schema":{"a":1}x}`, `{"schema":{"a":1}`, `{"schema":{"a":2}}`,
		`{"payload":{"after":{"a":1},"b":2}}`, `{"payload":{"after":{"a":1},"after":{"b":2}},"after":{"c":3}}`, `{"x":{"y":[]}}`,
		`{"after":{"after":{"after":{"a":1}}}}`, `{"after":{"a":1,}}`, `{"":0,"a" :-01}`, `[0.5,0e1,1E-2,-0]`, `1.e1`, `1e+`,
	} {
		f.Add([]byte(seed))
	}
	var d Decoder
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := d.JSON(data)
		standard := strings.NewReplacer("NaN", "null", "-Infinity", "null", "Infinity", "null").Replace(string(data))
		valid := json.Valid([]byte(strings.TrimPrefix(standard, "\ufeff")))
		// The replacement can mend a string, as by turning \NaN into an escape.
		mended := standard != string(data) && bytes.Contains(data, []byte(`\`))
		if valid != (err == nil) && !mended && !errors.Is(err, errTooDeep) {
			t.Fatalf("got error %v, but encoding/json says valid = %v", err, valid)
		}
		if err != nil {
			return
		}
		got := tree(t, &v)
		if out, err := v.AppendJSON(nil, true); err == nil && (!json.Valid(out) || !utf8.Valid(out)) {
			t.Fatalf("AppendJSON gave %q", out)
		}
		if !json.Valid(data) {
			return
		}
		var want any
		reference := json.NewDecoder(bytes.NewReader(data))
		reference.UseNumber()
		if err := reference.Decode(&want); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, want %#v (%v)", got, want, err)
		}
	})
}

func TestJSONSaysWhatIsWrong(t *testing.T) {
	for data, want := range map[string]string{
		" ":                        "empty",
		`{"n":`:                    "ends too soon",
		`{"n":1} x`:                "more follows",
		"{}\n{}":                   "split",
		"\x00\x00\x00\x00\x07{}":   "schema registry",
		"\xff\xfe{\x00}\x00":       "UTF-16",
		`{"n":secret}`:             "at byte 5",
		nested(MaxDepth + 1):       "1000 levels",
		strings.Repeat("[", 1<<20): "1000 levels",
	} {
		if _, err := new(Decoder).JSON([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", data, err, want)
		}
	}
	if _, err := new(Decoder).JSON([]byte(nested(MaxDepth))); err != nil {
		t.Errorf("at the greatest depth: %v", err)
	}
	if _, err := new(Decoder).JSON(make([]byte, MaxSize+1)); !errors.Is(err, errTooLarge) {
		t.Errorf("past the greatest size: %v", err)
	}
}

func nested(depth int) string {
	return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
}

func TestAnObjectOfVeryManyFieldsIsReadInBoundedMemory(t *testing.T) {
	var d Decoder
	v, err := d.JSON([]byte(`{"first":1,` + strings.Repeat(`"x":0,`, 3*maxKept) + `"last":2}`))
	if err != nil {
		t.Fatal(err)
	}
	first, last := v.At([]spec.Selector{{Name: "first", Index: -1}}), v.At([]spec.Selector{{Name: "last", Index: -1}})
	if string(first.Text) != "1" || string(last.Text) != "2" || len(d.levels[0]) > maxKept+1 {
		t.Errorf("got %q and %q with %d members kept", first.Text, last.Text, len(d.levels[0]))
	}
}

func TestASourceFindsItsValue(t *testing.T) {
	v, err := new(Decoder).JSON([]byte(`{"a":{"b":1,"b":2},"a.b":3,"q\"":4,"items":[{"sku":5},[6]],"none":null}`))
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		`value.a.b`: "2", `value."a.b"`: "3", `value."q"""`: "4", `value.items[0].sku`: "5", `value.items[1][0]`: "6",
		`value.none.x`: "null", `value.items[2]`: "", `value.a[0]`: "", `value.a.b.c`: "", `value.items.sku`: "",
	} {
		source, err := spec.ParseSource(text)
		if got := v.At(source.Path); err != nil || string(got.Text) != want || (got.Kind == Absent) != (want == "") {
			t.Errorf("%s: got %v %q (%v), want %q", text, got.Kind, got.Text, err, want)
		}
	}
}
