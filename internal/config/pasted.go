package config

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// noBreakSpaces look like a space, and are letters to YAML.
const noBreakSpaces = "\u00a0\u2007\u202f"

// maxRereadBytes bounds the search for the line that is to blame.
const maxRereadBytes = 4 * maxFileSize

// damage is something that copying from a page or a chat does to a line.
type damage struct {
	pattern *regexp.Regexp
	mend    func(match string) string
	problem string
	// inSyntax means that the damage always breaks the YAML syntax, so it is not suspected
	// in a file that parses.
	inSyntax bool
}

var damages = []damage{
	{
		regexp.MustCompile("^\ufeff? *(```|~~~).*"), func(string) string { return "" },
		"is a Markdown fence; remove it, and the one that pairs with it", true,
	},
	{
		regexp.MustCompile("[" + noBreakSpaces + "]"), func(string) string { return " " },
		"has a no-break space, which YAML does not take for a space; retype the spaces here and in any line like it", false,
	},
	{
		regexp.MustCompile(`^[ -]*\t[ \t]*`), func(indent string) string { return strings.ReplaceAll(indent, "\t", "  ") },
		"is indented with a tab, which YAML forbids; use spaces here and in any line like it", true,
	},
}

// blamePasting names the first damaged line of a config that read has refused,
// or returns nil. The same characters are harmless in a comment or a string, so a
// line is blamed only if mending it changes what read says.
func blamePasting(path string, data []byte, read func([]byte) error) error {
	_, syntaxErr := parseText(path, data)
	lines := strings.Split(string(data), "\n")
	mended, problems := make([]string, len(lines)), make([]string, len(lines))
	for i, line := range lines {
		for _, d := range damages {
			if (syntaxErr != nil || !d.inSyntax) && d.pattern.MatchString(line) {
				line, problems[i] = d.pattern.ReplaceAllStringFunc(line, d.mend), d.problem
			}
		}
		mended[i] = line
	}
	reread := func() error { return read([]byte(strings.Join(mended, "\n"))) }
	whenMended, budget := fmt.Sprint(reread()), maxRereadBytes
	for i, problem := range problems {
		if problem == "" {
			continue
		}
		if budget -= len(data); budget < 0 {
			break
		}
		mended[i] = lines[i]
		if err := reread(); err != nil && err.Error() != whenMended {
			return fmt.Errorf("%s:%d: %s", path, i+1, problem)
		}
	}
	return nil
}

// beginsWithNoBreakSpace reports whether a key or a value without quotes has
// taken in the space that was meant to stand before it.
func beginsWithNoBreakSpace(n *yaml.Node) bool {
	first, _ := utf8.DecodeRuneInString(n.Value)
	return n.Style == 0 && strings.ContainsRune(noBreakSpaces, first)
}
