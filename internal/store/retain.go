package store

import "context"

type txKey struct{}

// Context returns a context by which a step can [Retain] and [Recall].
func (t *Tx) Context(ctx context.Context) context.Context { return context.WithValue(ctx, txKey{}, t) }

// WithoutRetain returns a context in which nothing is retained or recalled, for the
// rest of a step that has done something which must be undone with it.
func WithoutRetain(ctx context.Context) context.Context {
	return context.WithValue(ctx, txKey{}, (*Tx)(nil))
}

// Retain spares the later steps of a transaction some groundwork, such as locking
// a table and reading its definition. What the step has done so far is no longer
// undone with it, and [Recall] returns the answer. So call it only before the step
// has written anything for its records.
//
// That costs a round trip, so it does nothing until a step has been undone: most
// transactions have but one. Nor does it outside a step.
func Retain(ctx context.Context, answer string, questions ...string) error {
	if !Retains(ctx) {
		return nil
	}
	t, _ := ctx.Value(txKey{}).(*Tx)
	if err := t.run(ctx, `RELEASE lockstep_step; SAVEPOINT lockstep_step`); err != nil {
		return err
	}
	for _, question := range questions {
		t.retained[question] = answer
	}
	return nil
}

// Retains reports whether [Retain] would do anything.
func Retains(ctx context.Context) bool {
	t, _ := ctx.Value(txKey{}).(*Tx)
	return t != nil && t.retained != nil
}

// Recall returns an answer that this transaction has retained.
func Recall(ctx context.Context, question string) (answer string, ok bool) {
	if t, _ := ctx.Value(txKey{}).(*Tx); t != nil {
		answer, ok = t.retained[question]
	}
	return answer, ok
}
