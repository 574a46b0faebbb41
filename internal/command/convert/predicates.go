package convert

import "strings"

// recordKind says which of a topic's records a transform applies to.
type recordKind int

const (
	allRecords recordKind = iota
	noRecords
	onlyTombstones
	noTombstones
	// byHeader are those that pass the transform's header test.
	byHeader
	unknownRecords
)

// headerTest is HasHeaderKey.
type headerTest struct {
	name   string
	negate bool
}

func (h headerTest) sql() string {
	if h.negate {
		return "not " + headersHole + " ? " + quoteText(h.name)
	}
	return headersHole + " ? " + quoteText(h.name)
}

// predicate returns the records that the transform applies to.
func (t *transform) predicate() recordKind {
	name, r := t.option("predicate"), t.record
	negate := t.enabled(t.key + ".negate")
	if name == "" {
		return allRecords
	}
	t.get("predicates")
	prefix := "predicates." + name + "."
	either := func(holds bool, yes, no recordKind) recordKind {
		if holds != negate {
			return yes
		}
		return no
	}
	switch strings.TrimPrefix(t.get(prefix+"type"), stockPackage+"predicates.") {
	case "RecordIsTombstone":
		return either(true, onlyTombstones, noTombstones)
	case "HasHeaderKey":
		if header := t.get(prefix + "name"); header != "" && !r.addedHeaders {
			t.header = &headerTest{header, negate}
			return byHeader
		}
	case "TopicNameMatches":
		pattern := t.get(prefix + "pattern")
		if whole, err := compileWhole(pattern); err == nil && pattern != "" && !hasMark(r.name) {
			return either(whole.MatchString(r.name), allRecords, noRecords)
		} else if pattern != "" && pattern == r.regex && r.name == r.sample {
			return either(true, allRecords, noRecords)
		}
	}
	return unknownRecords
}
