// Package spare keeps a few large buffers for their next use.
//
// A sync.Pool would not do. It hides an item from goroutines on other processors, and then
// drops it after two collections. Under load those come many times a second, and growing
// the lost buffers again made half of the sink's garbage.
package spare

import "sync"

// most is the bound on a list, well above the default number of writers.
const most = 32

// List holds items that nobody uses. It never has more than were in use at once. The
// zero List is empty, and it is safe for concurrent use.
type List[T any] struct {
	mu    sync.Mutex
	items []*T
}

// Take returns the item that was kept last, or a new one.
func (l *List[T]) Take() *T {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := len(l.items) - 1
	if last < 0 {
		return new(T)
	}
	item := l.items[last]
	l.items[last], l.items = nil, l.items[:last]
	return item
}

// Keep takes an item back.
func (l *List[T]) Keep(item *T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.items) < most {
		l.items = append(l.items, item)
	}
}
