package config

import (
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/spec"
)

// readHistory reads history_columns, and refuses what a mode that keeps history cannot follow.
func readHistory(s *section, r *spec.Route) {
	v, key := s.get("history_columns"), s.get("key_columns")
	var names []string
	for _, item := range v.items() {
		name := item.required().name()
		refuse(item, len(name) > spec.MaxName || strings.Contains(name, "\x00"), "must be a column's name, of at most 63 bytes")
		names = append(names, name)
	}
	if !r.Mode.Traits().KeepsHistory {
		refuse(v, v.isSet(), "needs mode history")
		return
	}
	if len(names) == 2 && names[0] != names[1] {
		r.HistoryColumns = spec.Period{From: names[0], To: names[1]}
	} else {
		refuse(v, v.isSet(), "must be the names of two columns, as in [valid_from, valid_to]")
	}
	period := r.PeriodColumns()
	refuse(key, len(r.KeyColumns) == 0, "is required under mode history: it names the columns that all versions of a row share")
	refuse(key, slices.Contains(r.KeyColumns, period.From) || slices.Contains(r.KeyColumns, period.To),
		"must name only the columns that all versions of a row share, and none of history_columns")
	refuse(s.get("on_delete"), r.OnDelete == spec.MarkDeleted, "cannot be mark under mode history, where a delete ends the open version and removes nothing")
	for name, item := range s.get("columns").section().all() {
		c := r.Columns[name]
		refuse(item, name == period.To && !c.Skip, "is the time of the key's next change under mode history, which records do not fill")
		refuse(item, name == period.From && (c.Skip || c.Const != ""), "is the time of each change under mode history: give it a source, or leave it out")
	}
}
