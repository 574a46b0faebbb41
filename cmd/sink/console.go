package main

import (
	"fmt"
	"io"
	"os"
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

// width is the terminal's, or 0 if the stream cannot show a status line.
func (c *console) width() int {
	file, ok := c.out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	if err == nil && columns == 0 {
		return 80 // a terminal that was never told its size
	}
	return max(columns, 0)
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
