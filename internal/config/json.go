package config

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxJSONValues bounds a constant, which aliases could make endless.
const maxJSONValues = 2000

// json is v as JSON. A number keeps its digits, and one that JSON cannot spell,
// such as 007, is text.
func (v value) json() string {
	var out strings.Builder
	left := maxJSONValues
	if v.writeJSON(&out, &left); left < 0 {
		v.fail("holds more than %d values", maxJSONValues)
	}
	return out.String()
}

func (v value) writeJSON(out *strings.Builder, left *int) {
	if *left--; *left < 0 {
		return
	}
	separator := ""
	switch {
	case !v.isSet():
		out.WriteString("null")
	case v.is(yaml.SequenceNode):
		out.WriteString("[")
		for _, item := range v.list() {
			out.WriteString(separator)
			item.writeJSON(out, left)
			separator = ","
		}
		out.WriteString("]")
	case v.is(yaml.MappingNode):
		out.WriteString("{")
		for name, item := range v.section().all() {
			out.WriteString(separator + jsonString(name) + ":")
			item.writeJSON(out, left)
			separator = ","
		}
		out.WriteString("}")
	default:
		text, _ := v.text()
		switch plain := v.node.Style == 0; {
		case plain && v.node.ShortTag() == "!!bool":
			out.WriteString(strings.ToLower(text))
		case plain && json.Valid([]byte(v.node.Value)):
			out.WriteString(text)
		default:
			out.WriteString(jsonString(text))
		}
	}
}

func jsonString(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
