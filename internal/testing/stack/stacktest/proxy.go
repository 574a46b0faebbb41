package stacktest

import (
	"context"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

// Proxy stands between clients and a PostgreSQL server, so that a test can have
// an outage while the server goes on for everybody else.
type Proxy struct {
	t      testing.TB
	url    string
	port   *stack.Port
	target string
	pass   passer

	mu   sync.Mutex
	down func() // nil while the proxy is down
}

// NewProxy starts a proxy before the server in the URL. It ends with the test.
func NewProxy(t testing.TB, serverURL string) *Proxy {
	t.Helper()
	u, err := url.Parse(serverURL)
	check(t, err)
	return newProxy(t, u, copyBothWays)
}

// passer carries one connection's traffic. It calls done to have both sides
// closed, and returns once they are.
type passer func(ctx context.Context, client, server net.Conn, done func())

func newProxy(t testing.TB, u *url.URL, pass passer) *Proxy {
	t.Helper()
	port := Port(t)
	p := &Proxy{t: t, port: port, target: u.Host, pass: pass}
	u.Host = port.Addr()
	p.url = u.String()
	p.Up()
	t.Cleanup(p.Down)
	return p
}

// URL returns the server's URL with the proxy's address in it.
func (p *Proxy) URL() string { return p.url }

// Down cuts every connection and refuses new ones. Once it returns, no more
// bytes pass. A second call does nothing.
func (p *Proxy) Down() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down != nil {
		p.down()
		p.down = nil
	}
}

// Up accepts connections again, at the same address. A second call does nothing.
func (p *Proxy) Up() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down != nil {
		return
	}
	listener, err := p.port.Listen()
	if err != nil {
		p.t.Errorf("proxy: %v", err)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.relay(ctx, client) })
		}
	})
	p.down = func() {
		_ = listener.Close()
		cancel()
		running.Wait()
	}
}

// relay joins the client to the server until either side closes or ctx ends.
func (p *Proxy) relay(ctx context.Context, client net.Conn) {
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var passing sync.WaitGroup
	passing.Go(func() { p.pass(ctx, client, server, cancel) })
	<-ctx.Done()
	_, _ = client.Close(), server.Close()
	passing.Wait()
}

func copyBothWays(_ context.Context, client, server net.Conn, done func()) {
	var copying sync.WaitGroup
	for _, way := range [][2]net.Conn{{server, client}, {client, server}} {
		copying.Go(func() {
			_, _ = io.Copy(way[0], way[1])
			done()
		})
	}
	copying.Wait()
}
