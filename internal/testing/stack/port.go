package stack

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
	"time"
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

// Listen listens on the port. A listener that was just closed lives on in a
// child that is between fork and exec, so a port in use is tried again.
func (p *Port) Listen() (net.Listener, error) {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		l, err := net.Listen("tcp", p.Addr())
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return l, err
		}
	}
}

// Release ends the reservation. A second call does nothing.
func (p *Port) Release() { _ = p.reservation.Close() }
