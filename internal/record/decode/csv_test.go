package decode

import (
	"bytes"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	idAndName = spec.NewCSVLayout(0, "id", "name")
	onlyName  = spec.NewCSVLayout(0, "name")
)

func TestCSVIsReadAsWrittenOrRefused(t *testing.T) {
	t.Parallel()
	var reader CSV // one for all, since no record may leave anything to the next
	for _, c := range []struct {
		layout     spec.CSVLayout
		several    bool
		data, want string
	}{
		{idAndName, false, "\ufeff1,a\r\n", `{"id":"1","name":"a"}`},
		{idAndName, false, `,""`, `{"id":null,"name":""}`},
		{idAndName, false, " 1 , a ", `{"id":" 1 ","name":" a "}`},
		{idAndName, false, "\"a\r\n\r\n\"\"b\n\",\"\r\"\r", `{"id":"a\u000d\u000a\u000d\u000a\"b\u000a","name":"\u000d"}`},
		{idAndName, false, `\N,NULL`, `{"id":"\\N","name":"NULL"}`},
		{idAndName, false, "1,caf\xe9", "{\"id\":\"1\",\"name\":\"caf\xe9\"}"},
		{idAndName, false, "1,name", `{"id":"1","name":"name"}`},
		{idAndName, false, "ID, Name\n1,a\n\n", `{"id":"1","name":"a"}`},
		{spec.NewCSVLayout('\t', "id", "name"), false, "\ta,b", `{"id":null,"name":"a,b"}`},
		{spec.NewCSVLayout('§', "id", "name"), false, `"§"§é`, `{"id":"§","name":"é"}`},
		{idAndName, true, "id,name\r\n1,a\r\n\r\n2,\r\n", `[{"id":"1","name":"a"},{"id":"2","name":null}]`},
		{idAndName, true, `"id","name"`, `[]`},
		{onlyName, false, "", `{"name":null}`},
		{onlyName, true, "a\n\nb\n", `[{"name":"a"},{"name":null},{"name":"b"}]`},

		{idAndName, false, "1,a,", "has 3 fields, and csv.columns names 2"},
		{idAndName, false, "1;a", "if ';' parts them"},
		{idAndName, true, "1,a\n2", "in line 2, it has 1 field,"},
		{idAndName, false, "", "empty"},
		{idAndName, false, "1,a\n2,b", "split: value"},
		{idAndName, false, "\ufeffid,name\r\n", "a header line"},
		{idAndName, true, "name,id\na,1", "not those of csv.columns"},
		{onlyName, true, "name\na", "may be a header"},
		{idAndName, false, `1, "a"`, "no space comes before"},
		{idAndName, false, `1,"a\"b"`, "is not closed"},
		{onlyName, true, "a\rb", "carriage return"},
		{idAndName, false, `{"id":1,"name":"a"}`, "it is JSON"},
		{idAndName, false, "\xff\xfe1\x00,\x00", "UTF-16"},
		{idAndName, false, strings.Repeat(",", MaxValues), "more than"},
	} {
		v, err := reader.Rows(new(Builder), c.layout, nil, []byte(c.data), c.several)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && string(v.Content()) != c.want {
			t.Errorf("%.40q: got %s and %v, want %s", c.data, v.Content(), err, c.want)
		}
	}
}

func TestACSVKeyIsAnArrayOrItsOnlyField(t *testing.T) {
	t.Parallel()
	for data, want := range map[string]string{`a,"b,c",`: `["a","b,c",null]`, `"a,b"`: "a,b", "a\nb": ""} {
		if v, err := new(CSV).Key(new(Builder), idAndName, []byte(data)); string(v.Content()) != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %s and %v, want %s", data, v.Content(), err, want)
		}
	}
}

// FuzzCSV writes each field back, which must give the data again: so none has changed.
func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"1,a", "\"a\r\n\"\"\",\r\n\n,\"\"\r", "\r\n\"\r\r\n\",b\n", `"a`} {
		f.Add([]byte(seed))
	}
	layout := spec.NewCSVLayout(0, "_", "-") // names that no line is taken for
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := new(CSV).Rows(new(Builder), layout, nil, data, true)
		if err != nil {
			return
		}
		rest := bytes.TrimPrefix(data, byteOrderMark)
		for _, row := range rows.members {
			rest = bytes.TrimLeft(rest, "\r\n")
			for i, field := range row.Value.members {
				text := string(field.Value.Content())
				if field.Value.Kind == Null {
					text = ""
				} else if bytes.HasPrefix(rest, []byte(`"`)) {
					text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
				}
				var found bool
				if rest, found = bytes.CutPrefix(rest, []byte(text+","[i:])); !found {
					t.Fatalf("%q was read as %s", data, rows.Content())
				}
			}
		}
		if len(bytes.Trim(rest, "\r\n")) > 0 {
			t.Fatalf("%q of %q was not read", rest, data)
		}
	})
}
