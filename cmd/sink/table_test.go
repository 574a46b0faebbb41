package main

import "testing"

func TestNoCellStartsALineOrAColumn(t *testing.T) {
	t.Parallel()
	got := alignedTable([]string{"A", "B"}, [][]string{{"\n\t\f\v", "x"}})
	if want := "A                 B\n" + `\n\t\u000c\u000b  x` + "\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
