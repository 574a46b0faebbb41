package stacktest

import (
	"bufio"
	"context"
	wire "encoding/binary"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Tap is a proxy that reads what clients say to PostgreSQL, so that a test can
// break a connection at a chosen message. It declines TLS.
type Tap struct {
	url     string
	proxies []*Proxy
	trap    atomic.Pointer[Trap]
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

// Request is what a client sends before it waits for the server: the messages up
// to a Sync, a Query, or the end of a COPY's data.
type Request struct {
	// SQL holds the texts of its Parse and Query messages.
	SQL []string
	// EndsCopy is set for a CopyDone. The data before it has been passed on.
	EndsCopy bool

	bytes []byte
}

// Trap catches one request, which then waits until the test decides its fate.
type Trap struct {
	match  func(Request) bool
	caught chan *Caught
}

// Set arms the tap, in place of any trap that has not sprung.
func (tap *Tap) Set(match func(Request) bool) *Trap {
	trap := &Trap{match: match, caught: make(chan *Caught, 1)}
	tap.trap.Store(trap)
	return trap
}

// Caught delivers the connection when the trap springs.
func (trap *Trap) Caught() <-chan *Caught { return trap.caught }

// Caught is a connection whose request is held back. Until Release, the server
// hears nothing of the client, not even that it has gone.
type Caught struct {
	client, server net.Conn
	request        []byte
	muted          atomic.Bool
	released       chan struct{}
	once           sync.Once
}

// ServerSidePort is the connection's client_port in pg_stat_activity, if no
// address translation lies between.
func (c *Caught) ServerSidePort() int { return c.server.LocalAddr().(*net.TCPAddr).Port }

// Mute throws away all that the server says from now on, and hides its end.
func (c *Caught) Mute() { c.muted.Store(true) }

// Deliver passes the request on. It fails only if the server has hung up.
func (c *Caught) Deliver() error {
	_, err := c.server.Write(c.request)
	return err
}

// CutClient closes the client's side, and leaves the server's open.
func (c *Caught) CutClient() {
	c.Mute()
	_ = c.client.Close()
}

// Release lets the connection go on, or end if either side has. A request that
// was not delivered is lost. A second call does nothing.
func (c *Caught) Release() { c.once.Do(func() { close(c.released) }) }

func (tap *Tap) relay(ctx context.Context, client, server net.Conn, done func()) {
	var held atomic.Pointer[Caught]
	var replies sync.WaitGroup
	defer replies.Wait()
	defer done()
	replies.Go(func() {
		buffer := make([]byte, 32<<10)
		for {
			n, err := server.Read(buffer)
			c := held.Load()
			muted := c != nil && c.muted.Load()
			if !muted {
				_, _ = client.Write(buffer[:n]) // The other direction notices a client that has gone.
			}
			if err != nil {
				if !muted {
					done()
				}
				return
			}
		}
	})

	from := bufio.NewReader(client)
	if passStartup(from, client, server) != nil {
		return
	}
	for {
		request, err := readRequest(from)
		if err != nil {
			return
		}
		if trap := tap.trap.Load(); trap != nil && trap.match(request) && tap.trap.CompareAndSwap(trap, nil) {
			c := &Caught{client: client, server: server, request: request.bytes, released: make(chan struct{})}
			held.Store(c)
			trap.caught <- c
			select {
			case <-c.released:
			case <-ctx.Done():
			}
		} else if _, err := server.Write(request.bytes); err != nil {
			return
		}
	}
}

// passStartup passes on the first message, which has no type.
func passStartup(from io.Reader, client, server io.Writer) error {
	const sslRequest, gssRequest = 80877103, 80877104
	for {
		message, err := appendSized(nil, from)
		if err != nil {
			return err
		}
		if len(message) == 8 {
			if code := wire.BigEndian.Uint32(message[4:]); code == sslRequest || code == gssRequest {
				if _, err := client.Write([]byte{'N'}); err != nil {
					return err
				}
				continue
			}
		}
		_, err = server.Write(message)
		return err
	}
}

func readRequest(from *bufio.Reader) (Request, error) {
	var r Request
	for {
		kind, err := from.ReadByte()
		if err != nil {
			return r, err
		}
		body := len(r.bytes) + 5
		if r.bytes, err = appendSized(append(r.bytes, kind), from); err != nil {
			return r, err
		}
		switch kind {
		case 'P': // a name, then the text
			_, rest, _ := strings.Cut(string(r.bytes[body:]), "\x00")
			text, _, _ := strings.Cut(rest, "\x00")
			r.SQL = append(r.SQL, text)
		case 'B', 'D', 'E', 'C': // The server answers these at the next Sync or Flush.
		case 'Q':
			r.SQL = append(r.SQL, strings.TrimSuffix(string(r.bytes[body:]), "\x00"))
			return r, nil
		default:
			r.EndsCopy = kind == 'c'
			return r, nil
		}
	}
}

// appendSized reads a length that counts itself, and the bytes that follow.
func appendSized(to []byte, from io.Reader) ([]byte, error) {
	var length [4]byte
	if _, err := io.ReadFull(from, length[:]); err != nil {
		return nil, err
	}
	size := int(wire.BigEndian.Uint32(length[:])) - len(length)
	if size < 0 || size > 1<<30 {
		return nil, io.ErrUnexpectedEOF
	}
	to = append(append(to, length[:]...), make([]byte, size)...)
	_, err := io.ReadFull(from, to[len(to)-size:])
	return to, err
}
