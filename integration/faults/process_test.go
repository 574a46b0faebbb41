package faults

import (
	"testing"
)

var _ = register(fault{name: "MemberIsKilled", run: func(t *testing.T, w *world) {
	m := w.running()[0]
	w.dismiss(m)
	m.Kill()
	w.startMember()
}})
