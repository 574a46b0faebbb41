// Package table is the database's side of a route. It reads a table's [Shape]
// from the catalog, turns decoded values into the text that each column's type
// takes ([Converter]), gathers that text in [Rows], and writes them.
package table

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
)

// maxName is the length in bytes at which PostgreSQL cuts a name.
const maxName = 63

const namePart = `("(?:[^"\x00]|"")+"|[\w$[:^ascii:]]+)`

var namePattern = regexp.MustCompile(`^(?:` + namePart + `\.)?` + namePart + `$`)

// Name is a table's name, quoted for SQL.
type Name struct{ sql string }

// ParseName reads a name as SQL does: an optional schema and a table, each in
// lower case unless it stands in double quotes.
func ParseName(text string) (Name, error) {
	match := namePattern.FindStringSubmatch(text)
	if match == nil {
		return Name{}, fmt.Errorf(`%q is not a table's name: write it as in SQL, such as orders, shop.orders or "My Orders"`, text)
	}
	var parts pgx.Identifier
	for _, part := range match[1:] {
		switch {
		case part == "":
			continue
		case part[0] == '"':
			part = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		default:
			part = strings.Map(lowerASCII, part)
		}
		if len(part) > maxName {
			return Name{}, fmt.Errorf("the name %q is longer than PostgreSQL's %d bytes: set table to a shorter one", part, maxName)
		}
		parts = append(parts, part)
	}
	return Name{parts.Sanitize()}, nil
}

// String returns the name as it stands in SQL.
func (n Name) String() string { return n.sql }

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

func quoteName(name string) string { return pgx.Identifier{name}.Sanitize() }

var literalEscapes = strings.NewReplacer(`\`, `\\`, `'`, `''`)

// quoteLiteral holds whatever standard_conforming_strings is. It serves
// statements that share a round trip, and so can have no parameters.
func quoteLiteral(text string) string { return "E'" + literalEscapes.Replace(text) + "'" }
