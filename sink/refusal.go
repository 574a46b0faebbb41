package sink

import (
	"context"
	"slices"
)

// subjectGroup waits from when Kafka refuses the member for want of an ACL.
const subjectGroup = "the group"

// reviewRefusal ends that wait once the ACL is there. It has to ask, since the
// client reports a refusal only once, and a member may join and get no partition.
func (s *Sink) reviewRefusal(ctx context.Context) {
	if !slices.ContainsFunc(s.waits.list(), func(w Wait) bool { return w.Subject == subjectGroup }) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, auditEvery)
	defer cancel()
	if may, err := s.cluster.MayJoin(ctx, s.config.Group); may && err == nil {
		s.waits.end(subjectGroup)
	}
}
