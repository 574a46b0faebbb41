package sqlscan

import (
	"errors"
	"slices"
	"strings"
)

// code returns the tokens of sql that are neither space nor comments.
func code(sql string) (tokens []string, _ error) {
	for sql != "" {
		token, err := Next(sql)
		if err != nil {
			return nil, err
		}
		if sql = sql[len(token):]; !IsSpace(token) {
			tokens = append(tokens, token)
		}
	}
	return tokens, nil
}

// CheckExpression returns an error unless sql, with a line's end after it, stays inside
// the parentheses that a statement puts around it, and is one value there.
func CheckExpression(sql string) error {
	tokens, err := code(sql)
	switch {
	case err != nil:
		return err
	case len(tokens) == 0:
		return errors.New("it holds no expression")
	case slices.Contains([]string{"select", "with", "table"}, strings.ToLower(tokens[0])):
		return errors.New("it must be a single expression: put a subquery in parentheses")
	}
	depth := 0
	for _, token := range tokens {
		switch token {
		case "(", "[":
			depth++
		case ")", "]":
			depth--
		case "$":
			return errors.New("it cannot have a parameter: name an input or a column")
		}
		if token == ";" || depth < 0 || token == "," && depth == 0 {
			return errors.New("it must be a single expression, and ends before a " + token)
		}
	}
	if depth > 0 {
		return errors.New("a parenthesis or a bracket is never closed")
	}
	return nil
}

// Mentions reports whether sql has the name as a word or in quotes, whatever it stands for there.
func Mentions(sql, name string) bool {
	tokens, _ := code(sql) // what cannot be read mentions nothing
	quoted := `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	return slices.ContainsFunc(tokens, func(token string) bool { return token == quoted || strings.EqualFold(token, name) })
}
