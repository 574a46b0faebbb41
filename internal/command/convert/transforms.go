package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const stockPackage = "org.apache.kafka.connect.transforms."

// transform is one entry of transforms, as it applies to one topic.
type transform struct {
	*conversion
	// key is transforms.NAME.
	key    string
	record *record
}

func (t transform) option(names ...string) string {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = t.key + "." + name
	}
	return t.get(keys...)
}

func (t transform) fail(format string, args ...any) { t.unconverted(t.key, format, args...) }

var className = regexp.MustCompile(`^[\w.$]+$`)

// applyTransforms runs the chain in its order. It reports whether any records are left.
func (c *conversion) applyTransforms(r *record) bool {
	for _, name := range splitList(c.get("transforms")) {
		t := transform{c, "transforms." + name, r}
		class := t.option("type")
		kind, side, _ := strings.Cut(strings.TrimPrefix(class, stockPackage), "$")
		applies, tombstones, header := t.predicate()
		if !applies {
			continue
		}
		c.applied[t.key] = true
		switch {
		case kind == "Filter" && tombstones == onlyTombstones, class == "io.confluent.connect.transforms.TombstoneHandler":
			t.option("behavior")
			r.tombstones = false
		case kind == "Filter" && header != "":
			r.without = append(r.without, header)
		case kind == "Filter" && tombstones == allRecords:
			return false
		case header != "", tombstones == onlyTombstones, tombstones == noTombstones && side != "Value" && kind != "ValueToKey":
			t.fail("applies to some of a topic's records only, which a route cannot do; it was left out")
		case kind == "RegexRouter":
			t.route()
		case class == "io.debezium.transforms.ExtractNewRecordState", class == "io.debezium.transforms.UnwrapFromEnvelope":
			t.unwrap()
		case kind == "ValueToKey":
			r.key, r.reshaped = r.value.pick(splitList(t.option("fields"))), true
		case kind == "ExtractField" && side == "Value" && t.option("field") == "after" && !r.unwrapped && !r.reshaped:
			r.unwrapped, r.tombstones = true, true // a delete's after is null
		case side == "Key" && t.reshape(kind, &r.key):
		case side == "Value" && t.reshape(kind, &r.value):
			r.reshaped = true
		default:
			if !className.MatchString(class) {
				class = "its type"
			}
			t.fail("%s has no counterpart, and was left out", class)
		}
	}
	return true
}

// recordKind says which of a topic's records a transform applies to.
type recordKind int

const (
	allRecords recordKind = iota
	onlyTombstones
	noTombstones
)

// predicate reports whether the transform applies to the topic, and to which of
// its records: header is one that they must have.
func (t transform) predicate() (applies bool, _ recordKind, header string) {
	name := t.option("predicate")
	negate := t.enabled(t.key + ".negate")
	if name == "" {
		return true, allRecords, ""
	}
	t.get("predicates")
	prefix := "predicates." + name + "."
	switch strings.TrimPrefix(t.get(prefix+"type"), stockPackage+"predicates.") {
	case "RecordIsTombstone":
		if negate {
			return true, noTombstones, ""
		}
		return true, onlyTombstones, ""
	case "HasHeaderKey":
		if header := t.get(prefix + "name"); header != "" && !negate {
			return true, allRecords, header
		}
	case "TopicNameMatches":
		pattern, r := t.get(prefix+"pattern"), t.record
		if whole, err := compileWhole(pattern); err == nil && !hasMark(r.name) {
			return whole.MatchString(r.name) != negate, allRecords, ""
		} else if pattern == r.regex && r.name == r.sample {
			return !negate, allRecords, ""
		}
	}
	t.fail("has a predicate that a route cannot follow, and was left out; under topics.regex, list the topics and convert again")
	return false, allRecords, ""
}

// unwrap follows Debezium's ExtractNewRecordState.
func (t transform) unwrap() {
	r := t.record
	if r.reshaped || r.unwrapped {
		t.fail("follows a transform of Debezium's whole event, whose fields a route cannot reach: check columns")
	}
	r.unwrapped, r.value = true, newPart("value", "")

	const modeKey = ".delete.tombstone.handling.mode"
	old := t.choice(t.key+".delete.handling.mode", "drop", "rewrite", "none")
	keepsTombstones := t.choice(t.key+".drop.tombstones", "true", "false") == "false"
	mode := t.choice(t.key+modeKey, "tombstone", "drop", "rewrite", "rewrite-with-tombstone", "delete-to-tombstone")
	switch {
	case t.connector.has(t.key + modeKey):
		r.tombstones = mode != "drop" && mode != "rewrite" && (r.tombstones || mode != "rewrite-with-tombstone")
	case t.connector.has(t.key+".delete.handling.mode") || t.connector.has(t.key+".drop.tombstones"):
		mode, r.tombstones = old, old == "none" || r.tombstones && keepsTombstones
	default:
		r.tombstones = true
		if t.enabled("delete.enabled") {
			t.note(t.key+modeKey, "is not set, and deletes are applied; older versions of Debezium drop them, as on_delete: ignore does")
		}
	}
	if strings.HasPrefix(mode, "rewrite") {
		r.value.fields["__deleted"] = field{from: deletedFlag}
	}

	prefix := "__"
	if t.connector.has(t.key + ".add.fields.prefix") {
		prefix = t.option("add.fields.prefix")
	}
	for _, pair := range splitPairs(t.option("add.fields")) {
		name, from := prefix+cmp.Or(pair[1], strings.ReplaceAll(pair[0], ".", "_")), pair[0]
		switch inSource, qualified := strings.CutPrefix(from, "source."); {
		case from == "op":
			r.value.fields[name] = field{from: "op"}
		case !qualified && (strings.Contains(from, ".") ||
			slices.Contains([]string{"ts_ms", "ts_us", "ts_ns", "id", "total_order", "data_collection_order"}, from)):
			t.fail("a route reads only op and source.* of an event, so nothing fills %s", name)
		default:
			r.value.fields[name] = field{from: "source" + pathSegment(inSource)}
		}
	}
	t.option("add.headers", "add.headers.prefix", "replace.null.with.default")
	if t.option("route.by.field", "drop.fields.header.name") != "" {
		t.fail("route.by.field and drop.fields have no counterpart; a route with match can pick a table")
	}
}

// deletedFlag stands in a field for the source of __deleted, which no record has.
const deletedFlag = "deleted"
