package pgtext

import (
	"bytes"
	"slices"
)

// timeText is the part of a time's text that is still to be read.
type timeText []byte

func (t *timeText) take(c byte) bool {
	if len(*t) == 0 || (*t)[0] != c {
		return false
	}
	*t = (*t)[1:]
	return true
}

// space also takes the no-break spaces that Java and JavaScript put before PM.
func (t *timeText) space() bool {
	return t.take(' ') || t.takeWord("\u00a0") || t.takeWord("\u202f")
}

// takeWord ignores case.
func (t *timeText) takeWord(word string) bool {
	if len(*t) < len(word) {
		return false
	}
	for i := range len(word) {
		if lowerASCII(rune((*t)[i])) != rune(word[i]) {
			return false
		}
	}
	*t = (*t)[len(word):]
	return true
}

// number reads as many digits as there are, from least to most.
func (t *timeText) number(n *int, least, most int) bool {
	text, value, i := *t, 0, 0
	for ; i < most && i < len(text) && text[i]-'0' <= 9; i++ {
		value = value*10 + int(text[i]-'0')
	}
	if i < least {
		return false
	}
	*n, *t = value, text[i:]
	return true
}

func (t *timeText) fraction(m *moment) bool {
	digits, rest := cutDigits(*t)
	m.nanos, *t = 0, rest
	for i := range 9 {
		if m.nanos *= 10; i < len(digits) {
			m.nanos += int(digits[i] - '0')
		}
	}
	return len(digits) > 0
}

// clock reads 04:05 or 04:05:06.789, or the same without colons.
func (t *timeText) clock(m *moment) bool {
	if !t.number(&m.hour, 1, 2) {
		return false
	}
	colons := t.take(':')
	if !t.number(&m.minute, 2, 2) {
		return false
	}
	if colons && !t.take(':') {
		return true
	}
	if !t.number(&m.second, 2, 2) {
		return !colons
	}
	return !t.take('.') && !t.take(',') || t.fraction(m)
}

// zone reads Z, UTC, GMT, an offset, GMT and an offset, or an abbreviation.
func (t *timeText) zone(m *moment) bool {
	if t.take('Z') || t.take('z') {
		m.zoned = true
		return true
	}
	if t.abbreviation(m) {
		return true
	}
	named := t.takeWord("utc") || t.takeWord("gmt") || t.takeWord("ut")
	negative := t.take('-')
	if !negative && !t.take('+') {
		m.zoned = m.zoned || named
		return named
	}
	var hours, minutes, seconds int
	if !t.number(&hours, 2, 2) || !t.offsetField(&minutes) || !t.offsetField(&seconds) {
		return false
	}
	m.zoned, m.offset = true, hours*3600+minutes*60+seconds
	if negative {
		m.offset = -m.offset
	}
	return hours <= 18 && minutes < 60 && seconds < 60
}

func (t *timeText) offsetField(n *int) bool {
	colon := t.take(':')
	return t.number(n, 2, 2) || !colon
}

// isRemark reports whether all that is left only names the zone again, as Java
// ([Europe/Paris]), JavaScript ((CET)) and Go (CET m=+0.1) do after an offset.
func (t timeText) isRemark(m *moment) bool {
	switch {
	case len(t) == 0:
		return true
	case t[0] == '[':
		return t[len(t)-1] == ']'
	case bytes.HasPrefix(t, []byte(" (")):
		return t[len(t)-1] == ')'
	}
	name, _, _ := bytes.Cut(t[1:], []byte(" m="))
	if t[0] != ' ' || len(name) < 3 || len(name) > 5 {
		return false
	}
	if name[0] == '+' || name[0] == '-' {
		var again moment
		rest := timeText(name)
		return rest.zone(&again) && len(rest) == 0 && again.offset == m.offset
	}
	return string(name) != "BCE" && !slices.ContainsFunc(name, func(c byte) bool { return (c|0x20)-'a' >= 26 })
}

// end reads the optional zone that ends a time.
func (t *timeText) end(m *moment) bool {
	if len(*t) == 0 {
		return true
	}
	t.take(' ')
	return t.zone(m) && t.isRemark(m)
}

// parseISO reads ISO 8601 and its near relatives, in which the year comes first.
// GoldenGate puts a colon before the clock.
func parseISO(text []byte, m *moment) bool {
	negative, rest := cutSign(text)
	digits, _ := cutDigits(rest)
	t := timeText(rest)
	if len(digits) == 8 && len(rest) == len(text) {
		_ = t.number(&m.year, 4, 4) && t.number(&m.month, 2, 2) && t.number(&m.day, 2, 2)
	} else if !t.number(&m.year, 4, 7) || !t.monthAndDay(m) {
		return false
	}
	if negative {
		m.year = -m.year
	}
	after := bytes.TrimLeft(t, " ")
	m.maybeClock = len(after) > 0 && (after[0] == '-' || after[0] == '+')
	if len(t) > 1 && t[1]-'0' <= 9 && (t.take('T') || t.take('t') || t.take(' ') || t.take(':')) && !t.clock(m) {
		return false
	}
	return t.end(m)
}

func (t *timeText) monthAndDay(m *moment) bool {
	separator := byte('-')
	if !t.take(separator) {
		if separator = '/'; !t.take(separator) {
			return false
		}
	}
	return t.number(&m.month, 1, 2) && t.take(separator) && t.number(&m.day, 1, 2)
}

func parseTimeOfDay(text []byte, m *moment) bool {
	t := timeText(text)
	if t.clock(m) && t.end(m) {
		return true
	}
	return Layout("%I:%M:%S %p").parse(text, m) || Layout("%I:%M %p").parse(text, m)
}

// spellings name the month, and so have one meaning.
var spellings = []Layout{
	"%a, %d %b %Y %H:%M:%S %z", // mail and HTTP
	"%d %b %Y %H:%M:%S %z",
	"%a %b %d %Y %H:%M:%S %z", // JavaScript's Date
	"%a %b %d %H:%M:%S %z %Y", // Java's Date
	"%a %b %d %H:%M:%S %Y",    // C's asctime
	"%a, %d %b %Y %H:%M %z",
	"%a %b %d %Y",            // JavaScript's toDateString
	"%b %d, %Y, %I:%M:%S %p", // Java's DateFormat, and so Gson
	"%b %d, %Y %I:%M:%S %p",
	"%b %d, %Y",
	"%d %b %Y",
}

func parseSpelled(text []byte, m *moment) bool {
	return slices.ContainsFunc(spellings, func(l Layout) bool { return l.parse(text, m) })
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}
