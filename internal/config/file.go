package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

const maxFileSize = 4 << 20

// readFile is os.ReadFile with a bound.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	return data, err
}

// parseText returns the root of the file at path, or nil if it is empty.
func parseText(path string, data []byte) (*yaml.Node, error) {
	root, err := parse(data)
	if err != nil && !bytes.ContainsAny(data, standIns) {
		root, err = parse(reference.ReplaceAllFunc(data, func(ref []byte) []byte {
			return []byte(hide.Replace(string(ref)))
		}))
		restore(root)
	}
	if err != nil {
		return nil, syntaxError(path, err)
	}
	return root, nil
}

// People write [${BROKERS}], which is not YAML: inside [] and {} a brace ends a
// value. So a file that does not parse gets a second try, with the punctuation
// of its references swapped for private-use characters.
const standIns = "\uE000\uE001\uE002"

var (
	reference = regexp.MustCompile(`\$\{(?:[^{}\n]|\{[^{}\n]*\})*\}`)
	hide      = strings.NewReplacer("{", "\uE000", "}", "\uE001", ",", "\uE002")
	unhide    = strings.NewReplacer("\uE000", "{", "\uE001", "}", "\uE002", ",")
)

func restore(n *yaml.Node) {
	if n == nil {
		return
	}
	n.Value = unhide.Replace(n.Value)
	for _, child := range n.Content {
		restore(child)
	}
}

func parse(data []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) == 0 || resolve(document.Content[0]) == nil {
			continue
		}
		if root != nil {
			return nil, &yaml.LoadError{Message: "a second document begins, and a config is one", Mark: yaml.Mark{Line: document.Line}}
		}
		root = document.Content[0]
	}
}

func syntaxError(path string, err error) error {
	bad, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s: not valid YAML", path)
	}
	reason := bad.Message
	if strings.Contains(reason, "anchor") {
		// The parser quotes the name, which may be a password that begins with *.
		reason = "an alias names no anchor; put a value that begins with * in quotes"
	}
	if bad.Mark.Line == 0 {
		return fmt.Errorf("%s: not valid YAML: %s", path, reason)
	}
	if from := bad.ContextMark.Line; from != 0 && from != bad.Mark.Line {
		reason += fmt.Sprintf(", %s that begins on line %d", bad.ContextMsg, from)
	}
	return fmt.Errorf("%s:%d: not valid YAML: %s", path, bad.Mark.Line, reason)
}

// resolve follows an alias, and gives nil for null.
func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n == nil || n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" {
		return nil
	}
	return n
}
