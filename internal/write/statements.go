package write

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/sqlscan"
)

// statement is one statement of the user's SQL.
type statement struct {
	text string
	// withAt is where the query named batch goes, or -1 if it cannot have one.
	withAt  int
	hasWith bool
	// namesBatch says that the word is in it, and opaque that it runs code of
	// which that cannot be told.
	namesBatch, opaque bool
}

// over returns the statement with batch standing for a query.
func (s statement) over(batch string) string {
	query := " batch as not materialized (" + batch + ")"
	switch {
	case s.withAt < 0:
		return s.text
	case s.hasWith:
		return s.text[:s.withAt] + query + "," + s.text[s.withAt:]
	}
	return "with" + query + " " + s.text
}

type word struct {
	text string // in lower case
	end  int
}

// parseScript splits SQL at its semicolons, as PostgreSQL would.
func parseScript(sql string) ([]statement, error) {
	var statements []statement
	var words []word
	start := 0
	for at := 0; at <= len(sql); {
		text, err := sqlscan.Next(sql[at:])
		if err != nil {
			return nil, err
		}
		switch {
		case text == ";" || text == "":
			if len(words) > 0 {
				s, err := newStatement(sql[start:at], words)
				if err != nil {
					return nil, fmt.Errorf("statement %d %w", len(statements)+1, err)
				}
				statements = append(statements, s)
			}
			start, words = at+1, nil
		case !sqlscan.IsSpace(text):
			words = append(words, word{strings.ToLower(text), at + len(text) - start})
		}
		at += max(1, len(text))
	}
	if len(statements) == 0 {
		return nil, errors.New("holds no statement")
	}
	return statements, nil
}

func newStatement(text string, words []word) (statement, error) {
	s := statement{text: text, withAt: -1}
	s.namesBatch = slices.ContainsFunc(words, func(w word) bool { return w.text == "batch" || w.text == `"batch"` })
	switch first := words[0]; first.text {
	case "begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release", "prepare", "close", "discard", "copy":
		return s, fmt.Errorf("is a %s, which cannot run inside a batch's transaction: remove it", strings.ToUpper(first.text))
	case "with":
		s.withAt, s.hasWith = first.end, true
		if len(words) > 1 && words[1].text == "recursive" {
			s.withAt = words[1].end
		}
	case "select", "insert", "update", "delete", "merge", "values", "table", "(":
		s.withAt = 0
		s.opaque = first.text == "select" && !s.namesBatch // it is there to call a function
	default:
		s.opaque = s.namesBatch || first.text == "do" || first.text == "call"
	}
	return s, nil
}
