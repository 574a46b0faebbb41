package pgerr

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Explain returns all that is known of why a record is bad, for its dead letter.
func Explain(cause error) string {
	text := cause.Error()
	if e, ok := errors.AsType[*pgconn.PgError](cause); ok {
		if column := columnOf(e); column != "" && !strings.Contains(text, `column "`+column+`"`) {
			text = fmt.Sprintf("column %q: %s", column, text)
		}
		if e.Detail != "" {
			text += ": " + e.Detail
		}
	}
	return text
}

// Redact returns an error's text without what may come from a record, for logs.
// PostgreSQL quotes the values that it refuses, and a trigger may say anything.
func Redact(err error) string {
	err = CauseFirst(err)
	e, ok := errors.AsType[*pgconn.PgError](err)
	_, noPartition := MissingPartition(err)
	switch {
	case !ok:
		return err.Error()
	case raised(e):
		return fmt.Sprintf("a trigger or function raises an exception (SQLSTATE %s)", e.Code)
	case noPartition && FaultOf(err) == AtRecord:
		return err.Error() + "; the row's time is within a week of now, so create the partition"
	case FaultOf(e) != OfRecord && FaultOf(err) != OfRecord || e.Code == Denied || strings.HasPrefix(e.Code, "23"):
		return err.Error()
	case columnOf(e) != "":
		return fmt.Sprintf("PostgreSQL refuses a value for column %q (SQLSTATE %s)", columnOf(e), e.Code)
	}
	return fmt.Sprintf("PostgreSQL refuses a value (SQLSTATE %s)", e.Code)
}

var (
	copyColumn = regexp.MustCompile(`(?m)^COPY [^\n]*?, line \d+, column ([^\n]+?)(?:: |$)`)
	copyLine   = regexp.MustCompile(`(?m)^COPY [^\n]*?, line (\d+)`)
)

// CopyLine returns the line, from 1, at which a COPY failed, or 0.
func CopyLine(err error) (line int) {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		if match := copyLine.FindStringSubmatch(e.Where); match != nil {
			line, _ = strconv.Atoi(match[1]) // out of range is no guess either
		}
	}
	return line
}

func columnOf(e *pgconn.PgError) string {
	if match := copyColumn.FindStringSubmatch(e.Where); e.ColumnName == "" && match != nil {
		return match[1]
	}
	return e.ColumnName
}
