package config

// Route sends the records of a topic to a table.
type Route struct {
	Topic string
	// Table is a name as in SQL. Load fills in the default.
	Table string
	// Columns holds, by column name, those that are not filled by name.
	Columns map[string]Column
	// RejectUnknown makes a record bad if one of its fields fills no column.
	RejectUnknown bool
	// ReplaceInvalidText stores U+FFFD for what PostgreSQL's text cannot hold.
	ReplaceInvalidText bool
	// TimeZone is the IANA name of the zone for times that name none. Load
	// fills in the default.
	TimeZone string
}

// Column says how one column is filled. At most one of From, Const and Skip is
// set; with none it is filled by name.
type Column struct {
	// From is a source such as value.a.b or header.NAME.
	From string
	// Const is the value for every record, as JSON.
	Const string
	// Skip leaves the column unwritten.
	Skip bool
	// Unit is the unit of an epoch number: s, ms, us, ns or days.
	Unit string
	// Layout is the strftime layout of a time.
	Layout string
}
