package table

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// rank numbers the rows' keys, so that equal keys have the same number, below
// the count of rows. If a key repeats and there is a version column, it also
// numbers the versions in their order.
//
// Text decides where it can. For other keys, such as 1.0 and 1.00 or a citext,
// only PostgreSQL knows which are equal, and asking it takes two round trips.
func (s *staging) rank(ctx context.Context, conn *pgconn.PgConn) (keys, versions []int32, err error) {
	if s.rows.count == 1 {
		return []int32{0}, nil, nil
	}
	keys, distinct := s.rankByText()
	if keys != nil && (s.version < 0 || distinct == len(keys)) {
		return keys, nil, nil
	}
	return s.rankOnServer(ctx, conn)
}

// rankByText returns nil if two spellings could be one key.
func (s *staging) rankByText() (keys []int32, distinct int) {
	// All keys go into one string, which the map's keys are then parts of.
	var text []byte
	ends := make([]int, s.rows.count)
	for row := range ends {
		for _, cell := range s.key {
			var ok bool
			if text, ok = s.columns[cell].appendCanonical(text, s.rows.cell(row, cell)); !ok {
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
func (c *Column) appendCanonical(dst, cell []byte) ([]byte, bool) {
	value := cell[:len(cell)-1]
	switch c.equality {
	case "integer":
		digits := bytes.TrimPrefix(value, []byte("-"))
		plain := len(digits) > 0 && digits[0] >= '1' && digits[0] <= '9' || string(value) == "0"
		return append(dst, cell...), plain
	case "text": // a varchar drops trailing spaces that do not fit
		return append(dst, cell...), !bytes.HasSuffix(value, []byte(" "))
	case "uuid":
		for _, b := range cell {
			if b != '-' && b != '{' && b != '}' {
				dst = append(dst, byte(lowerASCII(rune(b))))
			}
		}
		return dst, true
	}
	return dst, false
}

func (s *staging) rankOnServer(ctx context.Context, conn *pgconn.PgConn) (keys, versions []int32, err error) {
	cells := slices.Clone(s.key)
	var order []string
	for _, cell := range s.key {
		order = append(order, spec.QuoteName(s.columns[cell].Name))
	}
	version := "0"
	if s.version >= 0 {
		version = "dense_rank() over (order by " + spec.QuoteName(s.columns[s.version].Name) + ")"
		if !slices.Contains(cells, s.version) {
			cells = append(cells, s.version)
		}
	}
	columns, identity := []string{s.step + " integer"}, ""
	for _, cell := range cells {
		c := s.columns[cell]
		columns, identity = append(columns, spec.QuoteName(c.Name)+" "+c.baseType+c.collation), fmt.Sprint(identity, c.typeOID, " ")
	}
	stage := newStage(columns, "", identity)
	err = stage.load(ctx, conn, settingsSQL(s.Zone), s.rows.count, func(dst []byte, row int) []byte {
		dst = append(strconv.AppendInt(dst, int64(row), 10), '\t')
		for _, cell := range cells {
			if text := s.rows.cell(row, cell); len(text) > 0 {
				dst = append(dst, text...)
			} else {
				dst = append(dst, nullCell...)
			}
		}
		return dst
	})
	if err != nil {
		return nil, nil, err
	}

	ranks := [3][]int32{}
	result := conn.ExecParams(ctx, fmt.Sprintf("select %s, dense_rank() over (order by %s) - 1, %s from %s order by 1",
		s.step, strings.Join(order, ", "), version, stage.name), nil, nil, nil, nil)
	for result.NextRow() {
		for i, text := range result.Values() {
			n, _ := strconv.Atoi(string(text)) // the server's own integers
			ranks[i] = append(ranks[i], int32(n))
		}
	}
	if _, err := result.Close(); err != nil {
		return nil, nil, err
	}
	if s.version < 0 {
		return ranks[1], nil, nil
	}
	return ranks[1], ranks[2], nil
}
