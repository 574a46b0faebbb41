package pgerr

import "testing"

func TestADeadLettersErrorIsShownWithoutValues(t *testing.T) {
	const hidden = "the error is not shown, since it may quote the record"
	for _, c := range []struct {
		stored string
		cut    bool
		want   string
	}{
		{stored: `column "n" (integer): not a whole number`, want: `column "n" (integer): not a whole number`},
		{
			stored: `column "ip": ERROR: invalid input syntax for type inet: "SECRET" (SQLSTATE 22P02)`,
			want:   `column "ip": a value is not of the column's type (SQLSTATE 22P02)`,
		},
		{
			stored: `ERROR: duplicate key value violates unique constraint "t_pkey" (SQLSTATE 23505): Key (id)=(SECRET) already exists.`,
			want:   `the row violates the unique constraint "t_pkey" (SQLSTATE 23505)`,
		},
		{
			stored: `ERROR: null value in column "n" of relation "t" violates not-null constraint (SQLSTATE 23502): Failing row contains (SECRET).`,
			want:   `column "n": a value is null, and must not be (SQLSTATE 23502)`,
		},
		{stored: `FEHLER: Kunde SECRET ist gesperrt (SQLSTATE AB123)`, want: `PostgreSQL refuses the record (SQLSTATE AB123)`},
		{stored: `ERROR: no customer constraint "SECRET" (SQLSTATE 23505) (SQLSTATE P0001)`, want: hidden},
		{stored: `column "ip": ERROR: invalid input syntax for type inet: "SECRET...`, cut: true, want: `column "ip": ` + hidden},
		{stored: `ERROR: constraint "SECRET" (SQLSTATE 23505) and so on...`, cut: true, want: hidden},
	} {
		if got := WithoutValues(c.stored, c.cut); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.stored, got, c.want)
		}
	}
}
