package deadletter

import (
	"slices"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/routing"
	"github.com/lockstep-sink/lockstep/internal/spec"
)

// What an old record could do on a route.
const (
	overwrite = "overwrite" // a newer row
	remove    = "delete"    // a newer row, or mark it as deleted
	bringBack = "bring_back"
)

// Risk is a route on which the order of records matters.
type Risk struct {
	Topic string `json:"topic"`
	// Table is empty under mode sql.
	Table string `json:"table"`
	Mode  string `json:"mode"`
	// Could holds some of overwrite, delete and bring_back.
	Could []string `json:"could"`
}

// Risks returns those of the topics' routes on which a record that comes after
// later ones could undo their work. It goes by the config alone.
func Risks(routes []spec.Route, topics []string) ([]Risk, error) {
	selection, err := routing.NewSelection(routes)
	if err != nil {
		return nil, err
	}
	risks := []Risk{}
	for _, topic := range topics {
		targets, err := selection.RoutesOf(topic)
		if err != nil {
			return nil, err
		}
		neighbours := slices.Clone(routes)
		for _, t := range targets {
			neighbours = append(neighbours, t.Route) // with a pattern's table filled in
		}
		for _, t := range targets {
			if could := effects(t.Route, neighbours); len(could) > 0 {
				risks = append(risks, Risk{topic, t.Table, string(t.WriteMode()), could})
			}
		}
	}
	return risks, nil
}

func effects(r spec.Route, neighbours []spec.Route) (could []string) {
	if r.Mode == spec.SQL {
		return []string{overwrite, remove, bringBack}
	}
	mode := r.Mode.Traits()
	if mode.Overwrites && r.VersionColumn == "" {
		could = append(could, overwrite)
	}
	// A version column does not prevent these two. A delete carries no version, and a row
	// that has been deleted has none to compare with.
	if removesRows(r) && !mode.KeepsHistory { // there a delete has its time
		could = append(could, remove)
	}
	removed := slices.ContainsFunc(neighbours, func(n spec.Route) bool { return removesRows(n) && sameTable(n.Table, r.Table) })
	// An update makes no row, but it clears a mark.
	if removed && mode.Inserts || r.OnDelete == spec.MarkDeleted {
		could = append(could, bringBack)
	}
	return could
}

func removesRows(r spec.Route) bool {
	return r.Deletes() || r.OnTruncate == spec.ApplyTruncate
}

// sameTable takes a name without a schema to be in any.
func sameTable(a, b string) bool {
	one, errA := spec.ParseName(a)
	other, errB := spec.ParseName(b)
	return errA == nil && errB == nil && (one == other ||
		strings.HasSuffix(one.String(), "."+other.String()) || strings.HasSuffix(other.String(), "."+one.String()))
}

func (r Risk) String() string {
	if r.Mode == string(spec.SQL) {
		return r.Topic + " (sql): its statements would get old records after newer ones"
	}
	words := map[string]string{overwrite: "overwrite a newer row", remove: "delete a newer row", bringBack: "bring back a deleted row"}
	var could []string
	for _, effect := range r.Could {
		could = append(could, words[effect])
	}
	return r.Topic + " into " + r.Table + " (" + r.Mode + "): an old record could " + strings.Join(could, ", or ")
}
