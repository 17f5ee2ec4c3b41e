package sockettest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"

	"github.com/rollback/rollback/socket"
)

// side is one socket of the pair. Its methods check every call that they make.
type side struct {
	*checker
	name    string
	sock    socket.NonBlockingSocket
	addr    socket.Addr // as the peer spells it
	peer    *side
	sent    map[string]bool // every packet sent, and whether it has arrived
	lastErr error           // the last error that counted as a lost packet
}

// enter tells the watchdog that a call has begun, until its result is called.
func (s *side) enter(method string) (leave func()) {
	call := s.name + "." + method
	s.call.Store(&call)
	return func() { s.call.Store(nil) }
}

// newPacket returns a packet whose content differs from that of the others, as
// far as its size allows. It never holds a zero, which marks a reused slice.
func (s *side) newPacket(size int) string {
	s.serial++
	random := rand.NewPCG(s.serial, 0)
	packet := make([]byte, size)
	for i := range packet {
		packet[i] = byte(1 + random.Uint64()%255)
	}
	return string(packet)
}

// send sends a packet, then wipes its slice as a session would reuse it.
func (s *side) send(packet string, to socket.Addr) error {
	if _, again := s.sent[packet]; !again {
		s.sent[packet] = false
	}
	buf := []byte(packet)
	leave := s.enter("SendTo")
	err := s.sock.SendTo(buf, to)
	leave()
	if string(buf) != packet {
		return fmt.Errorf("%s.SendTo changed the caller's packet; work on a copy", s.name)
	}
	clear(buf)
	return s.lost("SendTo", err)
}

// lost passes over any error but one that would end a session.
func (s *side) lost(method string, err error) error {
	if errors.Is(err, net.ErrClosed) {
		return fmt.Errorf("%s.%s says that an open socket is closed, which ends a session: %w", s.name, method, err)
	}
	if err != nil {
		s.lastErr = fmt.Errorf("%s.%s: %w", s.name, method, err)
	}
	return nil
}

func (s *side) receive(buf []byte) (int, socket.Addr, error) {
	defer s.enter("ReceiveFrom")()
	return s.sock.ReceiveFrom(buf)
}

// drain reads what is waiting, into a buffer of the given size.
func (s *side) drain(size int) error {
	const mostReads = 256
	buf := make([]byte, size)
	for range mostReads {
		n, from, err := s.receive(buf)
		switch {
		case errors.Is(err, socket.ErrNoPacket):
			return nil
		case err != nil:
			err = s.lost("ReceiveFrom", err)
		case n < 0 || n > size:
			err = fmt.Errorf("%s.ReceiveFrom returned a length of %d for a buffer of %d", s.name, n, size)
		default:
			err = s.accept(string(buf[:n]), from)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// accept marks a packet as arrived, if it is one that the peer sent.
func (s *side) accept(packet string, from socket.Addr) error {
	if _, ok := s.peer.sent[packet]; !ok {
		return fmt.Errorf("%s received %d bytes that %s did not send: %s", s.name, len(packet), s.peer.name, s.diagnose(packet))
	}
	if from != s.peer.addr {
		return fmt.Errorf("%s received a packet from %q, but knows its peer as %q; report that spelling, or implement socket.Resolver",
			s.name, from, s.peer.addr)
	}
	s.peer.sent[packet] = true
	return nil
}

// diagnose guesses how a packet that was never sent came about.
func (s *side) diagnose(packet string) string {
	const telling = 8 // bytes that do not match by luck
	if _, own := s.sent[packet]; own {
		return "it is the socket's own packet"
	}
	if packet == "" {
		return "return socket.ErrNoPacket when nothing is waiting"
	}
	if strings.Trim(packet, "\x00") == "" {
		return "SendTo kept the caller's slice; copy it"
	}
	for sent := range s.peer.sent {
		if len(packet) >= telling && strings.HasPrefix(sent, packet) {
			return "a packet was truncated; deliver it whole, or drop it with an error"
		}
		if len(sent) >= telling && strings.Contains(packet, sent) {
			return "a packet was padded, or joined to another; keep their boundaries"
		}
	}
	return "a packet was altered"
}

// deliver sends new packets of the given sizes, again and again, until those
// that fit the peer's buffer have all arrived.
func (s *side) deliver(bufSize int, sizes ...int) error {
	packets := make([]string, len(sizes))
	for i, size := range sizes {
		packets[i] = s.newPacket(size)
	}
	const resendEvery = 10 // rounds
	missing := 0
	done, err := s.until(func(round int) (bool, error) {
		missing = 0
		for _, packet := range packets {
			if s.sent[packet] {
				continue
			}
			if len(packet) <= bufSize {
				missing = len(packet)
			}
			if round%resendEvery == 0 {
				if err := s.send(packet, s.peer.addr); err != nil {
					return false, err
				}
			}
		}
		// The sender polls too: some transports do their sending then.
		return missing == 0, errors.Join(s.drain(socket.MaxPacketSize), s.peer.drain(bufSize))
	})
	if done || err != nil {
		return err
	}
	err = fmt.Errorf("a packet of %d bytes from %s never reached %s at %q", missing, s.name, s.peer.name, s.peer.addr)
	return errors.Join(err, s.lastErr, s.peer.lastErr)
}
