package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/term"
)

// eraseLine moves to the start of the line, and clears it.
const eraseLine = "\r\x1b[K"

// console is an output stream on which no text can drive a terminal. It can
// keep a status line below what is written. Each Write must be whole lines.
type console struct {
	out io.Writer

	mu     sync.Mutex
	status string
	drawn  int // the lines of the latest redraw
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := escape(string(p))
	if c.status != "" {
		text = eraseLine + text + c.status
	}
	if _, err := io.WriteString(c.out, text); err != nil {
		return 0, err
	}
	return len(p), nil
}

// setStatus replaces the status line, which must fit the width. An empty one
// removes it.
func (c *console) setStatus(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if line != c.status {
		c.status = line
		_, _ = io.WriteString(c.out, eraseLine+line)
	}
}

// redraw puts text in the place of what it drew before, on a terminal of the
// given size. It wraps and cuts the text to fit, since the cursor cannot go back
// to a line that has scrolled away.
func (c *console) redraw(text string, width, height int) error {
	var lines []string
	for line := range strings.SplitSeq(escape(text), "\n") {
		if line == "" {
			lines = append(lines, "")
		}
		for part := range slices.Chunk([]rune(line), max(1, width-1)) {
			lines = append(lines, string(part))
		}
	}
	if room := max(1, height-1); len(lines) > room {
		lines = append(lines[:room-1], "...")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var up string
	if c.drawn > 0 {
		up = fmt.Sprintf("\x1b[%dA", c.drawn)
	}
	c.drawn = len(lines)
	_, err := io.WriteString(c.out, up+eraseLine+strings.Join(lines, "\n"+eraseLine)+"\n\x1b[J")
	return err
}

// width is the terminal's, or 0 if the stream cannot show a status line.
func (c *console) width() int {
	columns, _ := c.size()
	return columns
}

// size is the terminal's, or 0 by 0 if the stream has no cursor to move.
func (c *console) size() (width, height int) {
	file, ok := c.out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, 0
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0, 0
	}
	return cmp.Or(width, 80), cmp.Or(height, 24) // a terminal may never have been told its size
}

// escape spells out control characters as \uXXXX, which JSON reads back as they
// were. Line feeds and tabs stay, and bytes that are not UTF-8 become U+FFFD.
func escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

var lineBreaks = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// withinLine keeps text from a record to one cell of one line, and loses none of it.
func withinLine(text string) string { return escape(lineBreaks.Replace(text)) }

// folded makes one line of a message that may have several.
func folded(text string) string { return strings.Join(strings.Fields(text), " ") }
