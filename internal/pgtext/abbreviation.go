package pgtext

import (
	"errors"
	"time"
)

var errAbbreviation = errors.New("a zone's abbreviation can stand for several zones: set time_zone to the zone that is meant, or send an offset")

// soleOffsets holds, in hours, abbreviations that have one meaning all year
// round. CST, IST, BST and PST are among those that have several.
var soleOffsets = map[string]int{
	"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "SAST": 2, "HKT": 8, "JST": 9,
	"AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "AKST": -9, "AKDT": -8, "HST": -10,
}

// abbreviation reads three to five capitals other than UTC and GMT.
func (t *timeText) abbreviation(m *moment) bool {
	n := 0
	for n < len(*t) && (*t)[n]-'A' < 26 {
		n++
	}
	name := (*t)[:n]
	if n < 3 || n > 5 || string(name) == "UTC" || string(name) == "GMT" {
		return false
	}
	hours, sole := soleOffsets[string(name)]
	if m.zoned, m.offset, *t = true, hours*3600, (*t)[n:]; !sole {
		m.abbreviation = string(name)
	}
	return true
}

// settleAbbreviation finds the offset, if zone went by that name about then.
func (m *moment) settleAbbreviation(zone *time.Location) bool {
	for _, days := range [...]int{0, -1, 1} {
		if name, offset := m.wall().AddDate(0, 0, days).In(zone).Zone(); name == m.abbreviation {
			m.offset = offset
			return true
		}
	}
	return false
}
