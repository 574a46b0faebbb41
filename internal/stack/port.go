package stack

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come from below the ephemeral range of Linux (32768) and macOS (49152),
// so that no outgoing connection takes one while its server is stopped.
const (
	firstPort = 20000
	portCount = 12000
)

// Port is a loopback TCP port that no other user of this package, in any
// process, is given until Release.
//
// The reservation is a UDP socket with the same number: it leaves the TCP port
// free, needs no lock file, and ends with the process.
type Port struct {
	number      int
	reservation net.PacketConn
}

// ReservePort finds a free port and reserves it.
func ReservePort() (*Port, error) {
	var err error
	for range 200 {
		p := &Port{number: firstPort + rand.IntN(portCount)}
		if p.reservation, err = net.ListenPacket("udp", p.Addr()); err != nil {
			continue
		}
		if !listening(p.Addr()) {
			return p, nil
		}
		err = fmt.Errorf("%s is in use", p.Addr())
		p.Release()
	}
	return nil, fmt.Errorf("find a free port: %w", err)
}

func listening(addr string) bool {
	l, err := net.Listen("tcp", addr)
	return err != nil || l.Close() != nil
}

// Addr returns the host and the port.
func (p *Port) Addr() string { return "127.0.0.1:" + strconv.Itoa(p.number) }

// Release ends the reservation. A second call does nothing.
func (p *Port) Release() { _ = p.reservation.Close() }
