package config

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/lockstep-sink/lockstep/internal/routing"
)

// Access is how a file says to reach the servers, in a form that may be printed:
// references are not expanded, and one stands in for each secret.
type Access struct {
	Properties, Registry []Setting
	TokenCommand         []string
	PostgresURL          string
	// Variables are those that stand in for secrets that the file spells out.
	Variables []string
}

// Setting is a key with its value as a file has it.
type Setting struct{ Name, Value string }

var (
	// A reference with a default is left out, since the default may be a secret.
	bareReference = regexp.MustCompile(`^\$\{(\w+|file:[^{}]+)\}$`)
	secretKey     = regexp.MustCompile(`(?i)pass|secret|pem$|ssl_|jaas|config$|private|token$|cmd$|extensions$`)
)

func readAccess(top *section) Access {
	a := Access{PostgresURL: "${DATABASE_URL}"}
	if url := top.peek("postgres").get("url"); url.is(yaml.ScalarNode) && bareReference.MatchString(url.node.Value) {
		a.PostgresURL = url.node.Value
	}
	kafka := top.peek("kafka")
	a.Properties = a.settings(kafka.peek("properties"), "KAFKA_")
	a.Registry = a.settings(top.peek("schema_registry"), "SCHEMA_REGISTRY_")
	if command := kafka.get("token_command"); command.isSet() {
		for i, word := range command.items() {
			if word.is(yaml.ScalarNode) {
				a.TokenCommand = append(a.TokenCommand, a.printable(word.node.Value, i > 0, "KAFKA_TOKEN_ARGUMENT_"+strconv.Itoa(i)))
			}
		}
	}
	return a
}

func (a *Access) settings(s *section, prefix string) (settings []Setting) {
	for name, v := range s.all() {
		if v.is(yaml.ScalarNode) {
			variable := prefix + strings.ToUpper(routing.Identifier(name))
			settings = append(settings, Setting{name, a.printable(v.node.Value, secretKey.MatchString(name), variable)})
		}
	}
	return settings
}

func (a *Access) printable(text string, secret bool, variable string) string {
	// A URL may hold a password after its user, or a key in its query.
	secret = secret || strings.Contains(text, "://") && strings.ContainsAny(text, "@?")
	if text == "" || !secret || bareReference.MatchString(text) {
		return text
	}
	a.Variables = append(a.Variables, variable)
	return "${" + variable + "}"
}

// peek returns a section whose unknown keys are for another reading to report.
func (s *section) peek(name string) *section {
	sub := s.get(name).section()
	s.r.sections = s.r.sections[:len(s.r.sections)-1]
	return sub
}
