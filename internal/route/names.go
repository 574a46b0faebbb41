package route

import (
	"log/slog"
	"strings"
	"sync"

	"github.com/lockstep-sink/lockstep/internal/decode"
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
}

// match is where a name leads, and whether only by folding it.
type match struct {
	cell  int
	loose bool
}

func newNames() names { return names{map[string]int{}, map[string]int{}} }

func (n names) add(column string, cell int) {
	n.exact[column] = cell
	key := string(decode.FoldName(nil, []byte(column)))
	if key == "" || cell == noCell {
		return
	}
	if other, taken := n.folded[key]; taken && other != cell {
		cell = ambiguous
	}
	n.folded[key] = cell
}

func (n names) find(field []byte) match {
	if cell, ok := n.exact[string(field)]; ok {
		return match{cell: cell}
	}
	var buf [128]byte
	if cell, ok := n.folded[string(decode.FoldName(buf[:0], field))]; ok {
		return match{cell: cell, loose: true}
	}
	return match{cell: noCell}
}

const (
	// maxShown is the most bytes of a field's name that a message shows.
	maxShown = 64
	// maxLogged is the most unknown fields that a route logs.
	maxLogged = 100
)

func shown(name []byte) string {
	if len(name) > maxShown {
		return strings.ToValidUTF8(string(name[:maxShown]), "") + "…"
	}
	return string(name)
}

// unknownLog logs each field that fills no column, once.
type unknownLog struct {
	log  *slog.Logger
	mu   sync.Mutex
	seen map[string]bool
}

func (u *unknownLog) note(name []byte) {
	key := name[:min(len(name), maxShown)]
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.seen) > maxLogged || u.seen[string(key)] {
		return
	}
	if u.seen == nil {
		u.seen = map[string]bool{}
	}
	if u.seen[string(key)] = true; len(u.seen) > maxLogged {
		u.log.Warn("more fields have no column: they are counted, but no longer logged")
		return
	}
	u.log.Warn("a field has no column and is passed over: add a column to store it", "field", shown(name))
}
