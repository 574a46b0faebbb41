package integration

import "testing"

func TestAFirstResetOfOnePartitionSaysWhereTheOthersStart(t *testing.T) {
	t.Parallel()
	l := newLoad(t, 2)
	startSink(t, "offsets", "reset", "-c", l.config(""), "--partition", "0", "--to", "latest").
		expect(2, `^TOPIC.*\n.*\nWarning: \w+\[1\] has no stored offset, and will start at its earliest record[^\n]*\n$`)
}
