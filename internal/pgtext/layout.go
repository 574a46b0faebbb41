package pgtext

import (
	"fmt"
	"strings"
)

// Layout is the spelling of a time, in the style of strftime.
type Layout string

const directives = "YymdejHIMSfpbBhaAzZ%"

var (
	shorthands = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M", "%D", "%m/%d/%y", "%:z", "%z", "%-", "%")

	months = []string{
		"january", "february", "march", "april", "may", "june",
		"july", "august", "september", "october", "november", "december",
	}
	weekdays = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

// ParseLayout checks a layout.
func ParseLayout(text string) (Layout, error) {
	l := Layout(shorthands.Replace(text))
	for i := 0; i < len(l); i++ {
		if l[i] != '%' {
			continue
		}
		if i++; i == len(l) || !strings.Contains(directives, string(l[i:i+1])) {
			return "", fmt.Errorf("layout %q: after %% comes one of %sFTRD", text, directives)
		}
	}
	if l.has("I") != l.has("p") {
		return "", fmt.Errorf("layout %q: %%I and %%p go together", text)
	}
	return l, nil
}

// has reports whether l holds any of the directives.
func (l Layout) has(letters string) bool {
	for i := 0; i+1 < len(l); i++ {
		if l[i] == '%' {
			if i++; strings.IndexByte(letters, l[i]) >= 0 {
				return true
			}
		}
	}
	return false
}

func (l Layout) hasDate() bool {
	return l.has("Yy") && (l.has("j") || l.has("mbBh") && l.has("de"))
}

// Type returns the column type that keeps all that l reads.
func (l Layout) Type() string {
	switch {
	case !l.has("HIMSf"):
		return "date"
	case !l.has("YymdejbBh"):
		return "time"
	}
	return "timestamptz"
}

func (l Layout) parse(text []byte, m *moment) bool {
	*m = moment{}
	t := timeText(text)
	var afternoon, yearDay int
	for i := 0; i < len(l); i++ {
		var ok bool
		switch c := l[i]; {
		case c == ' ':
			for t.space() {
				ok = true
			}
		case c != '%':
			ok = t.take(c)
		default:
			i++
			// Numbers that touch can be told apart only at their full width.
			packed := i+2 < len(l) && l[i+1] == '%' && isNumeric(l[i+2]) || i >= 3 && l[i-3] == '%' && isNumeric(l[i-2])
			ok = t.directive(l[i], packed, m, &afternoon, &yearDay)
		}
		if !ok {
			return false
		}
	}
	m.hour += afternoon
	if yearDay > 0 {
		date := (&moment{year: m.year, month: 1, day: yearDay}).wall()
		if m.month, m.day = int(date.Month()), date.Day(); date.Year() != m.year {
			return false
		}
	}
	return len(t) == 0 || m.zoned && t.isRemark(m)
}

func isNumeric(directive byte) bool { return strings.IndexByte("YymdjHIMSf", directive) >= 0 }

func (t *timeText) directive(letter byte, packed bool, m *moment, afternoon, yearDay *int) bool {
	least := 1
	if packed {
		least = 2
	}
	switch letter {
	case 'Y':
		return t.number(&m.year, 4, 4)
	case 'y':
		ok := t.number(&m.year, 2, 2)
		m.year = 1969 + (m.year+31)%100 // 69 to 99 are of the 1900s, as in POSIX
		return ok
	case 'm':
		return t.number(&m.month, least, 2)
	case 'd', 'e':
		return t.number(&m.day, least, 2)
	case 'j':
		return t.number(yearDay, 2*least-1, 3)
	case 'H':
		return t.number(&m.hour, least, 2)
	case 'I':
		ok := t.number(&m.hour, least, 2) && m.hour >= 1 && m.hour <= 12
		m.hour %= 12
		return ok
	case 'M':
		return t.number(&m.minute, least, 2)
	case 'S':
		return t.number(&m.second, least, 2)
	case 'f':
		return t.fraction(m)
	case 'p':
		if t.takeWord("pm") {
			*afternoon = 12
			return true
		}
		return t.takeWord("am")
	case 'b', 'B', 'h':
		m.month = t.name(months)
		return m.month > 0
	case 'a', 'A':
		return t.name(weekdays) > 0
	case 'z', 'Z':
		return t.zone(m)
	}
	return t.take('%')
}

// name reads one of names, whole or as its first three letters, and returns its
// place from 1, or 0.
func (t *timeText) name(names []string) int {
	for i, name := range names {
		if t.takeWord(name) || t.takeWord(name[:3]) {
			return i + 1
		}
	}
	return 0
}
