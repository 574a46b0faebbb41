package spec

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// Root is the part of a record where a [Source] starts.
type Root uint8

// The roots, named as in a config.
const (
	RootValue Root = iota
	RootKey
	RootHeader
	RootHeaders
	RootTopic
	RootPartition
	RootOffset
	RootTimestamp
	// RootItem and RootIndex are an element of a split record, and its place.
	RootItem
	RootIndex
	// RootSource and RootOp are the metadata of a change event.
	RootSource
	RootOp
	// RootChangeTime is the time that a history gives a change by default. A config cannot name it.
	RootChangeTime
)

var roots = map[string]Root{
	"value": RootValue, "key": RootKey, "header": RootHeader, "headers": RootHeaders,
	"topic": RootTopic, "partition": RootPartition, "offset": RootOffset, "timestamp": RootTimestamp,
	"item": RootItem, "index": RootIndex, "source": RootSource, "op": RootOp,
}

// Source names one value of a record, such as value.items[0].sku.
type Source struct {
	// Text is how the config spells it.
	Text string
	Root Root
	// Header is the header's name under RootHeader.
	Header string
	// Path leads into the value, the key or the item. It is empty for the whole.
	Path []Selector
	// Else is read where this one finds nothing. Only a column's source has one.
	Else *Source
}

// Each yields s, which may be nil, and the sources that are read in its place.
func (s *Source) Each() iter.Seq[*Source] {
	return func(yield func(*Source) bool) {
		for at := s; at != nil && yield(at); at = at.Else {
		}
	}
}

// String spells the source, with those that are read in its place.
func (s *Source) String() string {
	if s.Else == nil {
		return s.Text
	}
	return s.Text + " or " + s.Else.String()
}

// Selector is one link of a path: an array's element if Index is not negative,
// and otherwise the field called Name.
type Selector struct {
	Name  string
	Index int
}

// ParseSource reads a source as a config spells it. A name that holds a dot, a
// bracket or a quote stands in double quotes, with each quote doubled.
func ParseSource(text string) (*Source, error) {
	source, err := parseSource(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a source: %w", text, err)
	}
	source.Text = text
	return &source, nil
}

// MustSource is [ParseSource] for a text that the program itself spells.
func MustSource(text string) *Source {
	source, err := ParseSource(text)
	if err != nil {
		panic(err)
	}
	return source
}

func parseSource(text string) (Source, error) {
	word, rest := cutName(text)
	root, ok := roots[word]
	if !ok {
		return Source{}, errors.New("start with value, key, header.NAME, headers, topic, partition, offset, timestamp, item, index, source or op, as in value.a.b")
	}
	switch {
	case root == RootValue || root == RootKey || root == RootItem || root == RootSource:
		path, err := parsePath(rest)
		return Source{Root: root, Path: path}, err
	case root == RootHeader:
		name, err := parseHeader(rest)
		return Source{Root: root, Header: name}, err
	case rest != "":
		return Source{}, fmt.Errorf("%s has no parts", word)
	}
	return Source{Root: root}, nil
}

// parseHeader takes all the rest as the name, since headers are flat and often
// have dots in their names.
func parseHeader(rest string) (string, error) {
	name, ok := strings.CutPrefix(rest, ".")
	if !ok || name == "" {
		return "", errors.New("name the header, as in header.trace-id")
	}
	if name[0] != '"' {
		return name, nil
	}
	name, rest, err := cutQuoted(name)
	if err == nil && rest != "" {
		err = errors.New("a header has no parts")
	}
	return name, err
}

func parsePath(rest string) ([]Selector, error) {
	var path []Selector
	for rest != "" {
		selector := Selector{Index: -1}
		switch {
		case strings.HasPrefix(rest, `."`):
			var err error
			if selector.Name, rest, err = cutQuoted(rest[1:]); err != nil {
				return nil, err
			}
		case rest[0] == '.':
			if selector.Name, rest = cutName(rest[1:]); selector.Name == "" {
				return nil, errors.New("a name must follow each dot")
			}
		case rest[0] == '[':
			digits, after, closed := strings.Cut(rest[1:], "]")
			index, err := strconv.ParseUint(digits, 10, 31)
			if !closed || err != nil {
				return nil, errors.New("brackets hold an index from 0, as in value.items[0]")
			}
			selector.Index, rest = int(index), after
		default:
			return nil, errors.New(`put a name with a dot, a bracket or a quote in double quotes, as in value."a.b"`)
		}
		path = append(path, selector)
	}
	return path, nil
}

func cutName(text string) (name, rest string) {
	if end := strings.IndexAny(text, `.[]"`); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

func cutQuoted(text string) (name, rest string, err error) {
	for i := 1; i < len(text); i++ {
		if text[i] != '"' {
			continue
		}
		if !strings.HasPrefix(text[i+1:], `"`) {
			return strings.ReplaceAll(text[1:i], `""`, `"`), text[i+1:], nil
		}
		i++
	}
	return "", "", errors.New("a quote is not closed")
}
