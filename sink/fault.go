package sink

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/store"
)

// fault says what to do about an error in a batch's transaction.
type fault int

const (
	outside  fault = iota // not the records': wait
	ofRecord              // split the batch; a record that fails alone is bad
	ofBatch               // split the batch; wait if a record fails alone
	conflict              // with another transaction: try again
)

func faultOf(err error) fault {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || len(e.Code) != 5 {
		return outside
	}
	switch e.Code {
	case "40001", "40P01":
		return conflict
	// A key twice in one statement, a row that a trigger has changed before its
	// turn, and temp_file_limit.
	case "21000", "27000", "53400":
		return ofBatch
	case "2200H": // a sequence that ran out
		return outside
	case "54000":
		if e.Routine == "GetNewTransactionId" || e.Routine == "GetNewMultiXactId" { // wraparound
			return outside
		}
		return ofRecord
	case "54001", "P0001":
		return ofRecord
	case "42501": // a row policy's refusal shares its code with a missing grant
		if e.Routine == "ExecWithCheckOptions" {
			return ofRecord
		}
		return outside
	case "XX001", "XX002":
		return outside
	}
	switch e.Code[:2] {
	case "22", "23":
		return ofRecord
	case "08", "25", "28", "40", "53", "55", "57", "58":
		return outside
	}
	if inputContext.MatchString(e.Where) || slices.Contains(inputFiles, e.File) {
		return ofRecord
	}
	return outside
}

// A type's input function may raise any code. It shows in the innermost
// context: COPY names a column only while it reads a value, and so does a
// parameter. The context is translated, so the pattern goes by its punctuation:
// after the line's number comes a comma and the column, and no colon comes
// before a parameter's number, as one does in the list of all parameters.
var inputContext = regexp.MustCompile(`^[^\n]*?COPY[^\n,、，]*[,、，][^\n\d]+\d+[^\n\d:,、，]*[,、，]|^[^\n]*(?i:portal)[^\n:：]* \$\d+`)

// inputFiles are the sources of types whose casts from text, which have no such
// context, fail outside class 22.
var inputFiles = []string{"hstore_io.c", "tsvector_parser.c", "tsquery.c", "ltree_io.c", "jsonpath_scan.l", "lwgeom_pg.c"}

// explain returns all that is known of why a record is bad, for its dead letter.
func explain(cause error) string {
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

// redact returns an error's text without what may come from a record, for logs.
// PostgreSQL quotes the values that it refuses, and a trigger may say anything.
func redact(err error) string {
	err = store.CauseFirst(err)
	e, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return err.Error()
	case raised(e):
		return fmt.Sprintf("a trigger or function raises an exception (SQLSTATE %s)", e.Code)
	case faultOf(e) != ofRecord || e.Code == "42501" || strings.HasPrefix(e.Code, "23"):
		return err.Error()
	case columnOf(e) != "":
		return fmt.Sprintf("PostgreSQL refuses a value for column %q (SQLSTATE %s)", columnOf(e), e.Code)
	}
	return fmt.Sprintf("PostgreSQL refuses a value (SQLSTATE %s)", e.Code)
}

// raised reports whether the error comes from a RAISE in the user's code.
func raised(e *pgconn.PgError) bool {
	return e.Routine == "exec_stmt_raise" && !strings.Contains(e.Where, "fail(text,text)")
}

// rejectable reports whether a handler may blame a record for an error. It may
// pass any failed statement to Reject, but an outage or a missing table is never
// a record's fault.
func rejectable(cause error) bool {
	e, ok := errors.AsType[*pgconn.PgError](cause)
	return !ok || faultOf(e) == ofRecord || (raised(e) || e.Code == "21000") && !passing(e)
}

var copyColumn = regexp.MustCompile(`(?m)^COPY [^\n]*?, line \d+, column ([^\n]+?)(?:: |$)`)

var copyLine = regexp.MustCompile(`(?m)^COPY [^\n]*?, line (\d+)`)

// copyLineOf returns the line, from 1, at which a COPY failed, or 0.
func copyLineOf(err error) (line int) {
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

// passing reports whether an error of the database may go away by itself, or
// with a grant, as opposed to one that takes another config or program.
func passing(err error) bool {
	code := store.Code(err)
	return store.Disconnected(err) || code == "42501" ||
		len(code) == 5 && slices.Contains([]string{"25", "28", "40", "53", "55", "57", "58"}, code[:2])
}
