package decode

import "slices"

// Names are a few names of fields, for which every record can be searched at little cost.
type Names struct {
	names []string
	// seen is by a name's first byte and its length, and rules out nearly all others.
	seen [256][16]bool
}

// NewNames takes names that are not empty.
func NewNames(names ...string) *Names {
	n := &Names{names: names}
	for _, name := range names {
		n.seen[name[0]][len(name)%16] = true
	}
	return n
}

// AnyIn reports whether v is an object with a field of one of the names.
func (n *Names) AnyIn(v *Value) bool {
	if v.Kind != Object {
		return false
	}
	// The loop calls nothing, which keeps it in registers.
	members, maybe := v.members, v.members == nil
	for i := range members {
		if name := members[i].Name; len(name) > 0 && n.seen[name[0]][len(name)%16] {
			maybe = true
			break
		}
	}
	return maybe && n.search(v)
}

func (n *Names) search(v *Value) bool {
	members := v.Members()
	for m := members.Next(); m != nil; m = members.Next() {
		if name := m.Name; len(name) > 0 && n.seen[name[0]][len(name)%16] && slices.Contains(n.names, string(name)) {
			return true
		}
	}
	return false
}
