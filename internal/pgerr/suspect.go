package pgerr

// Suspect is a row or a record that a constraint is likely to refuse. That is only a
// guess: it is bad once PostgreSQL has refused it alone.
type Suspect struct {
	// Index is its place among those that were screened.
	Index int
	// Independent says that nothing before it has a bearing on whether [RowCheck]
	// holds of it, so that it may be tried ahead of its turn.
	Independent bool
}

// RowCheck reports whether err is from a CHECK or a NOT NULL, of a table or of a domain.
// PostgreSQL tests those before anything that involves another row.
func RowCheck(err error) bool {
	_, noPartition := MissingPartition(err)
	return FaultOf(err) == OfRecord && (Code(err) == NotNull || Code(err) == "23514" && !noPartition)
}
