package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// alignedTable lays out rows in columns, each row on a line of its own.
func alignedTable(header []string, rows [][]string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, strings.Join(header, "\t")) // a Builder never fails
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
	return text.String()
}
