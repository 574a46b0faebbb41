package manual

import (
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/command/wiring"
	"github.com/lockstep-sink/lockstep/internal/config"
)

// least is the smallest config, by section.
var least = map[string]string{
	"group":    "shop",
	"kafka":    "{brokers: 'localhost:9092'}",
	"postgres": "{url: 'postgres://localhost/shop'}",
	"routes":   "[{topic: orders}]",
}

var (
	topLevelKey = regexp.MustCompile(`(?m)^(group|on_bad_record|max_bad_in_a_row|kafka|postgres|batch|schema_registry|http|log|routes):`)
	variable    = regexp.MustCompile(`\$\{(\w+)\}`)
	secretFile  = regexp.MustCompile(`/run/secrets/\w+`)
)

// complete makes a config of a block. One with a group is whole already. Any
// other is some sections, a list of routes, or the keys of one route.
func complete(text string) string {
	has := func(key string) bool { return strings.Contains("\n"+text, "\n"+key+":") }
	switch {
	case has("group"):
		return text
	case strings.HasPrefix(text, "- "):
		text = "routes:\n" + text
	case !topLevelKey.MatchString(text):
		if !has("topic") && !has("topic_pattern") {
			text += "topic: orders\n"
		}
		text = "routes:\n- " + strings.ReplaceAll(text, "\n", "\n  ") + "\n"
	}
	for key, value := range least {
		if !has(key) {
			text += key + ": " + value + "\n"
		}
	}
	return text
}

func TestEveryConfigLoads(t *testing.T) {
	secret := writeFile(t, "secret", "secret")
	for _, b := range blocksOf(t, "yaml") {
		for _, match := range variable.FindAllStringSubmatch(b.text, -1) {
			t.Setenv(match[1], "localhost:9092") // which also serves as a name or a secret
		}
		t.Setenv("DATABASE_URL", "postgres://localhost/shop")
		text := secretFile.ReplaceAllLiteralString(complete(b.text), secret)
		// The driver reads the authority's file, which only the reader's machine has.
		text = strings.ReplaceAll(text, "sslrootcert=/etc/sink/ca.crt", "sslrootcert=system")
		if _, err := config.Load(config.Input{File: writeFile(t, "sink.yaml", text), Checks: wiring.Checks}); err != nil {
			t.Errorf("%s: %v\nThe block was read as:\n%s", b.place, err, text)
		}
	}
}
