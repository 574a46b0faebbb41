package faults

// rule names a way to break the promise, or to fail to test it.
type rule string

const (
	ruleLoss      rule = "a record is lost"
	ruleDuplicate rule = "a record is stored twice"
	ruleBoth      rule = "a record is both a row and a dead letter"
	ruleAborted   rule = "a record of an aborted transaction is stored"
	rulePhantom   rule = "something is stored that the log does not hold"
	ruleAhead     rule = "a record is stored ahead of the offset"
	ruleOrder     rule = "a partition's rows are out of order"
	ruleVerdict   rule = "a good record is a dead letter, or a bad one a row"
	ruleValue     rule = "a value is changed"
	ruleSums      rule = "a running sum is wrong"
	ruleLatest    rule = "an upserted row is not its key's latest record"
	ruleCatchUp   rule = "a partition has not caught up"
	ruleLog       rule = "the log disagrees with the producer"
	ruleTraffic   rule = "the run had too little traffic"
)

// effect is a row of events, or a dead letter.
type effect struct {
	entry
	dead   bool
	intact bool // it holds what the record with its id does
}

// checkEffects compares a partition's effects from s.from on with the log. The rows
// among them come in the order in which they were written.
func (s *snapshot) checkEffects(partition int32, effects []effect) {
	stored := s.stored[partition]
	want := s.log[partition].between(s.from[partition], stored)
	type tally struct {
		id         id
		rows, dead int
	}
	tallies := make(map[int64]tally, len(want))
	for _, e := range want {
		tallies[e.offset] = tally{id: e.id}
	}
	report := func(r rule, e entry) {
		s.add(r, "id %d at offset %d of partition %d, whose stored offset is %d", e.id, e.offset, partition, stored)
	}

	previous := int64(-1)
	for _, e := range effects {
		t, inLog := tallies[e.offset]
		switch {
		case s.sent.fate(e.id) == aborted:
			report(ruleAborted, e.entry)
			continue
		case e.offset >= stored:
			report(ruleAhead, e.entry)
			continue
		case !inLog || t.id != e.id:
			report(rulePhantom, e.entry)
			continue
		case !e.intact:
			report(ruleValue, e.entry)
		}
		if e.dead {
			t.dead++
		} else {
			if t.rows++; t.rows == 1 && e.offset < previous {
				report(ruleOrder, e.entry)
			}
			previous = e.offset
		}
		tallies[e.offset] = t
	}

	for _, e := range want {
		switch t := tallies[e.offset]; {
		case t.rows+t.dead == 0:
			report(ruleLoss, e)
		case t.rows > 0 && t.dead > 0:
			report(ruleBoth, e)
		case t.rows+t.dead > 1:
			report(ruleDuplicate, e)
		case e.id.bad() != (t.dead > 0):
			report(ruleVerdict, e)
		}
	}
}

// checkLog makes sure that the whole log is a fair yardstick: it holds each
// acknowledged record once, and none that failed or was aborted.
func (f *findings) checkLog(log map[int32]entries, sent *sends) {
	seen := make([]bool, sent.total())
	for partition, entries := range log {
		for _, e := range entries {
			if fate := sent.fate(e.id); fate == failed || fate == aborted || seen[e.id] {
				f.add(ruleLog, "id %d at offset %d of partition %d is a repeat, or was never committed", e.id, e.offset, partition)
				continue
			}
			seen[e.id] = true
		}
	}
	for i, inLog := range seen {
		if !inLog && sent.fate(id(i)) == acknowledged {
			f.add(ruleLog, "id %d was acknowledged, and is not in the log", i)
		}
	}
}

func (f *findings) checkTraffic(sent *sends, minRecords int, snapshots int64) {
	if !sent.enough(minRecords) || snapshots < minSnapshots {
		f.add(ruleTraffic, "%d records acknowledged, %d aborted and %d snapshots; want %d with bad ones of both kinds, some and %d",
			sent.count(acknowledged), sent.count(aborted), snapshots, minRecords, minSnapshots)
	}
}
