package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	errReference = errors.New("has a ${ that begins none of ${VAR}, ${VAR:-default} and ${file:PATH}; write $${ for a literal ${")
)

// expand replaces the references in text. What they stand for is not searched
// again, so a secret may hold any characters. Paths are relative to dir.
func expand(text, dir string) (string, error) {
	var out strings.Builder
	var problems []error
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			return out.String() + text, errors.Join(problems...)
		}
		if literal, escaped := strings.CutSuffix(before, "$"); escaped {
			out.WriteString(literal + "${")
			text = after
			continue
		}
		end := closingBrace(after)
		if end < 0 {
			return "", errors.Join(append(problems, errReference)...)
		}
		replacement, err := lookUp(after[:end], dir)
		problems = append(problems, err)
		out.WriteString(before + replacement)
		text = after[end+1:]
	}
}

// closingBrace finds the } that matches a { just before text, or returns -1.
func closingBrace(text string) int {
	depth := 1
	for i, c := range text {
		switch c {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// lookUp gives what ${ref} stands for.
func lookUp(ref, dir string) (string, error) {
	if path, isFile := strings.CutPrefix(ref, "file:"); isFile {
		path, err := expand(path, dir)
		if err != nil {
			return "", err
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		data, err := readFile(path)
		return strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n"), err
	}
	name, fallback, hasFallback := strings.Cut(ref, ":-")
	if !variableName.MatchString(name) {
		return "", errReference
	}
	text, isSet := os.LookupEnv(name)
	switch {
	case text == "" && hasFallback:
		return expand(fallback, dir)
	case !isSet:
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	return text, nil
}
