package sink

import (
	"fmt"

	"github.com/lockstep-sink/lockstep/internal/pgerr"
)

// report says how a batch ended, in the log and the status, and ends the run if
// it must.
func (s *Sink) report(b *batch, how outcome, err error) {
	if how == unreachable {
		s.waits.begin(subjectWriters, err)
		return
	}
	s.waits.end(subjectWriters)
	switch how {
	case committed:
		for _, p := range b.pieces {
			s.reportPiece(p)
		}
	case broken:
		s.fail(err)
	case conflicted:
		s.waits.note("a batch met another transaction, and runs again alone", err)
	case unsettled:
		s.config.Logger.Debug("reading the offset rows again", "topic", b.topic, "cause", err)
	default:
		for _, p := range b.pieces {
			s.waits.begin(p.id.String(), err)
		}
	}
}

func (s *Sink) reportPiece(p *piece) {
	if p.dead > 0 {
		s.waits.note("bad records became dead letters; see lockstep.dead_letters", fmt.Errorf("records of topic %s could not be stored", p.id.Topic))
	}
	if p.held == nil {
		s.waits.end(p.id.String())
		return
	}
	offset := p.records.at(p.done).Offset
	if asksToStop(p.held) {
		s.fail(stopped("%s offset %d: %s; all before it is stored", p.id, offset, pgerr.Redact(p.held)))
		return
	}
	if blameless(p.held) {
		s.waits.begin(p.id.String(), p.held)
		return
	}
	if s.config.StopOnBadRecord {
		s.fail(stopped("%s offset %d: %s; all before it is stored. Mend the table or the config, "+
			"or set on_bad_record to dead_letter", p.id, offset, pgerr.Redact(p.held)))
		return
	}
	s.waits.begin(p.id.String(), fmt.Errorf("offset %d: %s; the %d records before it were bad too, which is max_bad_in_a_row, "+
		"so the fault is likely the table's or the config's. Mend that, or raise the limit", offset, pgerr.Redact(p.held), p.badInARow))
}
