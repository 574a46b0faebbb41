package config

import (
	"strings"
	"testing"
)

// pasted turns each ~ into a no-break space.
func pasted(text string) string { return strings.ReplaceAll(text, "~", "\u00a0") }

func TestDamageFromPastingIsNamedWithItsLine(t *testing.T) {
	const tab, space, fence = ": is indented with a tab", ": has a no-break space", ": is a Markdown fence"
	for text, want := range map[string]string{
		with("log:\n\tlevel: info"):                                          "2" + tab,
		with("log:\n  level: info\n\tformat: text"):                          "3" + tab,
		with(pasted("log:\n~~level: info\n~~format: text")):                  "2" + space,
		with(pasted("log:\n  level: info\n ~format: text")):                  "3" + space,
		with(pasted("log:\n  level~: info")):                                 "2" + space,
		with(pasted("log:\n  le~vel: info")):                                 "2" + space,
		with("log:\n  level:\u202finfo"):                                     "2" + space,
		with(pasted("group:~hunter2")):                                       "1" + space,
		with(pasted("routes: # a~b\n- topic: a\n-~topic: t")):                "3" + space,
		with(pasted("postgres: {url: host=h, password:~hunter2}")):           "1" + space,
		with(pasted("postgres:\n  url: host=h\n  password: ~hunter2")):       "3" + space,
		with(pasted("routes:\n- topic: t\n  columns:\n   ~a: key")):          "4" + space,
		"```yaml\n" + with("") + "\n```\n":                                   "1" + fence,
		"\r\n~~~\r\n" + strings.ReplaceAll(with("")+"\n~~~\n", "\n", "\r\n"): "2" + fence,
		with("log: {}\n```"):                                                 "2" + fence,
	} {
		_, err := Load(checked(Input{File: file(t, text)}))
		if err == nil || !strings.Contains(err.Error(), "c.yaml:"+want) || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q gives %v, want only %q", text, err, want)
		}
	}
}

func TestTabsSpacesAndFencesThatDoNoHarmAreNotBlamed(t *testing.T) {
	harmless := pasted("routes: [{topic: ~shop, columns: {a~b: {const: '~'}}}]\n# a~b\nx-note: |\n  ```\n  \ta:~b\n  ~c")
	equal(t, loadText(t, with(harmless)).Routes[0].Topic, "shop")
	equal(t, problems(t, Input{File: file(t, with(harmless+"\nlgo: {}"))}), `c.yaml:7: lgo: unknown key; did you mean "log"?`)
}
