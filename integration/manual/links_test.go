package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	inlineCode  = regexp.MustCompile("`[^`]*`")
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func (p page) links() []string {
	var targets []string
	for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(p.prose, ""), -1) {
		targets = append(targets, match[1])
	}
	return targets
}

// anchors are the headings, as GitHub names them in an address.
func (p page) anchors() []string {
	var names []string
	for _, match := range heading.FindAllStringSubmatch(p.prose, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestEveryRelativeLinkLeadsSomewhere(t *testing.T) {
	for _, p := range readPages(t) {
		for _, target := range p.links() {
			if strings.Contains(target, "://") {
				continue
			}
			file, anchor, hasAnchor := strings.Cut(target, "#")
			path := p.path
			if file != "" {
				path = filepath.Join(filepath.Dir(p.path), file)
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s links to %s: %v", p.path, target, err)
			} else if hasAnchor && !slices.Contains(readPage(t, path).anchors(), anchor) {
				t.Errorf("%s links to %s, which has no such heading", p.path, target)
			}
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	links := readPage(t, root+"/README.md").links()
	for _, p := range readPages(t) {
		if name := strings.TrimPrefix(p.path, root+"/"); strings.HasPrefix(name, "docs/") && !slices.Contains(links, name) {
			t.Errorf("README.md does not link to %s", name)
		}
	}
}
