package store

import (
	"context"
	"sync"
)

// step is one try at some of a transaction's work. It is either kept or undone.
type step struct {
	tx *Tx

	mu          sync.Mutex
	afterCommit []func()
}

type stepKey struct{}

// Step starts a step, and returns the context for its work. End it with
// [Tx.Keep] or [Tx.Undo].
func (t *Tx) Step(ctx context.Context) context.Context {
	t.step = &step{tx: t}
	return context.WithValue(ctx, stepKey{}, t.step)
}

func stepOf(ctx context.Context) *step {
	s, _ := ctx.Value(stepKey{}).(*step)
	return s
}

// Keep checks the deferred constraints, so that their failure is this step's
// and not the COMMIT's. If more steps follow, those constraints are deferred
// again for them. After an error, call Undo.
func (t *Tx) Keep(ctx context.Context, more bool) error {
	if !more {
		return t.step.keep(ctx, `SET CONSTRAINTS ALL IMMEDIATE; RELEASE lockstep_step`)
	}
	return t.step.keep(ctx, `SAVEPOINT lockstep_check; SET CONSTRAINTS ALL IMMEDIATE; ROLLBACK TO lockstep_check;
		RELEASE lockstep_step; SAVEPOINT lockstep_step`)
}

// keep runs SQL that puts the step's work so far out of Undo's reach.
func (s *step) keep(ctx context.Context, sql string) error {
	if err := s.tx.run(ctx, sql); err != nil {
		return err
	}
	s.tx.subtransactions++
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tx.afterCommit, s.afterCommit = append(s.tx.afterCommit, s.afterCommit...), nil
	return nil
}

// maxSubtransactions is how many PostgreSQL caches for a transaction. Past that,
// every other session's snapshots get slower. The rest of its 64 is left to
// triggers that catch an exception.
const maxSubtransactions = 56

// CountSavepoints notes the savepoints that a step which is kept made for itself.
func (t *Tx) CountSavepoints(n int) { t.subtransactions += n }

// HasRoom reports whether the transaction may keep another step, with so many
// savepoints of its own.
func (t *Tx) HasRoom(savepoints int) bool {
	return t.subtransactions+1+savepoints <= maxSubtransactions
}

// DiscardPlans has the session plan its triggers' statements anew. Call it after Undo.
func (t *Tx) DiscardPlans(ctx context.Context) error { return t.run(ctx, `DISCARD PLANS`) }

// Undo takes back the step.
func (t *Tx) Undo(ctx context.Context) error {
	if t.retained == nil {
		t.retained = map[string]string{}
	}
	return t.run(ctx, `ROLLBACK TO lockstep_step`)
}

// AfterCommit ties f to the work that the step has done so far: if that is kept,
// f is among [Tx.AfterCommit]. Outside a step, f runs at once.
func AfterCommit(ctx context.Context, f func()) {
	s := stepOf(ctx)
	if s == nil {
		f()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.afterCommit = append(s.afterCommit, f)
}

// AfterCommit returns the functions to call if the transaction commits.
func (t *Tx) AfterCommit() []func() { return t.afterCommit }

// Retain spares the later steps of a transaction some groundwork, such as locking
// a table and reading its definition. What the step has done so far is kept, and
// [Recall] returns the answer. So call it only before the step has written
// anything for its records.
//
// That costs a round trip, so it does nothing until a step has been undone: most
// transactions have but one. Nor does it outside a step, or in a transaction that
// needs its remaining subtransactions for records.
func Retain(ctx context.Context, answer string, questions ...string) error {
	if !Retains(ctx) {
		return nil
	}
	s := stepOf(ctx)
	if err := s.keep(ctx, `RELEASE lockstep_step; SAVEPOINT lockstep_step`); err != nil {
		return err
	}
	for _, question := range questions {
		s.tx.retained[question] = answer
	}
	return nil
}

// Retains reports whether [Retain] would do anything.
func Retains(ctx context.Context) bool {
	s := stepOf(ctx)
	return s != nil && s.tx.retained != nil && s.tx.subtransactions < maxSubtransactions/2
}

// Recall returns an answer that this transaction has retained.
func Recall(ctx context.Context, question string) (answer string, ok bool) {
	if s := stepOf(ctx); s != nil {
		answer, ok = s.tx.retained[question]
	}
	return answer, ok
}
