package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

// languages are the tags that a fenced block may have. Any other is an error,
// so that a config under "yml" or an example under "golang" is not passed over.
var languages = []string{"yaml", "go", "sh", "console", "sql", "json", "text", "mermaid", ""}

// A page is a Markdown file, parted into its prose and its fenced blocks.
type page struct {
	path   string
	prose  string
	blocks []block
}

type block struct {
	language, text string
	// place is the file and line at which the text begins.
	place string
}

func readPages(t *testing.T) []page {
	t.Helper()
	top, _ := filepath.Glob(root + "/*.md") // Fails only on a malformed pattern.
	docs, _ := filepath.Glob(root + "/docs/*.md")
	var pages []page
	for _, path := range append(top, docs...) {
		pages = append(pages, readPage(t, path))
	}
	return pages
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	p := page{path: path}
	var open *block
	var indent string
	for i, line := range strings.Split(string(text), "\n") {
		before, language, found := strings.Cut(line, "```")
		fence := found && strings.TrimSpace(before) == ""
		switch {
		case fence && open == nil:
			open, indent = &block{language: language, place: fmt.Sprintf("%s:%d", path, i+2)}, before
			if !slices.Contains(languages, language) {
				t.Errorf("%s: the block is tagged %q, want one of %q", open.place, language, languages)
			}
		case fence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.text += strings.TrimPrefix(line, indent) + "\n"
		default:
			p.prose += line + "\n"
		}
	}
	if open != nil {
		t.Errorf("%s: the block is never closed", open.place)
	}
	return p
}

// blocksOf returns all of the manual's blocks in a language, which must be some.
func blocksOf(t *testing.T, language string) []block {
	t.Helper()
	var blocks []block
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			if b.language == language {
				blocks = append(blocks, b)
			}
		}
	}
	if len(blocks) == 0 {
		t.Fatalf("the manual has no block of %s", language)
	}
	return blocks
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
