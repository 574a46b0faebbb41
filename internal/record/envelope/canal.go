package envelope

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	errCanalType = errors.New("a Canal message whose type is not INSERT, UPDATE, DELETE or TRUNCATE")
	errKeyOnly   = errors.New("a TiCDC message that has only its row's key, since the row was too large: " +
		"raise max-message-bytes, and set large-message-handle-option to none")
	errCanalOld = errors.New("a Canal update whose old and data differ in length, so the old key of each row cannot be told")
	canalImages = []string{"data", "old", "mysqlType", "sqlType"}
)

// canalRows are the rows that a message has left, each with the one before it in old.
type canalRows struct {
	operation Operation
	data, old decode.Cursor
}

func isCanal(v *decode.Value) bool {
	switch kind, data := Field(v, "type"), Field(v, "data"); {
	case kind.Kind != decode.String || Field(v, "table").Kind == decode.Absent:
		return false
	case Field(v, "isDdl").Kind == decode.Bool:
		return data.Kind == decode.Array || data.Kind <= decode.Null && Field(v, "sql").Kind != decode.Absent || Field(v, "old").Kind == decode.Array
	default:
		return data.Kind == decode.Array && canalOperation(&kind) != None
	}
}

func canalOperation(kind *decode.Value) Operation {
	switch string(kind.Text) {
	case "INSERT", "UPDATE", "INIT": // the last is the first load of Alibaba's DTS
		return Write
	case "DELETE":
		return Delete
	}
	return None
}

func (r *Reader) readCanal(v *decode.Value, e *Event) (err error) {
	data, old, isDDL, statement := Field(v, "data"), Field(v, "old"), Field(v, "isDdl"), Field(v, "sql")
	e.Op, e.KeyNames = Field(v, "type"), Field(v, "pkNames")
	if e.Source, err = r.describe(v, canalImages, alias{"db", Field(v, "database")}); err != nil {
		return err
	}
	op := canalOperation(&e.Op)
	if op == Delete && data.Kind <= decode.Null && old.Kind == decode.Array { // as Flink CDC once wrote it
		data = old
	}
	switch kind, tidb := string(e.Op.Text), Field(v, "_tidb"); {
	case e.Op.Kind != decode.String, op == None && isDDL.Kind != decode.Bool && data.Kind != decode.Array && kind != "TRUNCATE":
		return notFrom(spec.Canal, v, "it has no type with isDdl or an array in data")
	case kind == "TRUNCATE", string(isDDL.Text) == "true" && isTruncate(statement.Content()):
		e.Operation = Truncate
		return nil
	case string(isDDL.Text) == "true", kind == "TIDB_WATERMARK":
		return nil
	case data.Kind <= decode.Null && statement.Kind == decode.String && len(statement.Text) > 0:
		return nil // under binlog_rows_query_log_events, a statement comes ahead of its rows
	case op == None:
		return errCanalType
	case data.Kind != decode.Array:
		return fmt.Errorf("a Canal message whose data is %s, not an array of rows", data.Kind)
	case kind == "UPDATE" && count(&old) > 0 && count(&old) != count(&data):
		return errCanalOld
	case op == Write && (string(Field(&tidb, "onlyHandleKey").Text) == "true" || len(Field(&tidb, "claimCheckLocation").Text) > 0):
		return errKeyOnly
	}
	r.memory.columns.learn(new(Field(v, "mysqlType")), new(Field(v, "sqlType")))
	r.memory.canal, e.Creates = canalRows{operation: op, data: data.Members()}, string(e.Op.Text) == "INSERT"
	if string(e.Op.Text) == "UPDATE" {
		r.memory.canal.old = old.Members()
	}
	_, err = r.Next(e)
	return err
}

func count(rows *decode.Value) (n int) {
	members := rows.Members()
	for members.Next() != nil {
		n++
	}
	return n
}

func isTruncate(statement []byte) bool {
	const verb = "truncate "
	statement = bytes.TrimSpace(statement)
	return len(statement) > len(verb) && bytes.EqualFold(statement[:len(verb)], []byte(verb))
}

// Next makes e the next event of the value that [Reader.Unwrap] took, and reports whether
// there is one. Only Canal has several. Its error is like Unwrap's.
func (r *Reader) Next(e *Event) (more bool, err error) {
	if e.Operation = None; r.memory.canal.operation == None {
		return false, nil
	}
	return r.nextCanalRow(e)
}

func (r *Reader) nextCanalRow(e *Event) (more bool, err error) {
	m := &r.memory
	row := m.canal.data.Next()
	switch {
	case row == nil:
		m.canal = canalRows{}
		return false, nil
	case row.Value.Kind != decode.Object:
		return false, fmt.Errorf("a Canal message with %s among its rows", row.Value.Kind)
	}
	e.Operation, e.Row, e.Before = m.canal.operation, decode.Value{}, decode.Value{}
	if e.Operation == Delete {
		e.Before, err = m.columns.convert(&m.before, &row.Value)
		return true, err
	}
	if old := m.canal.old.Next(); old != nil && old.Value.Kind == decode.Object {
		if e.Before, err = m.columns.convert(&m.before, &old.Value); err != nil {
			return false, err
		}
	}
	e.Row, err = m.columns.convert(&m.rows, &row.Value)
	return true, err
}
