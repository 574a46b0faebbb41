package write

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// rank numbers the rows' keys, so that equal keys have the same number, below
// the count of rows. If a key repeats and there is a version column, it also
// numbers the versions in their order.
//
// Text decides where it can. For other keys, such as 1.0 and 1.00 or a citext,
// only PostgreSQL knows which are equal, and asking it takes two round trips.
func (s *staging) rank(ctx context.Context, conn *pgconn.PgConn) (keys, versions []int32, err error) {
	if s.rows.Len() == 1 {
		return []int32{0}, nil, nil
	}
	keys, distinct := s.rankByText()
	if keys != nil && (s.VersionCell < 0 || distinct == len(keys)) {
		return keys, nil, nil
	}
	return s.rankOnServer(ctx, conn)
}

// rankByText returns nil if two spellings could be one key.
func (s *staging) rankByText() (keys []int32, distinct int) {
	// All keys go into one string, which the map's keys are then parts of.
	var text []byte
	ends := make([]int, s.rows.Len())
	for row := range ends {
		for _, cell := range s.KeyCells {
			var ok bool
			if text, ok = appendCanonical(text, s.Columns[cell], s.rows.Cell(row, cell)); !ok {
				return nil, 0
			}
		}
		ends[row] = len(text)
	}
	all, start := string(text), 0
	numbers := make(map[string]int32, len(ends))
	keys = make([]int32, len(ends))
	for row, end := range ends {
		number, seen := numbers[all[start:end]]
		if !seen {
			number = int32(len(numbers))
			numbers[all[start:end]] = number
		}
		keys[row], start = number, end
	}
	return keys, len(numbers)
}

// appendCanonical appends the one spelling that all equal values of the column
// share, and reports false if it does not know it. cell ends in a tab.
func appendCanonical(dst []byte, c *shape.Column, cell []byte) ([]byte, bool) {
	value := cell[:len(cell)-1]
	switch c.Equality {
	case shape.IntegerEquality:
		digits := bytes.TrimPrefix(value, []byte("-"))
		plain := len(digits) > 0 && digits[0] >= '1' && digits[0] <= '9' || string(value) == "0"
		return append(dst, cell...), plain
	case shape.TextEquality: // a varchar drops trailing spaces that do not fit
		return append(dst, cell...), !bytes.HasSuffix(value, []byte(" "))
	case shape.UUIDEquality:
		for _, b := range cell {
			if 'A' <= b && b <= 'Z' {
				b += 'a' - 'A'
			}
			if b != '-' && b != '{' && b != '}' {
				dst = append(dst, b)
			}
		}
		return dst, true
	}
	return dst, false
}

func (s *staging) rankOnServer(ctx context.Context, conn *pgconn.PgConn) (keys, versions []int32, err error) {
	cells := slices.Clone(s.KeyCells)
	var order []string
	for _, cell := range s.KeyCells {
		order = append(order, spec.QuoteName(s.Columns[cell].Name))
	}
	version := "0"
	if s.VersionCell >= 0 {
		version = "dense_rank() over (order by " + spec.QuoteName(s.Columns[s.VersionCell].Name) + ")"
		if !slices.Contains(cells, s.VersionCell) {
			cells = append(cells, s.VersionCell)
		}
	}
	columns, identity := []string{s.roundColumn + " integer"}, ""
	for _, cell := range cells {
		c := s.Columns[cell]
		columns, identity = append(columns, spec.QuoteName(c.Name)+" "+c.BaseType+c.Collation), fmt.Sprint(identity, c.TypeOID, " ")
	}
	stage := newStage(columns, "", identity, isBulk(s.rows))
	_, err = stage.load(ctx, conn, settingsSQL(s.zone), "", s.rows.Len(), func(dst []byte, row int) []byte {
		dst = appendNumber(dst, row)
		for _, cell := range cells {
			if text := s.rows.Cell(row, cell); len(text) > 0 {
				dst = append(dst, text...)
			} else {
				dst = append(dst, shape.NullCell...)
			}
		}
		return dst
	})
	if err != nil {
		return nil, nil, err
	}

	ranks := [3][]int32{}
	result := conn.ExecParams(ctx, fmt.Sprintf("select %s, dense_rank() over (order by %s) - 1, %s from %s order by 1",
		s.roundColumn, strings.Join(order, ", "), version, stage.name), nil, nil, nil, nil)
	for result.NextRow() {
		for i, text := range result.Values() {
			n, _ := strconv.Atoi(string(text)) // the server's own integers
			ranks[i] = append(ranks[i], int32(n))
		}
	}
	if _, err := result.Close(); err != nil {
		return nil, nil, err
	}
	if s.spent = stage.release; s.VersionCell < 0 {
		return ranks[1], nil, nil
	}
	return ranks[1], ranks[2], nil
}
