package config

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// readMode reads how a route writes, and refuses the keys that its mode would
// pass over.
func readMode(s *section, r *spec.Route) {
	before := len(s.r.problems)
	r.Mode = choice(s.get("mode"), spec.Modes(func(*spec.ModeTraits) bool { return true })...)
	if r.Envelope.Traits().Changes && !s.get("mode").isSet() {
		r.Mode = spec.Upsert
	} else if r.Envelope.Traits().Changes && r.Mode == "" {
		r.Mode = spec.Insert
	}
	misspelt := len(s.r.problems) > before

	key, version, onDelete, deleted, sql :=
		s.get("key_columns"), s.get("version_column"), s.get("on_delete"), s.get("deleted_column"), s.get("sql")
	r.KeyColumns = readKeyColumns(key)
	r.VersionColumn, r.DeletedColumn = version.name(), deleted.name()
	r.OnDelete = choice(onDelete, "delete", spec.IgnoreDelete, spec.MarkDeleted)
	var statements []string
	for _, item := range sql.items() {
		statements = append(statements, item.required().name())
	}
	r.SQL = strings.Join(statements, "\n;\n") // a statement may end in a comment

	switch {
	case misspelt:
		return
	case r.Mode == spec.SQL:
		if len(statements) == 0 {
			sql.fail("is required under mode sql")
		}
		refuse(s.get("table"), s.get("table").isSet(), "has no use under mode sql, whose statements name their tables")
		refuse(key, len(r.KeyColumns) > 0, "has no use under mode sql; read the key with a source in columns")
		refuse(s.get("on_truncate"), r.OnTruncate == spec.ApplyTruncate, "cannot be apply under mode sql, which has no table")
		refuse(s.get("create_table"), r.CreateTable, "has no use under mode sql, which has no table")
		refuse(s.get("unknown_fields"), r.AddColumns, "cannot be add_column under mode sql, which has no table")
	case sql.isSet():
		sql.fail("needs mode: sql")
	}
	mode := r.Mode.Traits()
	refuse(version, version.isSet() && mode.KeepsHistory, "has no use under mode history, where the time of each change decides: give valid_from a source in columns")
	refuse(version, version.isSet() && !mode.Overwrites && !mode.KeepsHistory, "needs mode "+modesThat(func(m *spec.ModeTraits) bool { return m.Overwrites }))
	if !mode.Deletes {
		for _, v := range []value{onDelete, deleted, s.get("delete_when")} {
			refuse(v, v.isSet(), "needs mode "+modesThat(func(m *spec.ModeTraits) bool { return m.Deletes }))
		}
		return
	}
	refuse(deleted, r.OnDelete == spec.MarkDeleted && !deleted.isSet(), "is required under on_delete: mark")
	refuse(deleted, r.OnDelete != spec.MarkDeleted && deleted.isSet(), "needs on_delete: mark")
	refuse(version, r.VersionColumn != "" && slices.Contains(r.KeyColumns, r.VersionColumn), "is part of the key, so it never changes")
	refuse(deleted, r.DeletedColumn != "" && (r.DeletedColumn == r.VersionColumn || slices.Contains(r.KeyColumns, r.DeletedColumn)),
		"must be a column of its own, not the version or a part of the key")
}

func readKeyColumns(v value) (names []string) {
	for _, item := range v.items() {
		name := item.required().name()
		if name != "" && slices.Contains(names, name) {
			item.fail("is given twice")
		}
		names = append(names, name)
	}
	return names
}

func refuse(v value, wrong bool, reason string) {
	if wrong {
		v.fail("%s", reason)
	}
}

// modesThat lists some modes for a message.
func modesThat(test func(*spec.ModeTraits) bool) string { return oneOf(spec.Modes(test)) }

// oneOf spells words as "a, b or c".
func oneOf[Word ~string](words []Word) string { return english.WordSeries(texts(words), "or") }
