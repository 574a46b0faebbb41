package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// alignedTable lays out rows in columns, each row on a line of its own whatever
// its cells hold.
func alignedTable(header []string, rows [][]string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, strings.Join(header, "\t")) // a Builder never fails
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = withinLine(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
	return text.String()
}
