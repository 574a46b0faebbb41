package faults

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

// patch replaces a text that stands exactly once in a file.
type patch struct{ old, new string }

func TestTheCheckerCatchesASinkWithoutTheConditionalUpdate(t *testing.T) {
	t.Parallel()
	catchMutant(t, freezeWithABuffer, patch{"AND o.claim_token = m.token::uuid AND o.next_offset = m.old", ""})
}

func TestTheCheckerCatchesASinkThatStoresOffsetsInASecondTransaction(t *testing.T) {
	t.Parallel()
	catchMutant(t, loseCommitReply,
		patch{"type Tx struct {", "type Tx struct {\nmoves []Move"},
		// The first transaction still checks the claim, and leaves the offsets be.
		patch{"return g.begin(ctx, options, func(b *pgx.Batch) { g.queueMoves(b, moves) })", `stays := slices.Clone(moves)
			for i := range stays { stays[i].To.Offset = stays[i].From }
			t, err := g.begin(ctx, options, func(b *pgx.Batch) { g.queueMoves(b, stays) })
			if err == nil { t.moves = moves }
			return t, err`},
		patch{"t.group.queueMoves(&b, corrections)", ""},
		patch{"return t.commit(ctx, &b)", `
			if err := t.commit(ctx, &b); err != nil { return err }
			var second pgx.Batch
			t.group.queueMoves(&second, t.moves)
			t.group.queueMoves(&second, corrections)
			return t.conn.SendBatch(ctx, &second).Close()`})
}

// catchMutant runs a fault that the real sink withstands against a patched one.
func catchMutant(t *testing.T, fault func(*testing.T, *world), patches ...patch) {
	w := newWorld(t, options{tapped: true, binary: buildMutant(t, "../../internal/store/tx.go", patches)})
	// The batch that a fault meets may hold nothing but a transaction marker.
	for tries := 0; !w.holds(`SELECT count(*) > count(DISTINCT id) FROM events`); tries++ {
		if tries == 30 {
			t.Fatalf("the mutant has stored no record twice in %d faults", tries)
		}
		fault(t, w)
		w.awaitProgress(t)
	}
	w.await(t, "a snapshot finds a wrong sum", func() bool { return slices.Contains(rulesOf(w.checker.found()), ruleSums) })
	found := w.verdict()
	t.Log(found)
	if !slices.Contains(rulesOf(found), ruleDuplicate) {
		t.Errorf("the checker did not find that %s", ruleDuplicate)
	}
}

// buildMutant builds cmd/sink with a patched copy in place of one file.
func buildMutant(t *testing.T, path string, patches []patch) string {
	t.Helper()
	path, err := filepath.Abs(path)
	must(t, err)
	source, err := os.ReadFile(path)
	must(t, err)
	text := string(source)
	for _, p := range patches {
		if n := strings.Count(text, p.old); n != 1 {
			t.Fatalf("%s holds %q %d times; make the patch fit again", path, p.old, n)
		}
		text = strings.Replace(text, p.old, p.new, 1)
	}
	dir := t.TempDir()
	patched, overlay := filepath.Join(dir, "patched.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {path: patched}})
	must(t, err)
	must(t, os.WriteFile(patched, []byte(text), 0o600))
	must(t, os.WriteFile(overlay, replacements, 0o600))

	// A data race in a mutant is of no interest, and the detector slows the build and the run.
	binary, err := stack.BuildSink(t.Context(), dir, "-race=false", "-overlay", overlay)
	must(t, err)
	return binary
}
