package mapping

import (
	"strings"

	"github.com/lockstep-sink/lockstep/internal/record/decode"
)

// What a field's name can lead to, beside a cell.
const (
	noCell    = -1 - iota
	skipped   // a column that is never written
	ambiguous // more than one column
)

// names finds the cell that a field fills.
type names struct {
	exact, folded map[string]int
	// sourced has the folded names that are passed over if they lead to no cell.
	sourced map[string]bool
	// under has, by an object's folded name, the cells that its fields could fill under flatten.
	under     map[string][]int
	delimiter string
}

// match is where a name leads, and whether only by folding it.
type match struct {
	cell  int
	loose bool
}

func newNames(delimiter string) names {
	return names{map[string]int{}, map[string]int{}, map[string]bool{}, map[string][]int{}, delimiter}
}

func (n names) add(column string, cell int) {
	n.exact[column] = cell
	n.addNested(column, cell)
	key := string(decode.FoldName(nil, []byte(column)))
	if key == "" {
		return
	}
	if other, taken := n.folded[key]; taken && other != cell {
		cell = ambiguous
	}
	n.folded[key] = cell
}

// addNested notes the objects whose fields could fill the column under flatten.
func (n names) addNested(column string, cell int) {
	for object := range cuts(column, n.delimiter) {
		if key := string(decode.FoldName(nil, []byte(object))); cell >= 0 {
			n.under[key] = append(n.under[key], cell)
		}
	}
}

// addSourced adds a column that has a source or a constant. A field with the column's
// name fills nothing, and is not counted as unknown. The same goes for a name that folds
// to the column's, unless the table grows: then that field gets a column of its own.
func (n names) addSourced(column string, grows bool) {
	n.exact[column] = skipped
	if key := decode.FoldName(nil, []byte(column)); len(key) > 0 && !grows {
		n.sourced[string(key)] = true
	}
}

func (n names) find(field []byte) match {
	if cell, ok := n.exact[string(field)]; ok {
		return match{cell: cell}
	}
	var buf [128]byte
	key := decode.FoldName(buf[:0], field)
	if cell, ok := n.folded[string(key)]; ok {
		return match{cell: cell, loose: true}
	}
	if n.sourced[string(key)] {
		return match{cell: skipped, loose: true}
	}
	return match{cell: noCell}
}

// maxShown is the most bytes of a field's name that a message shows.
const maxShown = 64

func shown(name []byte) string {
	if len(name) > maxShown {
		return strings.ToValidUTF8(string(name[:maxShown]), "") + "…"
	}
	return string(name)
}
