// Package sqlscan cuts SQL into tokens as PostgreSQL does, so that a word or a semicolon
// inside a string or a comment is not taken for code.
package sqlscan

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// token matches what follows in SQL: space or a line comment, an escape string,
// a word, a string, a quoted name, a dollar quote's start, a comment's start, or
// one character.
var token = regexp.MustCompile(`^(?s:\s+|--[^\n\r]*|[eE]'(?:[^'\\]|\\.|'')*'|[\w[:^ascii:]][\w$[:^ascii:]]*|` +
	`'(?:[^']|'')*'|"(?:[^"]|"")*"|\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$|/\*|.)`)

// Next returns the token that sql starts with. A string or a comment is one token.
func Next(sql string) (string, error) {
	text := token.FindString(sql)
	switch {
	case text == "'" || text == `"`:
		return "", fmt.Errorf("a %s is never closed", text)
	case len(text) > 1 && text[0] == '$':
		end := strings.Index(sql[len(text):], text)
		if end < 0 {
			return "", fmt.Errorf("a %s is never closed", text)
		}
		return sql[:end+2*len(text)], nil
	case text == "/*":
		for at, depth := 2, 1; at < len(sql)-1; at++ {
			switch sql[at : at+2] {
			case "/*":
				at, depth = at+1, depth+1
			case "*/":
				if at, depth = at+1, depth-1; depth == 0 {
					return sql[:at+1], nil
				}
			}
		}
		return "", errors.New("a comment is never closed")
	}
	return text, nil
}

// IsSpace reports whether a token is space or a comment.
func IsSpace(token string) bool {
	return strings.TrimSpace(token) == "" || strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*")
}
