package debezium

// mariaColumn is a column of the source, with the target's that a user would make for it.
type mariaColumn struct {
	name, source, target string
	kind                 comparison
	// values are SQL. The rows take them in turn, and NULL after them.
	values []string
	// setting is what the route may have to say of the column where there is no schema.
	setting string
}

// comparison has the expressions by which both databases print a value alike. Each has the column for its ?.
type comparison struct{ maria, postgres string }

var (
	asText     = comparison{"?", "?::text"}
	asWords    = comparison{"lower(hex(convert(? using utf8mb4)))", "encode(convert_to(?::text, 'UTF8'), 'hex')"}
	asBytes    = comparison{"lower(hex(?))", "encode(?, 'hex')"}
	asUUID     = comparison{"lower(hex(?))", "translate(?::text, '-\\x', '')"} // create_table makes it bytea
	asPoint    = comparison{"concat('(', st_x(?), ',', st_y(?), ')')", "?::text"}
	asFlag     = comparison{"? + 0", "?::int"}
	asBits     = comparison{"lpad(bin(?), 64, '0')", "lpad(?::text, 64, '0')"}
	asMoment   = comparison{"date_format(?, '%Y-%m-%d %H:%i:%s.%f')", "to_char(?, 'YYYY-MM-DD HH24:MI:SS.US')"}
	asSeconds  = comparison{"cast(time_to_sec(?) as decimal(20,6))", "extract(epoch from ?)::numeric(20,6)"}
	asMembers  = comparison{"?", "translate(?::text, '{}', '')"}
	asDocument = comparison{"json_compact(?)", "replace(?::text, ' ', '')"}
	asGeometry = comparison{"concat(st_srid(?), ' ', lower(hex(st_asbinary(?))))", "st_srid(?) || ' ' || encode(st_asbinary(?, 'NDR'), 'hex')"}
)

var mariaColumns = []mariaColumn{
	{"tiny", "tinyint", "smallint", asText, []string{"-128", "127"}, ""},
	{"utiny", "tinyint unsigned", "smallint", asText, []string{"255", "0"}, ""},
	{"usmall", "smallint unsigned", "int", asText, []string{"65535", "1"}, ""},
	{"medium", "mediumint", "int", asText, []string{"-8388608", "8388607"}, ""},
	{"usual", "int default 7", "int", asText, []string{"7", "8"}, ""},
	{"uint", "int unsigned", "bigint", asText, []string{"4294967295", "7"}, ""},
	{"big", "bigint", "bigint", asText, []string{"-9223372036854775808", "9223372036854775807", "9007199254740993"}, ""},
	{"ubig", "bigint unsigned", "numeric(20)", asText, []string{"18446744073709551615", "9223372036854775808", "5"}, "encoding: base64"},
	{"price", "decimal(12,2)", "numeric(12,2)", asText, []string{"-12.34", "0", "9999999999.99"}, "encoding: base64"},
	{"wide", "decimal(65,30)", "numeric(65,30)", asText, []string{"-12345678901234567890123456789012345.123456789012345678901234567891", "0.5"}, "encoding: base64"},
	{"single", "float", "real", asText, []string{"0.1", "-1234.5"}, ""},
	{"twice", "double", "double precision", asText, []string{"0.1", "-123456.78901234567"}, ""},
	{"flag", "boolean", "boolean", asFlag, []string{"true", "false"}, ""},
	{"one_bit", "bit(1)", "boolean", asFlag, []string{"1", "0"}, ""},
	{"bits", "bit(11)", "bit(11)", asBits, []string{"b'10000000110'", "0", "b'10'"}, ""},
	{"all_bits", "bit(64)", "bit(64)", asBits, []string{"0x8000000000000102", "1"}, ""},
	{"code", "char(5)", "varchar(5)", asWords, []string{"'ab'", "''"}, ""},
	{"note", "varchar(40)", "text", asWords, []string{`'é🙂\t"\\\n'`, "''", "'NULL'"}, ""},
	{"latin", "varchar(9) charset latin1", "text", asWords, []string{"'café'"}, ""},
	{"body", "mediumtext", "text", asWords, []string{"repeat('long ', 600)", "'short'"}, ""},
	{"fixed", "binary(4)", "bytea", asBytes, []string{"0x00ff0000", "0x01020304"}, ""},
	{"raw", "varbinary(9)", "bytea", asBytes, []string{"0xfbff00", "''"}, ""},
	{"large", "blob", "bytea", asBytes, []string{"repeat(0x00ff, 900)"}, ""},
	{"uid", "binary(16)", "uuid", asUUID, []string{"0x00112233445546778899aabbccddeeff", "0x00112233445546778899aabbccdd0000"}, ""},
	{"doc", "json", "jsonb", asDocument, []string{`'{"a": [1, null]}'`, `'"word"'`, "'12'"}, ""},
	{"mood", "enum('sad','glad')", "text", asText, []string{"'glad'", "'sad'"}, ""},
	{"tags", "set('red','big','old')", "text[]", asMembers, []string{"'red,old'", "''", "'big'"}, ""},
	{"vintage", "year", "smallint", asText, []string{"1901", "2155", "2031"}, ""},
	{"day", "date", "date", asMoment, []string{"'1000-01-01'", "'9999-12-31'", "'1969-12-31'", "'2031-03-09'"}, ""},
	{"opens", "time", "time(0)", asSeconds, []string{"'00:01:00'", "'09:30:00'", "'00:00:00'"}, "unit: us"},
	{"took", "time(6)", "interval", asSeconds, []string{"'838:59:59'", "'-01:30:00'", "'-838:59:59'", "'00:00:00.000001'"}, ""},
	{"lag", "time(3)", "interval", asSeconds, []string{"'-00:00:00.5'", "'-100:20:30.123'", "'24:00:00'", "'-00:30:00'"}, ""},
	{"at", "datetime", "timestamp", asMoment, []string{"'9999-12-31'", "'1973-03-03 09:46:40'", "'2031-03-09 04:05:06'", "'1000-01-01'"}, "unit: ms"},
	{"at0", "datetime", "timestamp(0)", asMoment, []string{"'9999-12-31 23:59:59'", "'1973-03-03 09:46:40'", "'1969-12-31'"}, ""},
	{"at3", "datetime(3)", "timestamp(3)", asMoment, []string{"'2031-03-09 04:05:06.789'", "'1000-01-01'"}, ""},
	{"at6", "datetime(6)", "timestamp(6)", asMoment, []string{"'2031-03-09 04:05:06.654321'", "'9999-12-31 23:59:59.999999'", "'1975-06-01'", "'1000-01-01'"}, "unit: us"},
	{"stamp", "timestamp(6) null", "timestamptz", asMoment, []string{"'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.999999'"}, ""},
	{"own_uid", "uuid", "uuid", asText, []string{"'00112233-4455-4677-8899-aabbccddeeff'", "'123e4567-e89b-12d3-a456-426655440001'"}, ""},
	{"spot", "point", "point", asPoint, []string{"point(1, -2.5)"}, ""},
	{"shape", "geometry", "geometry", asGeometry, []string{"st_geomfromtext('LINESTRING(0 0,1 2.5)', 4326)", "st_geomfromtext('POINT(1 2)')"}, ""},
}
