package pgerr

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

// FaultOfExpression is [FaultOf] for a query that runs an expression of the config. That has
// been planned before, and a function may refuse a value with any code. So the record is to
// blame unless the server is in trouble, a grant is missing, or what the SQL names has changed.
func FaultOfExpression(err error) Fault {
	e, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok, Passing(e):
		return FaultOf(err)
	case e.Position > 0, e.InternalPosition > 0: // the error points at the text of a statement
		return Outside
	case e.Code == "2200H", e.Code == "XX001", e.Code == "XX002", e.Code == "42P22", e.Code == "3F000",
		BadStatement(e) && e.Where != "" && !raised(e), e.Routine == "GetNewTransactionId":
		return FaultOf(err)
	}
	return OfRecord
}
