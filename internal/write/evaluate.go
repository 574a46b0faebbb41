package write

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
	"github.com/lockstep-sink/lockstep/internal/pgtext"
	"github.com/lockstep-sink/lockstep/internal/shape"
)

// maxResults is by how many bytes an expression's results may outgrow the rows that it reads.
const maxResults = 256 << 20

var errHugeResults = pgerr.Blame(pgerr.OfRecord, fmt.Errorf("its results take over %d MiB more than the record", maxResults>>20))

// Evaluation runs expressions for one row set. Values go to them as parameters and come back
// as text, so it needs no stage, and works in a read-only transaction.
type Evaluation struct {
	Tx   pgx.Tx
	Zone *time.Location

	ready bool // whether the settings are in force
}

// Evaluate returns an expression's result for each of rows, in one round trip. cells are those
// of its Uses, and an absent one is NULL. Its error says whose fault it is.
func (v *Evaluation) Evaluate(ctx context.Context, e *shape.Expression, raw *shape.Rows, cells, rows []int) (*shape.Rows, error) {
	var batch pgconn.Batch
	if !v.ready {
		// The compiler would take a subquery for each row as a reason to start.
		for sql := range strings.SplitSeq(settingsSQL(v.Zone)+anyPlanNoJITSQL+"set local client_encoding = 'UTF8'", "; ") {
			batch.ExecParams(sql, nil, nil, nil, nil)
		}
		v.ready = true
	}
	values, types, formats := [][]byte{strconv.AppendInt(nil, int64(len(rows)), 10)}, []uint32{pgtype.Int4OID}, []int16{pgtype.TextFormatCode}
	for _, cell := range cells {
		values, types, formats = append(values, textArray(raw, cell, rows)), append(types, pgtype.TextArrayOID), append(formats, pgtype.BinaryFormatCode)
	}
	batch.ExecParams(e.Query, values, types, formats, nil)

	results := new(shape.Rows)
	var tooLarge error
	replies := v.Tx.Conn().PgConn().ExecBatch(ctx, &batch)
	for replies.NextResult() {
		results.Reset([]*shape.Column{e.Column}) // the last reply is the expression's
		tooLarge = readResults(replies.ResultReader(), results, raw.Cost()+maxResults)
	}
	switch err := replies.Close(); {
	case err != nil:
		return nil, pgerr.Blame(pgerr.FaultOfExpression(err), fmt.Errorf("%s: %w", e, err))
	case tooLarge != nil:
		return nil, fmt.Errorf("%s: %w", e, tooLarge)
	case results.Len() != len(rows): // a function has been redefined since it was planned
		return nil, fmt.Errorf("%s: it gives %d values for %d rows, and must give one for each", e, results.Len(), len(rows))
	}
	return results, nil
}

// readResults adds the first value of each row, up to a number of bytes.
func readResults(reply *pgconn.ResultReader, results *shape.Rows, limit int) error {
	defer reply.Close() // the batch returns the error
	var cell []byte
	for reply.NextRow() {
		if value := reply.Values()[0]; value == nil {
			cell = append(cell[:0], shape.NullCell...)
		} else {
			cell = append(pgtext.EscapeForCopy(append(cell[:0], value...), 0), '\t')
		}
		if results.Cost()+len(cell) > limit || results.AppendRow([][]byte{cell}) != nil {
			return errHugeResults
		}
	}
	return nil
}

// textArray spells one cell of each of rows as a text[] in PostgreSQL's binary format.
func textArray(raw *shape.Rows, cell int, rows []int) []byte {
	const dimensions, mayHaveNulls, lowerBound, null = 1, 1, 1, 0xffffffff
	header := []uint32{dimensions, mayHaveNulls, pgtype.TextOID, uint32(len(rows)), lowerBound}
	size := 4 * (len(header) + len(rows))
	for _, row := range rows {
		size += len(raw.Cell(row, cell))
	}
	array := make([]byte, 0, size)
	for _, n := range header {
		array = binary.BigEndian.AppendUint32(array, n)
	}
	for _, row := range rows {
		if !raw.HasValue(row, cell) {
			array = binary.BigEndian.AppendUint32(array, null)
			continue
		}
		text := raw.Cell(row, cell)
		if text = text[:len(text)-1]; bytes.IndexByte(text, '\\') >= 0 {
			text = []byte(copyUnescapes.Replace(string(text)))
		}
		array = append(binary.BigEndian.AppendUint32(array, uint32(len(text))), text...)
	}
	return array
}
