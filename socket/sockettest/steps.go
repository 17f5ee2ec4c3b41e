package sockettest

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"net"
	"runtime"
	"time"

	"github.com/rollback/rollback/socket"
)

// yardstick times a fixed piece of work: about half a millisecond on a desktop, which
// is less than the shortest sleep or deadline that people use. A slow or emulated
// machine stretches it as it does the socket's calls. A quick one, or a coarse clock, does not shrink it.
func yardstick() time.Duration {
	const least = 500 * time.Microsecond
	block, sum := make([]byte, 1<<10), fnv.New64a()
	start := time.Now()
	for range 512 {
		_, _ = sum.Write(block) // documented never to fail
	}
	runtime.KeepAlive(sum.Sum64()) // or the compiler leaves the work out
	return max(time.Since(start), least)
}

func (s *side) checkResolve() error {
	resolver, ok := s.sock.(socket.Resolver)
	if !ok {
		return nil
	}
	once, err := resolver.Resolve(s.peer.addr)
	if err != nil {
		return fmt.Errorf("%s.Resolve(%q): %w", s.name, s.peer.addr, err)
	}
	twice, err := resolver.Resolve(once)
	if err != nil {
		return fmt.Errorf("%s.Resolve refuses its own result %q: %w", s.name, once, err)
	}
	if twice != once {
		return fmt.Errorf("%s.Resolve turns its own result %q into %q; it must leave it as it is", s.name, once, twice)
	}
	s.peer.addr = once
	return nil
}

func (s *side) checkIdle() error {
	buf := make([]byte, socket.MaxPacketSize)
	return s.checkPrompt("ReceiveFrom", func() error {
		n, _, err := s.receive(buf)
		switch {
		case err == nil:
			return fmt.Errorf("%s.ReceiveFrom returned %d bytes and no error, though nothing was sent; return socket.ErrNoPacket", s.name, n)
		case !errors.Is(err, socket.ErrNoPacket):
			return fmt.Errorf("%s.ReceiveFrom must return socket.ErrNoPacket when nothing is waiting, not: %w", s.name, err)
		}
		return nil
	})
}

// checkPrompt fails if call fails, or is slower than the yardstick every time.
// Only the fastest of each counts, so a busy machine does no harm.
func (s *side) checkPrompt(method string, call func() error) error {
	const calls = 50
	fastest, begin := s.timeout, time.Now()
	for i := 0; i < calls && (i < 3 || time.Since(begin) < s.timeout); i++ {
		start := time.Now()
		if err := call(); err != nil {
			return err
		}
		fastest = min(fastest, time.Since(start))
	}
	if fastest > min(yardstick(), yardstick(), yardstick()) {
		return fmt.Errorf("%s.%s took at least %v every time; it must never wait", s.name, method, fastest)
	}
	return nil
}

func (s *side) checkDelivery() error {
	const most = socket.MaxPacketSize
	if err := s.deliver(most, 1, 2, 17, 17, 255, 256, 512, most-1, most); err != nil {
		return err
	}
	return s.deliver(2*most, 17, most)
}

func (s *side) checkShortBuffer() error {
	// Several rounds, so that long packets get through a lossy transport too.
	const short = 64
	for range 4 {
		if err := s.deliver(short, short+1, socket.MaxPacketSize, short); err != nil {
			return err
		}
	}
	return nil
}

func (s *side) checkOddSends() error {
	for range 4 {
		if err := errors.Join(s.send("", s.peer.addr), s.send(s.newPacket(17), "")); err != nil {
			return err
		}
	}
	return s.deliver(socket.MaxPacketSize, 17, 17)
}

func (s *side) checkFlood() error {
	const packets = 5000 // more than the usual queue holds
	packet := s.newPacket(200)
	send := func() error { return s.send(packet, s.peer.addr) }
	if err := s.checkPrompt("SendTo", send); err != nil {
		return err
	}
	start := time.Now()
	for i := 0; i < packets && time.Since(start) < s.timeout; i++ {
		if err := send(); err != nil {
			return err
		}
	}
	return s.checkPrompt("SendTo", send)
}

func (s *side) checkClose() error {
	closer, ok := s.sock.(io.Closer)
	if !ok {
		return nil
	}
	leave := s.enter("Close")
	err := closer.Close()
	leave()
	// Closing A may have closed B.
	if err != nil && !errors.Is(err, net.ErrClosed) {
		return fmt.Errorf("%s.Close: %w", s.name, err)
	}

	// Packets that had arrived may come first.
	buf := make([]byte, socket.MaxPacketSize)
	closed, _ := s.until(func(int) (bool, error) {
		for range 256 {
			if _, _, err = s.receive(buf); err != nil {
				break
			}
		}
		return errors.Is(err, net.ErrClosed), nil
	})
	if !closed {
		return errors.Join(fmt.Errorf("%s.ReceiveFrom must return net.ErrClosed after Close", s.name), err)
	}
	defer s.enter("SendTo")()
	if err = s.sock.SendTo([]byte{1}, s.peer.addr); !errors.Is(err, net.ErrClosed) {
		return errors.Join(fmt.Errorf("%s.SendTo must return net.ErrClosed after Close", s.name), err)
	}
	return nil
}
