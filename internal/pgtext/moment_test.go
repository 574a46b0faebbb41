package pgtext

import "testing"

func TestOnlyATimeThatExistsPassesUnread(t *testing.T) {
	passed := 0
	for _, valid := range []string{"2024-02-29T23:59:59Z", "0001-12-30T10:00:00.5Z", "2023-02-28T04:05:06.123456789Z"} {
		for i := range valid {
			for _, c := range []byte("0123456789-:.,TZ /") {
				text := []byte(valid)
				text[i] = c
				if !isRFC3339UTC(text) {
					continue
				}
				passed++
				if m := (moment{}); !parseISO(text, &m) || !m.validDate() || !m.validClock() || m.year == 0 || m.second == 60 {
					t.Errorf("%s passes", text)
				}
			}
		}
	}
	if passed < 300 {
		t.Errorf("only %d times pass", passed)
	}
}
