// Package spec is a route as typed data: what the config says, and the packages that
// read, map and write records act on. It imports nothing of ours.
package spec

// Route sends the records of a topic to a table.
type Route struct {
	// One of Topic and TopicPattern is set. The pattern matches whole names.
	Topic, TopicPattern string
	// ExcludeTopics are names that the pattern leaves out.
	ExcludeTopics []string
	// Table is a name as in SQL. Load fills in the default for a Topic. Under a
	// pattern it may hold {1} and the like, or be empty for each topic's default.
	Table string
	// Format, KeyFormat, Mode and OnDelete are words of the config. Empty is the
	// default.
	Format, KeyFormat, Mode, OnDelete string
	KeyColumns                        []string
	VersionColumn, DeletedColumn      string
	// SchemaFile is the path of the values' schema, for a topic with no registry,
	// and Message names a Protobuf message in it. Empty is its first.
	SchemaFile, Message string
	// KeySchemaFile and KeyMessage are the same for keys.
	KeySchemaFile, KeyMessage string
	// Envelope is none or debezium, or empty for auto. Under debezium, Load makes
	// upsert the default Mode.
	Envelope string
	// OnTruncate is ignore or apply, or empty for stop.
	OnTruncate string
	// Placeholder is Debezium's unavailable.value.placeholder. Empty is its default.
	Placeholder string
	// Match holds, by source, the values that let a record in, each as JSON.
	Match map[string][]string
	// Split is the source of an array whose elements become rows.
	Split string
	// SQL holds the statements of mode sql.
	SQL string
	// CreateTable makes a table that is missing, and AddColumns a column for a
	// field that has none.
	CreateTable, AddColumns bool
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
	// Encoding says what a string holds: base64, hex or text.
	Encoding string
	// Scale is the number of decimal places of an unscaled number, if it is given.
	Scale *int
	// Type is the column's type as in SQL, under mode sql or where it is created.
	Type string
}
