// Package config reads the sink's YAML file and the flags that stand in for it.
//
// A key is known because some function here asks for it: adding one is a call
// of get in the function that reads its section, and a row in
// docs/configuration.md or docs/routes.md. Reading goes on after a problem, so
// that all are reported at once. No message repeats a value, since any may be a secret.
package config

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.yaml.in/yaml/v4"

	"github.com/lockstep-sink/lockstep/internal/spec"
	"github.com/lockstep-sink/lockstep/sink"
)

// Config is a checked configuration.
type Config struct {
	// Sink is the engine's config. What the user left out is zero, so that the
	// engine's defaults are the only ones.
	Sink sink.Config
	// Pool says how to connect to PostgreSQL.
	Pool     *pgxpool.Config
	Log      Log
	Routes   []spec.Route
	Registry spec.Registry
	// Listen is the address of the HTTP server, or empty for none.
	Listen string
	// StartGroup is the group that start_from names, if it names one.
	StartGroup string
}

// Log says what is logged, and how.
type Log struct {
	Level slog.Level
	JSON  bool
}

// Input is where a configuration comes from.
type Input struct {
	// File is the path of the YAML file, or empty if there is none.
	File string
	// Flags holds, by name, those of [Flags] that were given. Each replaces its
	// key in the file.
	Flags map[string]string
}

// Flag is a command-line flag that sets one key.
type Flag struct {
	Name, Usage string
	// List means that the flag may be repeated, and its values joined by commas.
	List bool
	// Switch means that the flag alone says true.
	Switch bool
	key    string
}

// Flags are enough for one plain route.
var Flags = []Flag{
	{Name: "brokers", key: "kafka.brokers", List: true, Usage: "Kafka's brokers, as `host:port`, separated by commas"},
	{Name: "topic", key: firstRoute + ".topic", Usage: "the `topic` to read"},
	{Name: "group", key: "group", Usage: "the consumer `group`, and the key of the stored offsets"},
	{Name: "postgres", key: "postgres.url", Usage: "PostgreSQL's `URL`"},
	{Name: "table", key: firstRoute + ".table", Usage: "the `table` to fill, as in SQL (default: the topic's name)"},
	{Name: "mode", key: firstRoute + ".mode", Usage: "the `mode` of writing: insert, insert_ignore, update, upsert or replace"},
	{Name: "create-table", key: firstRoute + ".create_table", Switch: true, Usage: "create the table if it is missing"},
}

// Load reads a whole configuration. Its error has one line for each problem.
func Load(in Input) (*Config, error) { return load(in, readAll) }

func readAll(top *section, c *Config) {
	readEngine(top, &c.Sink)
	c.StartGroup = readStartGroup(top)
	c.Registry = readRegistry(top.get("schema_registry").section())
	c.Listen = readHTTP(top.get("http").section())
	c.setRoutes(readRoutes(top.get("routes")))
}

func (c *Config) setRoutes(routes []spec.Route) {
	c.Routes = routes
	for _, route := range routes {
		if route.TopicPattern != "" {
			c.Sink.TopicPatterns = append(c.Sink.TopicPatterns, sink.TopicPattern{Regexp: route.TopicPattern, Exclude: route.ExcludeTopics})
		} else if !slices.Contains(c.Sink.Topics, route.Topic) {
			c.Sink.Topics = append(c.Sink.Topics, route.Topic)
		}
	}
}

// readStartGroup takes a second look at start_from, since [sink.Start] does not
// show its group.
func readStartGroup(top *section) string {
	start := top.peek("kafka").get("start_from")
	if !start.is(yaml.MappingNode) {
		return ""
	}
	name, _ := top.peek("kafka").peek("start_from").get("group").word()
	return name
}

// peek returns a section whose unknown keys are for another reading to report.
func (s *section) peek(name string) *section {
	sub := s.get(name).section()
	s.r.sections = s.r.sections[:len(s.r.sections)-1]
	return sub
}

// LoadDatabase reads only the sections postgres and log, so that a job which
// never meets Kafka needs neither its keys nor its secrets.
func LoadDatabase(in Input) (*Config, error) {
	return load(in, func(top *section, _ *Config) { top.partial = true })
}

func load(in Input, readRest func(top *section, c *Config)) (*Config, error) {
	return loadSections(in, func(top *section, c *Config) {
		readPostgres(top.get("postgres").section(), c)
		readRest(top, c)
	})
}

func loadSections(in Input, readRest func(top *section, c *Config)) (*Config, error) {
	if in.File == "" {
		return readSections(in, nil, readRest)
	}
	data, err := readFile(in.File)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	c, err := readSections(in, data, readRest)
	if err != nil {
		return nil, cmp.Or(blamePasting(in.File, data, func(mended []byte) error {
			_, err := readSections(in, mended, readRest)
			return err
		}), err)
	}
	return c, nil
}

func readSections(in Input, data []byte, readRest func(top *section, c *Config)) (*Config, error) {
	r := &reader{in: in}
	root, err := parseText(in.File, data)
	if err != nil {
		return nil, err
	}
	top := value{r: r, node: root, line: 1}.section()
	c := &Config{Log: readLog(top.get("log").section())}
	readRest(top, c)
	if err := r.finish(); err != nil {
		return nil, err
	}
	return c, nil
}

func readLog(s *section) Log {
	levels := map[string]slog.Level{
		"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError,
	}
	return Log{
		Level: levels[s.get("level").oneOf("info", "debug", "warn", "error")],
		JSON:  s.get("format").oneOf("text", "json") == "json",
	}
}
