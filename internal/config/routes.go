package config

import (
	"cmp"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // time_zone must not depend on the host's zone files

	"go.yaml.in/yaml/v4"

	"github.com/lockstep-sink/lockstep/internal/decode"
)

const (
	// firstRoute is the route that flags describe.
	firstRoute = "routes[0]"
	// maxIdentifier is the length at which PostgreSQL cuts a name in silence.
	maxIdentifier = 63
)

var (
	topicName    = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)
	topicToTable = strings.NewReplacer(".", "_", "-", "_")
)

func readRoutes(v value) []Route {
	items := v.list()
	var flag string
	for _, f := range Flags {
		if _, given := v.r.in.Flags[f.Name]; given && strings.HasPrefix(f.key, firstRoute) {
			flag = f.Name
		}
	}
	switch {
	case v.isSet() && !v.is(yaml.SequenceNode):
		return nil
	case len(items) > 1 && flag != "":
		v.fail("has %d routes, and --%s cannot tell which one to change", len(items), flag)
	case len(items) == 0:
		items = []value{{r: v.r, key: firstRoute, line: v.line}}
	}

	var routes []Route
	byTopic, byDefaultTable := map[string]string{}, map[string]string{}
	for _, item := range items {
		s := item.section()
		route := readRoute(s)
		if other, taken := byTopic[route.Topic]; taken && route.Topic != "" {
			s.get("topic").fail("is also the topic of %s, and a topic has one route", other)
			continue
		}
		byTopic[route.Topic] = item.key
		if table := s.get("table"); !table.isSet() && route.Topic != "" {
			route.Table = topicToTable.Replace(strings.ToLower(route.Topic))
			if other, taken := byDefaultTable[route.Table]; taken {
				table.fail("is required here: the topics of this route and of %s give the same name", other)
			} else if len(route.Table) > maxIdentifier {
				table.fail("is required here: the topic's name is longer than a table's %d bytes", maxIdentifier)
			}
			byDefaultTable[route.Table] = item.key
		}
		routes = append(routes, route)
	}
	return routes
}

func readRoute(s *section) Route {
	s.get("format").oneOf("json")
	s.get("mode").oneOf("insert")
	return Route{
		Topic:              readTopic(s.get("topic")),
		Table:              s.get("table").name(),
		Columns:            readColumns(s.get("columns")),
		RejectUnknown:      s.get("unknown_fields").oneOf("ignore", "reject") == "reject",
		ReplaceInvalidText: s.get("invalid_text").oneOf("reject", "replace") == "replace",
		TimeZone:           readTimeZone(s.get("time_zone")),
	}
}

func readTopic(v value) string {
	topic := v.required().name()
	if topic != "" && !topicName.MatchString(topic) {
		v.fail("must be one topic's name: up to 249 letters, digits, dots, _ and -")
		return ""
	}
	return topic
}

func readTimeZone(v value) string {
	name := cmp.Or(v.name(), "UTC")
	// Local would make the rows depend on the host that wrote them.
	if _, err := time.LoadLocation(name); err != nil || name == "Local" {
		v.fail("must be the IANA name of a zone, such as UTC or Europe/Paris")
	}
	return name
}

func readColumns(v value) map[string]Column {
	var columns map[string]Column
	for name, column := range v.section().all() {
		if columns == nil {
			columns = map[string]Column{}
		}
		columns[name] = readColumn(column)
	}
	return columns
}

func readColumn(v value) Column {
	if !v.is(yaml.MappingNode) {
		if !v.is(yaml.ScalarNode) {
			v.fail("must be a source such as value.a.b, skip, or a map with from or const")
			return Column{}
		}
		source := v.name()
		if source == "skip" {
			return Column{Skip: true}
		}
		return Column{From: checkSource(v, source)}
	}

	s := v.section()
	from, constant, unit, layout := s.get("from"), s.get("const"), s.get("unit"), s.get("layout")
	c := Column{
		From:   checkSource(from, from.name()),
		Skip:   s.get("skip").boolean(false),
		Layout: layout.name(),
	}
	if s.has("const") {
		c.Const = constant.json()
	}
	if unit.isSet() {
		c.Unit = unit.oneOf("s", "ms", "us", "ns", "days")
	}
	switch {
	case count(from.isSet(), s.has("const"), c.Skip) > 1:
		v.fail("takes only one of from, const and skip")
	case c.Skip && (unit.isSet() || layout.isSet()):
		v.fail("is skipped, so it takes no unit or layout")
	case unit.isSet() && layout.isSet():
		v.fail("takes a unit, for numbers, or a layout, for text, but not both")
	}
	return c
}

func checkSource(v value, source string) string {
	if source != "" {
		if _, err := decode.ParseSource(source); err != nil {
			v.fail("%v", err)
		}
	}
	return source
}

func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
