// Package convert turns the config of a Kafka Connect JDBC sink into Lockstep's.
//
// A key is carried because some function here reads it. One that nothing reads is
// listed, so none is dropped in silence. No note repeats a value that could be a secret.
package convert

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/command/yamltext"
)

// Input names the files to convert.
type Input struct {
	// File is the connector's config, and Worker the worker's, or empty.
	File, Worker string
	// Brokers replaces those of the files, unless it is empty.
	Brokers string
	// Connector names the connector, where File holds several.
	Connector string
}

// Result is a config, and the fate of every key that it was made from.
type Result struct {
	// Config is the YAML, with all the lists but Carried as comments.
	Config    string     `json:"config"`
	Variables []Variable `json:"variables"`
	// Unconverted is what makes the config write other rows than the connector did.
	Unconverted []Note `json:"unconverted"`
	// Notes are the other keys that were not carried, and differences in behaviour.
	Notes      []Note   `json:"notes"`
	Carried    []string `json:"carried"`
	Irrelevant []string `json:"irrelevant"`
}

// Variable is an environment variable that the config needs.
type Variable struct {
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
}

// Note says something about a key, which may be one that was left at its default.
type Note struct {
	Key  string `json:"key"`
	Text string `json:"message"`
}

type dialect int

const (
	confluent dialect = iota
	cloud
	aiven
	debezium
)

var dialects = map[string]dialect{
	"io.confluent.connect.jdbc.JdbcSinkConnector":  confluent,
	"JdbcSinkConnector":                            confluent,
	"JdbcSink":                                     confluent,
	"PostgresSink":                                 cloud,
	"io.aiven.connect.jdbc.JdbcSinkConnector":      aiven,
	"io.debezium.connector.jdbc.JdbcSinkConnector": debezium,
}

// conversion is the work on one connector.
type conversion struct {
	Result
	connector, worker *settings
	dialect           dialect
	// applied holds the transforms that apply to some topic.
	applied map[string]bool
}

// Convert fails only if the input is not the config of a JDBC sink.
func Convert(in Input) (*Result, error) {
	c := &conversion{applied: map[string]bool{}, Result: Result{
		Variables: []Variable{}, Unconverted: []Note{}, Notes: []Note{}, Carried: []string{}, Irrelevant: []string{},
	}}
	var err error
	if c.connector, c.worker, err = in.read(); err != nil {
		return nil, err
	}
	if c.connector.get("connector.class") == "" {
		if c.connector.get("error_code") != "" {
			return nil, errors.New(in.File + ": holds an error of Connect's REST API, and no config: check the connector's name and the credentials")
		}
		return nil, errors.New(in.File + ": has no connector.class: give one connector's config, as properties, as the JSON of GET /connectors/NAME or as Strimzi's KafkaConnector")
	}
	var known bool
	if c.dialect, known = dialects[c.connector.get("connector.class")]; !known {
		return nil, errors.New(in.File + ": connector.class must name the JDBC sink of Confluent, Aiven or Debezium, or Confluent Cloud's PostgresSink")
	}
	// The short names are those of Debezium's class too.
	if !strings.Contains(c.connector.get("connector.class"), ".") && c.dialect == confluent &&
		slices.ContainsFunc([]string{"connection.username", "primary.key.mode", "schema.evolution", "collection.name.format"}, c.connector.has) {
		c.dialect = debezium
	}

	group, kafka := c.kafka(in.Brokers)
	var doc yamltext.Map
	doc.Add("group", yamltext.Scalar(group))
	if c.choice("errors.tolerance", "none", "all") == "none" {
		doc.Set("on_bad_record", "stop")
	}
	if c.connector.get("errors.deadletterqueue.topic.name") != "" {
		c.note("errors.deadletterqueue.topic.name", "dead letters go to the table lockstep.dead_letters, and to no topic")
	}
	doc.Nest("kafka", kafka)
	doc.Nest("postgres", c.postgres())
	formats := c.formats()
	doc.Nest("schema_registry", formats.registry)
	routes, err := c.routes(formats)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.File, err)
	}
	doc.Add("routes", routes)
	c.account(c.connector)
	c.account(c.worker)
	c.Config = c.comments() + doc.Text(yamltext.Names)
	return &c.Result, nil
}

// reference matches what a config provider would replace, such as ${file:PATH:KEY}.
var reference = regexp.MustCompile(`\$\{[^}]*:[^}]*\}`)

// get returns the first of the connector's keys that is set. The later ones are
// older names.
func (c *conversion) get(keys ...string) (text string) {
	for _, key := range keys {
		if value := c.connector.get(key); reference.MatchString(value) {
			c.unconverted(key, "comes from a config provider: put its value in the file, and convert again")
		} else if strings.ContainsRune(value, 0) {
			c.unconverted(key, "holds a NUL, which PostgreSQL cannot take")
		} else {
			text = cmp.Or(text, value)
		}
	}
	return text
}

// choice returns one of the choices, of which the first is the default.
func (c *conversion) choice(key string, choices ...string) string {
	text := cmp.Or(strings.ToLower(c.get(key)), choices[0])
	if !slices.Contains(choices, text) {
		c.unconverted(key, "is none of %s, and was taken as the first", strings.Join(choices, ", "))
		return choices[0]
	}
	return text
}

func (c *conversion) enabled(key string) bool { return c.choice(key, "false", "true") == "true" }

// variable returns a reference to an environment variable, as it stands in the config.
func (c *conversion) variable(name, meaning string) string {
	if !slices.ContainsFunc(c.Variables, func(v Variable) bool { return v.Name == name }) {
		c.Variables = append(c.Variables, Variable{name, meaning})
	}
	return "${" + name + "}"
}

// textOr is text as it stands in the config, or a variable if it is not at hand.
func (c *conversion) textOr(text, name, meaning string) string {
	if text == "" || reference.MatchString(text) {
		return c.variable(name, meaning)
	}
	return yamltext.Literal(text)
}

func (c *conversion) note(key, format string, args ...any) {
	c.Notes = addNote(c.Notes, key, fmt.Sprintf(format, args...))
}

func (c *conversion) unconverted(key, format string, args ...any) {
	c.Unconverted = addNote(c.Unconverted, key, fmt.Sprintf(format, args...))
}

func addNote(notes []Note, key, text string) []Note {
	if note := (Note{yamltext.OneLine(key), yamltext.OneLine(text)}); !slices.Contains(notes, note) {
		return append(notes, note)
	}
	return notes
}
