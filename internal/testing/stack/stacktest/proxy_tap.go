package stacktest

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Tap is a proxy that reads what clients say to PostgreSQL, so that a test can
// break a connection at a chosen message. It declines TLS.
type Tap struct {
	url     string
	proxies []*Proxy
	trap    atomic.Pointer[Trap]
	sequel  atomic.Pointer[sequel]
	links   sync.Map // the open ones, as keys
}

// NewTap starts a proxy before each host in the URL. They end with the test.
func NewTap(t testing.TB, serverURL string) *Tap {
	t.Helper()
	scheme, rest, _ := strings.Cut(serverURL, "://")
	authority, path, _ := strings.Cut(rest, "/")
	at := strings.LastIndex(authority, "@") + 1
	tap := &Tap{}
	var hosts []string
	for host := range strings.SplitSeq(authority[at:], ",") {
		proxy := newProxy(t, &url.URL{Host: host}, tap.relay)
		tap.proxies, hosts = append(tap.proxies, proxy), append(hosts, proxy.port.Addr())
	}
	tap.url = scheme + "://" + authority[:at] + strings.Join(hosts, ",") + "/" + path
	return tap
}

// URL returns the server's URL with the tap's addresses in it.
func (tap *Tap) URL() string { return tap.url }

// Close cuts every connection and refuses new ones.
func (tap *Tap) Close() {
	for _, proxy := range tap.proxies {
		proxy.Down()
	}
}

// sequel is what [Tap.BeforeReply] was given.
type sequel struct {
	match func(Request) bool
	run   func(backend int)
}

// BeforeReply has run called, with the connection's pid, between the server's reply
// to each matching request and the client's hearing of it. If the reply is lost,
// run is not called. So run can stand for what a client would do next.
func (tap *Tap) BeforeReply(match func(Request) bool, run func(backend int)) {
	tap.sequel.Store(&sequel{match, run})
}

// Trap catches one request, which then waits until the test decides its fate.
type Trap struct {
	tap    *Tap
	match  func(Request) bool
	caught chan *Caught
}

// Set arms the tap, which holds one trap at a time.
func (tap *Tap) Set(match func(Request) bool) *Trap {
	trap := &Trap{tap: tap, match: match, caught: make(chan *Caught, 1)}
	tap.trap.Store(trap)
	return trap
}

// Wait returns the catch. If there is none within the limit, it disarms the trap
// and returns nil.
func (trap *Trap) Wait(limit time.Duration) *Caught {
	select {
	case c := <-trap.caught:
		return c
	case <-time.After(limit):
		if trap.tap.trap.CompareAndSwap(trap, nil) {
			return nil
		}
		return <-trap.caught
	}
}

// Silence makes every open connection swallow all that either side says, and
// hide that either has gone, until end closes them. New connections work.
func (tap *Tap) Silence() (end func()) {
	var links []*link
	for key := range tap.links.Range {
		l := key.(*link)
		l.muted.Store(true)
		l.deaf.Store(true)
		links = append(links, l)
	}
	return func() {
		for _, l := range links {
			l.cut()
		}
	}
}

// link is one connection.
type link struct {
	client, server net.Conn
	cut            func()
	pid            atomic.Int64
	// muted stops what the server says, and deaf what the client says.
	muted, deaf atomic.Bool
	// due runs before the next reply is passed on.
	due atomic.Pointer[sequel]
}

// Caught is a connection whose request is held back. Until Release or Cut, the
// server hears nothing of the client, not even that it has gone.
type Caught struct {
	link     *link
	request  []byte
	released chan struct{}
}

// Backend returns the connection's pid in pg_stat_activity.
func (c *Caught) Backend() int { return int(c.link.pid.Load()) }

// Mute throws away all that the server says from now on, and hides its end.
func (c *Caught) Mute() { c.link.muted.Store(true) }

// Deliver passes the request on, to a server that may have hung up.
func (c *Caught) Deliver() { _, _ = c.link.server.Write(c.request) }

// Release delivers the request, and lets the connection go on.
func (c *Caught) Release() {
	c.Deliver()
	close(c.released)
}

// CutClient closes the client's side, and leaves the server's open.
func (c *Caught) CutClient() {
	c.Mute()
	_ = c.link.client.Close()
}

// Cut closes both sides.
func (c *Caught) Cut() { c.link.cut() }

func (tap *Tap) relay(ctx context.Context, client, server net.Conn, done func()) {
	l := &link{client: client, server: server, cut: done}
	tap.links.Store(l, nil)
	defer tap.links.Delete(l)
	var replies sync.WaitGroup
	replies.Go(l.passReplies)
	tap.passRequests(ctx, l)
	if !l.deaf.Load() {
		done()
	}
	<-ctx.Done()
	replies.Wait()
}

func (l *link) passReplies() {
	pid, err := passGreeting(l.server, l)
	if err == nil {
		l.pid.Store(int64(pid))
		_, _ = io.Copy(l, l.server)
	}
	if !l.muted.Load() {
		l.cut()
	}
}

// Write is for what the server says. It never fails: the other direction
// notices a client that has gone.
func (l *link) Write(reply []byte) (int, error) {
	if !l.muted.Load() {
		if s := l.due.Swap(nil); s != nil {
			s.run(int(l.pid.Load()))
		}
		_, _ = l.client.Write(reply)
	}
	return len(reply), nil
}

func (tap *Tap) passRequests(ctx context.Context, l *link) {
	from := bufio.NewReader(l.client)
	for err := passStartup(from, l.client, l.server); err == nil; {
		var request Request
		if request, err = readRequest(from); err != nil || l.deaf.Load() {
			continue
		}
		if s := tap.sequel.Load(); s != nil && s.match(request) {
			l.due.Store(s)
		}
		trap := tap.trap.Load()
		if trap == nil || !trap.match(request) || !tap.trap.CompareAndSwap(trap, nil) {
			_, err = l.server.Write(request.bytes)
			continue
		}
		c := &Caught{link: l, request: request.bytes, released: make(chan struct{})}
		trap.caught <- c
		select {
		case <-c.released:
		case <-ctx.Done():
			return
		}
	}
}
