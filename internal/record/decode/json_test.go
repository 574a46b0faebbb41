package decode

import (
	"strings"
	"testing"
)

func TestJSONNamesTheSlipsThatPeopleMake(t *testing.T) {
	for data, want := range map[string]string{
		"{\"n\":1,\r\n}":     "comma",
		"// note\n{}":        "comment",
		"```json\n{}\n```":   "Markdown",
		`{'n':1}`:            "quotation mark",
		`{"n":None}`:         "Python",
		"{\"s\":\"a\nb\"}":   "line break",
		`{"s":"C:\dir"}`:     "backslash",
		"\xfe\xff\x00{\x00}": "UTF-16",
	} {
		if _, err := new(Decoder).JSON([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}
