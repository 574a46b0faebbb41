package stacktest

import (
	"bufio"
	wire "encoding/binary"
	"io"
	"slices"
	"strings"
)

// Request is what a client sends before it waits for the server: the messages up
// to a Sync, a Query, or the end of a COPY's data.
type Request struct {
	// SQL holds the texts of its Parse and Query messages.
	SQL []string
	// EndsCopy is set for a CopyDone. The data before it has been passed on.
	EndsCopy bool

	bytes []byte
}

// Says reports whether one of the request's statements holds text.
func (r Request) Says(text string) bool {
	return slices.ContainsFunc(r.SQL, func(sql string) bool { return strings.Contains(sql, text) })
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

// passGreeting passes on the server's messages up to the one with the backend's
// process id, which it returns.
func passGreeting(server io.Reader, client io.Writer) (int, error) {
	for {
		message := make([]byte, 1)
		_, err := io.ReadFull(server, message)
		if err == nil {
			message, err = appendSized(message, server)
		}
		if err == nil {
			_, err = client.Write(message)
		}
		if err != nil {
			return 0, err
		}
		if message[0] == 'K' && len(message) >= 9 {
			return int(wire.BigEndian.Uint32(message[5:])), nil
		}
	}
}
