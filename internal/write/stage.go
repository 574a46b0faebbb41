package write

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// stage is a temporary table that rows pass through on their way from COPY to a
// statement.
//
// It is named after its definition, and made once in each session that needs it,
// so the catalog does not grow with the batches. Each use makes sure that it is
// there, since behind a pooler each transaction may have another session.
type stage struct {
	name string
	// prepare is the SQL after which the stage is there, and empty.
	prepare string
}

// newStage defines a stage. identity is what else tells it from others.
func newStage(columns []string, indexed string, identity string) stage {
	definition := strings.Join(columns, ", ")
	sum := sha256.Sum256([]byte(definition + "\x00" + indexed + "\x00" + identity))
	name := fmt.Sprintf("pg_temp.lockstep_%x", sum[:10])
	create := fmt.Sprintf("create temporary table %s (%s) on commit delete rows;", name, definition)
	if indexed != "" {
		create += fmt.Sprintf(" create index on %s (%s);", name, indexed)
	}
	// TRUNCATE would write to the catalog. DELETE finds rows only where a
	// transaction writes more than once.
	block := fmt.Sprintf("begin if to_regclass('%s') is null then %s else delete from %[1]s; end if; end", name, create)
	return stage{name: name, prepare: "do " + spec.QuoteLiteral(block) + "; "}
}

// load fills the stage with n lines, each of which appendLine spells.
func (s stage) load(ctx context.Context, conn *pgconn.PgConn, before string, n int, appendLine func(dst []byte, i int) []byte) error {
	sql := before + s.prepare + "copy " + s.name + " from stdin (encoding 'UTF8')"
	_, err := conn.CopyFrom(ctx, &lineReader{count: n, appendLine: appendLine}, sql)
	return err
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
