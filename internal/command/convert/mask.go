package convert

import (
	"regexp"
	"slices"
)

// MaskField's value depends on the field's type, which the config does not tell. emptyOfColumn takes
// it from the column, and emptyOfField first asks the field, since a column that the sink creates is text.
const (
	emptyOfColumn = "case (select typcategory from pg_catalog.pg_type, (select pg_typeof(" + hole + ") as own) t where oid = own) " +
		"when 'N' then '0' when 'B' then 'false' when 'A' then '{}' when 'D' then to_timestamp(0)::text else '' end"
	emptyOfField = "case jsonb_typeof(" + jsonHole + ") when 'number' then '0' when 'boolean' then 'false' else " + emptyOfColumn + " end"
)

var (
	emptyOfType = map[string]string{
		"text": "''", "boolean": "false", "timestamp": "to_timestamp(0)", "date": "date '1970-01-01'", "time": "time '00:00'",
		"smallint": "0", "integer": "0", "bigint": "0", "real": "0", "double precision": "0",
	}
	number = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
)

// mask follows MaskField, which leaves a null as it is.
func (t transform) mask(p *part) {
	replacement := t.option("replacement")
	for _, name := range splitList(t.option("fields")) {
		t.edit(p, name, func(f *field) {
			masked := quoteText(replacement)
			if replacement == "" {
				masked = t.emptyOf(f)
			}
			operand := f.operand("")
			spared := operand + " is null"
			if t.header != nil {
				spared += " or " + headerTest{t.header.name, !t.header.negate}.sql()
			}
			// The operand also gives the replacement its type.
			f.sql = "case when " + spared + " then " + operand + " else " + masked + " end"
			if replacement != "" && !number.MatchString(replacement) && f.typeName == "" {
				f.typeName = "text" // only a string takes a replacement that is no number
			}
			if f.masked = true; f.byName != "" && !slices.Contains(t.record.masked, f.byName) {
				t.record.masked = append(t.record.masked, f.byName)
			}
		})
	}
	t.note(t.key, "a dead letter keeps its whole record, with these fields unmasked")
	if p.delimiter != "" {
		t.note(t.key, "a column that is named for an object takes it whole and unmasked: skip any such column in columns")
	}
}

func (t transform) emptyOf(f *field) string {
	switch {
	case f.typeName != "":
		return emptyOfType[f.typeName]
	case t.keepsKind(f):
		return asColumn(emptyOfField)
	}
	t.note(t.key, "a masked field gets the empty value of its column's type, so a number in a text column is '' and not 0")
	return asColumn(emptyOfColumn)
}

// asColumn reads text as a value of the column's type, without naming that type. jsonb_populate_record
// does so, and the union's first branch, which gives no row, tells the parser what field the record has.
func asColumn(text string) string {
	return "(select (boxed).f1 from (select row(" + hole + ") as boxed where false union all " +
		"select jsonb_populate_record(row(" + hole + "), jsonb_build_object('f1', " + text + "))) typed)"
}
