package envelope

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

var (
	errBare = errors.New("from a changefeed with envelope=bare, in which a delete cannot be told from a row: " +
		"create the changefeed with envelope=wrapped")
	errCockroachOp = errors.New("a CockroachDB event whose op is not c, u or d, or is at odds with its after")

	cockroachInsert, cockroachUpdate = word("insert"), word("update")
	cockroachUpsert, cockroachDelete = word("upsert"), word("delete")
)

// wrapped reports whether v has only the fields of a changefeed's wrapped or enriched envelope.
func wrapped(v *decode.Value) bool {
	members := v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		switch string(m.Name) {
		case "after", "before", "updated", "mvcc_timestamp", "key", "topic", "resolved", "op", "ts_ns":
		case "source":
			if Field(&m.Value, "connector").Kind != decode.Absent { // Debezium's
				return false
			}
		default:
			return false
		}
	}
	return true
}

func isCockroach(v *decode.Value) bool {
	if !wrapped(v) {
		return false
	}
	after, resolved := Field(v, "after"), Field(v, "resolved")
	nanos, counter, _ := bytes.Cut(resolved.Text, []byte("."))
	return after.Kind == decode.Object || after.Kind == decode.Null || resolved.Kind == decode.String && len(nanos) == 19 && len(counter) == 10
}

func (r *Reader) readCockroach(v *decode.Value, e *Event) (err error) {
	after, op := Field(v, "after"), cockroachUpsert
	e.Before, e.Op = Field(v, "before"), Field(v, "op")
	switch bare := Field(v, "__crdb__"); {
	case Field(&bare, "resolved").Kind == decode.String:
		return nil
	case bare.Kind != decode.Absent:
		return errBare
	case wrapped(v) && after.Kind <= decode.Null && Field(v, "resolved").Kind == decode.String:
		return nil
	case !wrapped(v) || after.Kind == decode.Absent:
		return notFrom(spec.Cockroach, v, "its row is not in after, as it is with the changefeed's envelope=wrapped")
	case after.Kind == decode.Null:
		e.Operation, op = Delete, cockroachDelete
	case after.Kind != decode.Object:
		return fmt.Errorf("a CockroachDB event whose after is %s, not a row", after.Kind)
	default:
		e.Operation, e.Row, e.Creates = Write, after, e.Before.Kind == decode.Null
		if e.Creates {
			op = cockroachInsert
		} else if e.Before.Kind == decode.Object {
			op = cockroachUpdate
		}
	}
	switch own := string(e.Op.Text); {
	case e.Op.Kind == decode.Absent:
		e.Op = op
	case own != "c" && own != "u" && own != "d", (own == "d") != (e.Operation == Delete):
		return errCockroachOp
	}
	if key := Field(v, "key"); key.Kind >= decode.Array {
		e.key = key
	}
	source := Field(v, "source") // only the enriched envelope has one
	e.Source, err = r.describe(&source, nil,
		alias{"updated", Field(v, "updated")}, alias{"mvcc_timestamp", Field(v, "mvcc_timestamp")}, alias{"topic", Field(v, "topic")},
		alias{"table", either(Field(&source, "table_name"), Field(v, "topic"))},
		alias{"schema", Field(&source, "schema_name")}, alias{"db", Field(&source, "database_name")})
	return err
}
