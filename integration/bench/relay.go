package main

import (
	"net"
	"net/url"
	"time"
)

// roundTrip is what the relay adds to each exchange.
const roundTrip = 5 * time.Millisecond

// startRelay returns a URL that leads to the same server from a distance.
func startRelay(serverURL string) (distantURL string, stop func(), err error) {
	u, err := url.Parse(serverURL)
	if err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	address := u.Host
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", address)
			if err != nil {
				_ = client.Close() // the client reports that
				continue
			}
			go delay(client, server)
			go delay(server, client)
		}
	}()
	u.Host = listener.Addr().String()
	return u.String(), func() { _ = listener.Close() }, nil
}

// delay passes bytes on half a round trip after they came, and closes to at their end.
func delay(from, to net.Conn) {
	type packet struct {
		due   time.Time
		bytes []byte
	}
	const inFlight, size = 64, 64 << 10
	packets, spare := make(chan packet, inFlight), make(chan []byte, inFlight)
	for range inFlight {
		spare <- make([]byte, size)
	}
	go func() {
		defer to.Close()
		for p := range packets {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.bytes) // the other direction notices a broken connection
			spare <- p.bytes[:size]
		}
	}()
	defer close(packets)
	for buffer := range spare {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		packets <- packet{time.Now().Add(roundTrip / 2), buffer[:n]}
	}
}
