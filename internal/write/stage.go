package write

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/shape"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// stage is a temporary table that rows pass through on their way from COPY to a
// statement.
//
// It is named after its definition, and made once in each session that needs it,
// so the catalog does not grow with the batches. Each use makes sure that it is
// there, since behind a pooler each transaction may have another session.
//
// Nothing vacuums a temporary table, and each way to get its space back has a price.
// ON COMMIT DELETE ROWS leaves the catalog alone, but truncates the files of all such
// tables at each commit, used or not. TRUNCATE touches one table, but writes to the
// catalog. So only a session's first few stages for bulk writes are of the first kind.
// The others are emptied by DELETE, and truncated once they have grown. A stage with a column
// of a domain is always of the first kind: ALTER DOMAIN fails while another session's has a page.
type stage struct {
	name string
	// prepare is the SQL after which the stage is there, and empty.
	prepare string
	// release is the statement to run after a bulk write's last use of it.
	release string
}

const (
	// bulkRows and bulkBytes are the sizes from which a write is a bulk write.
	bulkRows, bulkBytes = 128, 64 << 10
	// maxTruncatedAtCommit is how many stages of a session are ON COMMIT DELETE ROWS.
	maxTruncatedAtCommit = 4
	// maxIdleStage is the size in bytes over which a stage is truncated.
	maxIdleStage = 512 << 10
)

func isBulk(rows *shape.Rows) bool { return rows.Len() >= bulkRows || rows.Cost() >= bulkBytes }

// newStage defines a stage. identity is what else tells it from others.
func newStage(columns []string, indexed, identity string, bulk bool) stage {
	definition := strings.Join(columns, ", ")
	sum := sha256.Sum256([]byte(definition + "\x00" + indexed + "\x00" + identity))
	s := stage{name: fmt.Sprintf("pg_temp.lockstep_%x", sum[:10])}
	if bulk {
		s.name = fmt.Sprintf("pg_temp.lockstep_bulk_%x", sum[:10])
	}
	create := fmt.Sprintf("create temporary table %s (%s);", s.name, definition)
	grown := fmt.Sprintf("pg_total_relation_size('%s') > %d", s.name, maxIdleStage)
	if bulk {
		atCommit := fmt.Sprintf("create temporary table %s (%s) on commit delete rows;", s.name, definition)
		create = fmt.Sprintf(`if (select count(*) from pg_catalog.pg_class
				where relnamespace = pg_my_temp_schema() and relname ^@ 'lockstep_bulk_' and relkind = 'r') < %[1]d
			then %[2]s else %[3]s
				if exists (select from pg_catalog.pg_attribute join pg_catalog.pg_type t on t.oid = atttypid
					where attrelid = '%[4]s'::regclass and typtype = 'd')
				then drop table %[4]s; %[2]s else comment on table %[4]s is 'kept'; end if;
			end if;`, maxTruncatedAtCommit, atCommit, create, s.name)
		s.release = doSQL(fmt.Sprintf("if obj_description('%s'::regclass, 'pg_class') = 'kept' and %s then truncate %[1]s; end if;", s.name, grown))
	}
	if indexed != "" {
		create += fmt.Sprintf(" create index on %s (%s);", s.name, indexed)
	}
	s.prepare = doSQL(fmt.Sprintf("if to_regclass('%s') is null then %s elsif %s then truncate %[1]s; else delete from %[1]s; end if;",
		s.name, create, grown)) + "; "
	return s
}

func doSQL(statements string) string { return "do " + spec.QuoteLiteral("begin "+statements+" end") }

// load fills the stage with n lines, each of which appendLine spells. It runs the SQL of before
// and after in the same round trip, and returns the tag of the last statement.
func (s stage) load(ctx context.Context, conn *pgconn.PgConn, before, after string, n int, appendLine func(dst []byte, i int) []byte) (pgconn.CommandTag, error) {
	sql := before + s.prepare + "copy " + s.name + " from stdin (encoding 'UTF8'); " + after
	return conn.CopyFrom(ctx, &lineReader{count: n, appendLine: appendLine}, sql)
}

// appendNumber appends a cell.
func appendNumber(dst []byte, n int) []byte {
	return append(strconv.AppendInt(dst, int64(n), 10), '\t')
}

// lineReader spells the text of a COPY as it is read.
type lineReader struct {
	count, next int
	appendLine  func(dst []byte, i int) []byte
	buffer      []byte
	unread      []byte
}

// Read implements [io.Reader].
func (r *lineReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.next == r.count {
			return 0, io.EOF
		}
		out := r.buffer[:0]
		// Half of p, so that the line that passes the mark seldom needs a second read.
		for ; r.next < r.count && len(out) <= len(p)/2; r.next++ {
			out = r.appendLine(out, r.next)
			out[len(out)-1] = '\n' // in place of the last cell's tab
		}
		r.buffer, r.unread = out, out
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
