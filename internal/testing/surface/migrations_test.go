package surface

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// A database that has a migration never runs it again, so an edit would leave
// two schemas under one version.
func TestTheMigrationsArePinned(t *testing.T) {
	files, _ := filepath.Glob("../../../migrations/*.sql")
	var items []string
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		items = append(items, fmt.Sprintf("%s %x", filepath.Base(file), sha256.Sum256(text)))
	}
	Check(t, "migrations.txt", items)
}
