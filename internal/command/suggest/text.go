package suggest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep-sink/lockstep/internal/config"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// SQL returns the CREATE TABLE statement.
func (s *Suggestion) SQL() string {
	name, _ := spec.ParseName(s.Route.Table) // a route has been made with it
	var text strings.Builder
	fmt.Fprintf(&text, "CREATE TABLE %s (\n", name)
	for i, c := range s.Columns {
		fmt.Fprintf(&text, "    %s %s", pgx.Identifier{c.Name}.Sanitize(), c.Type)
		if i < len(s.Columns)-1 || len(s.Route.KeyColumns) > 0 {
			text.WriteString(",")
		}
		if c.Remark != "" {
			text.WriteString(" -- " + c.Remark)
		}
		text.WriteString("\n")
	}
	if key := s.Route.KeyColumns; len(key) > 0 {
		fmt.Fprintf(&text, "    PRIMARY KEY (%s)\n", join(key, func(name string) string { return pgx.Identifier{name}.Sanitize() }))
	}
	return text.String() + ");\n"
}

// Config returns a config file for the route, which reaches the servers as c does.
func (s *Suggestion) Config(c *config.Config, access config.Access) string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	line("group: %s\nkafka:\n  brokers: [%s]", literal(c.Group), join(c.Kafka.Brokers, literal))
	if len(access.TokenCommand) > 0 {
		line("  token_command: [%s]", join(access.TokenCommand, scalar))
	}
	section := func(head, indent string, settings []config.Setting) {
		if len(settings) > 0 {
			line("%s:", head)
		}
		for _, setting := range settings {
			line("%s%s: %s", indent, scalar(setting.Name), alone(setting.Value))
		}
	}
	section("  properties", "    ", access.Properties)
	line("postgres:\n  url: %s", alone(access.PostgresURL))
	section("schema_registry", "  ", access.Registry)

	r, split := s.Route, ""
	if r.Split != nil {
		split = r.Split.Text
	}
	line("routes:\n  - topic: %s", literal(r.Topic))
	for _, setting := range [][2]string{
		{"table", r.Table}, {"format", string(r.Format)}, {"schema_file", r.SchemaFile}, {"message", r.Message},
		{"key_format", string(r.KeyFormat)}, {"key_schema_file", r.KeySchemaFile}, {"key_message", r.KeyMessage},
		{"envelope", string(r.Envelope)}, {"split", split}, {"mode", string(r.Mode)},
	} {
		if setting[1] != "" {
			line("    %s: %s", setting[0], literal(setting[1]))
		}
	}
	if len(r.KeyColumns) > 0 {
		line("    key_columns: [%s]", join(r.KeyColumns, literal))
	}
	if r.CreateTable {
		line("    create_table: true")
	}
	var columns strings.Builder
	for _, c := range s.Columns {
		switch {
		case r.CreateTable && c.From != "":
			fmt.Fprintf(&columns, "      %s: {from: %s, type: %s}\n", scalar(c.Name), literal(c.From), literal(c.Type))
		case r.CreateTable: // or the first record alone would decide
			fmt.Fprintf(&columns, "      %s: {type: %s}\n", scalar(c.Name), literal(c.Type))
		case c.From != "":
			fmt.Fprintf(&columns, "      %s: %s\n", scalar(c.Name), literal(c.From))
		}
	}
	if columns.Len() > 0 {
		text.WriteString("    columns:\n" + columns.String())
	}
	return text.String()
}

var (
	plainScalar = regexp.MustCompile(`^\w([\w./:-]*\w)?$`)
	variable    = regexp.MustCompile(`^\$\{\w+\}$`)
)

// scalar spells text for YAML, on one line and with only printable characters.
func scalar(text string) string {
	switch {
	case plainScalar.MatchString(text) && !strings.EqualFold(text, "null"):
		return text
	case slices.ContainsFunc([]rune(text), func(r rune) bool { return !strconv.IsPrint(r) }):
		return strconv.Quote(text) // YAML has all of Go's escapes
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// alone is scalar for a value that is outside brackets, where a variable needs no quotes.
func alone(text string) string {
	if variable.MatchString(text) {
		return text
	}
	return scalar(text)
}

// literal is scalar for a value in which nothing is to be taken for a reference.
func literal(text string) string { return scalar(strings.ReplaceAll(text, "${", "$${")) }

func join(items []string, spell func(string) string) string {
	spelled := make([]string, len(items))
	for i, item := range items {
		spelled[i] = spell(item)
	}
	return strings.Join(spelled, ", ")
}
