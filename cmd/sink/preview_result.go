package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/lockstep-sink/lockstep/internal/route/dryrun"
	"github.com/lockstep-sink/lockstep/sink"
)

const previewLimits = "Not checked: the tables' rows and keys, CHECK constraints, triggers, policies, grants, and the statements of mode sql."

// previewWidth is the most characters of a value that the text shows.
const previewWidth = 200

type previewResult struct {
	Records     []previewRecord `json:"records"`
	Rows        int64           `json:"rows"`
	DeadLetters int64           `json:"dead_letters"`
	PassedOver  int64           `json:"passed_over"`

	fromFile bool
}

type previewRecord struct {
	Topic       string          `json:"topic"`
	Partition   int32           `json:"partition"`
	Offset      int64           `json:"offset"`
	Outcome     string          `json:"outcome"`
	Rows        []previewRow    `json:"rows"`
	RowsLeftOut int64           `json:"rows_left_out"`
	Growth      []previewGrowth `json:"growth"`
	Error       string          `json:"error,omitempty"`
}

type previewRow struct {
	Table  string             `json:"table"`
	Action string             `json:"action"`
	Values map[string]*string `json:"values"`

	order []string // of the columns in the table
}

type previewGrowth struct {
	Table   string          `json:"table"`
	Created bool            `json:"created"`
	Columns []previewColumn `json:"columns"`
}

type previewColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func newPreviewResult(records []sink.Record, outcomes []dryrun.Outcome, fromFile bool) previewResult {
	result := previewResult{Records: []previewRecord{}, fromFile: fromFile}
	for i, o := range outcomes {
		r := previewRecord{
			Topic: records[i].Topic, Partition: records[i].Partition, Offset: records[i].Offset,
			Outcome: "rows", Rows: []previewRow{}, RowsLeftOut: int64(o.LeftOut), Growth: []previewGrowth{},
		}
		switch {
		case o.Stops:
			r.Outcome, r.Error = "stop", o.Err.Error()
		case o.Err != nil:
			r.Outcome, r.Error = "dead_letter", o.Err.Error()
			result.DeadLetters++
		case len(o.Rows) == 0:
			r.Outcome = "passed_over"
			result.PassedOver++
		}
		for _, g := range o.Growth {
			growth := previewGrowth{Table: g.Table, Created: g.Created}
			for _, c := range g.Columns {
				growth.Columns = append(growth.Columns, previewColumn(c))
			}
			r.Growth = append(r.Growth, growth)
		}
		for _, written := range o.Rows {
			row := previewRow{Table: written.Table, Action: written.Action, Values: map[string]*string{}}
			for _, cell := range written.Cells {
				row.Values[cell.Column.Name], row.order = cell.Text, append(row.order, cell.Column.Name)
			}
			r.Rows = append(r.Rows, row)
		}
		result.Rows += int64(len(o.Rows) + o.LeftOut)
		result.Records = append(result.Records, r)
	}
	return result
}

func (r previewResult) String() string {
	if len(r.Records) == 0 {
		return "There are no records to show."
	}
	var text strings.Builder
	for _, record := range r.Records {
		if r.fromFile {
			fmt.Fprintf(&text, "line %d\n", record.Offset)
		} else {
			fmt.Fprintf(&text, "%s[%d] offset %d\n", record.Topic, record.Partition, record.Offset)
		}
		for _, line := range record.lines() {
			text.WriteString("  " + withinLine(line) + "\n")
		}
	}
	fmt.Fprintf(&text, "\n%s would give %s and %s, with %d passed over. Nothing was written.\n",
		count(int64(len(r.Records)), "record"), count(r.Rows, "row"), count(r.DeadLetters, "dead letter"), r.PassedOver)
	return text.String() + previewLimits
}

func (r previewRecord) lines() (lines []string) {
	if r.Outcome != "rows" {
		return []string{strings.TrimSuffix(strings.ReplaceAll(r.Outcome, "_", " ")+": "+r.Error, ": ")}
	}
	for _, g := range r.Growth {
		var columns []string
		for _, c := range g.Columns {
			columns = append(columns, strconv.Quote(c.Name)+" "+c.Type)
		}
		verb := "add to"
		if g.Created {
			verb = "create"
		}
		lines = append(lines, fmt.Sprintf("%s table %s: %s", verb, g.Table, strings.Join(columns, ", ")))
	}
	for _, row := range r.Rows {
		lines = append(lines, row.Action+" "+cmp.Or(row.Table, "batch"))
		width := 0
		for _, name := range row.order {
			width = max(width, len([]rune(name)))
		}
		for _, name := range row.order {
			lines = append(lines, fmt.Sprintf("  %-*s  %s", width, name, previewValue(row.Values[name])))
		}
	}
	if r.RowsLeftOut > 0 {
		lines = append(lines, "and "+count(r.RowsLeftOut, "more row"))
	}
	return lines
}

// previewValue quotes only text that would pass for something else.
func previewValue(value *string) string {
	switch {
	case value == nil:
		return "NULL"
	case *value == "" || *value == "NULL" || strings.TrimSpace(*value) != *value:
		value = new(strconv.Quote(*value))
	}
	if runes := []rune(*value); len(runes) > previewWidth {
		return string(runes[:previewWidth]) + "…"
	}
	return *value
}
