package sockettest_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/sockettest"
)

// fake is a correct socket made of functions, one of which a test replaces.
type fake struct {
	send    func([]byte, socket.Addr) error
	receive func([]byte) (int, socket.Addr, error)
	resolve func(socket.Addr) (socket.Addr, error)
	close   func() error
}

func (f *fake) SendTo(p []byte, to socket.Addr) error            { return f.send(p, to) }
func (f *fake) ReceiveFrom(buf []byte) (int, socket.Addr, error) { return f.receive(buf) }
func (f *fake) Resolve(addr socket.Addr) (socket.Addr, error)    { return f.resolve(addr) }
func (f *fake) Close() error                                     { return f.close() }

// plant changes f, which is built on s.
type plant func(t *testing.T, f *fake, s *socket.MemorySocket)

// check runs Check on virtual time, with a change to one socket of the pair.
func check(t *testing.T, which int, change plant) (err error) {
	synctest.Test(t, func(t *testing.T) {
		network := socket.NewNetwork(1, nil)
		var pair [2]*fake
		for i, addr := range []socket.Addr{"a", "b"} {
			s, err := network.Listen(addr)
			require.NoError(t, err)
			pair[i] = &fake{s.SendTo, s.ReceiveFrom, func(a socket.Addr) (socket.Addr, error) { return a, nil }, s.Close}
			if i == which {
				change(t, pair[i], s)
			}
		}
		err = sockettest.Check(sockettest.Pair{A: pair[0], B: pair[1], AddrA: "a", AddrB: "b", Timeout: time.Second})
	})
	return err
}

func onSend(send func(s *socket.MemorySocket, p []byte, to socket.Addr) error) plant {
	return func(_ *testing.T, f *fake, s *socket.MemorySocket) {
		f.send = func(p []byte, to socket.Addr) error { return send(s, p, to) }
	}
}

type result struct {
	n    int
	from socket.Addr
	err  error
}

func afterReceive(change func(r *result, buf []byte)) plant {
	return func(_ *testing.T, f *fake, s *socket.MemorySocket) {
		f.receive = func(buf []byte) (int, socket.Addr, error) {
			var r result
			r.n, r.from, r.err = s.ReceiveFrom(buf)
			change(&r, buf)
			return r.n, r.from, r.err
		}
	}
}

func replaceError(old, with error) plant {
	return afterReceive(func(r *result, _ []byte) {
		if errors.Is(r.err, old) {
			r.err = with
		}
	})
}

var faults = []struct {
	name, want string
	plant      plant
}{
	{"nil when idle", "though nothing was sent", replaceError(socket.ErrNoPacket, nil)},
	{"own error when idle", "must return socket.ErrNoPacket", replaceError(socket.ErrNoPacket, io.EOF)},
	{"own error when closed", "ReceiveFrom must return net.ErrClosed", replaceError(net.ErrClosed, io.EOF)},
	{"long packet closes", "an open socket is closed", replaceError(io.ErrShortBuffer, net.ErrClosed)},
	{"long packet becomes empty", "received 0 bytes", replaceError(io.ErrShortBuffer, nil)},
	{"read deadline", "ReceiveFrom took at least 1ms", afterReceive(func(*result, []byte) { time.Sleep(time.Millisecond) })},
	{"other spelling", "implement socket.Resolver", afterReceive(func(r *result, _ []byte) { r.from += " " })},
	{"length past buffer", "returned a length of", afterReceive(func(r *result, buf []byte) { r.n = len(buf) + 1 })},
	{"ends goroutine", "stopped its goroutine", afterReceive(func(*result, []byte) { runtime.Goexit() })},
	{"corrupts", "was altered", afterReceive(func(r *result, buf []byte) { buf[r.n/2] ^= byte(r.n >> 8) })},
	{"read blocks", "ReceiveFrom has not returned", func(t *testing.T, f *fake, s *socket.MemorySocket) {
		afterReceive(func(*result, []byte) { <-t.Context().Done(); runtime.Goexit() })(t, f, s)
	}},
	{"truncates", "was truncated", func(_ *testing.T, f *fake, s *socket.MemorySocket) {
		f.receive = func(buf []byte) (int, socket.Addr, error) {
			whole := make([]byte, 1500)
			n, from, err := s.ReceiveFrom(whole)
			return copy(buf, whole[:n]), from, err
		}
	}},
	{"joins packets", "joined to another", func(_ *testing.T, f *fake, s *socket.MemorySocket) {
		f.receive = func(buf []byte) (int, socket.Addr, error) {
			n, from, err := s.ReceiveFrom(buf)
			if n > 8 {
				more, _, _ := s.ReceiveFrom(buf[n:])
				n += more
			}
			return n, from, err
		}
	}},
	{"stops at an empty packet", "after an empty packet", func(t *testing.T, f *fake, s *socket.MemorySocket) {
		stopped := false
		afterReceive(func(r *result, _ []byte) {
			if stopped = stopped || r.err == nil && r.n == 0; stopped {
				r.err = socket.ErrNoPacket
			}
		})(t, f, s)
	}},
	{"small MTU", "1100 bytes from", onSend(func(s *socket.MemorySocket, p []byte, to socket.Addr) error {
		if len(p) >= socket.MaxPacketSize {
			return nil
		}
		return s.SendTo(p, to)
	})},
	{"send fails", "SendTo: no route", onSend(func(*socket.MemorySocket, []byte, socket.Addr) error {
		return errors.New("no route")
	})},
	{"echoes", "own packet", onSend(func(s *socket.MemorySocket, p []byte, _ socket.Addr) error {
		return s.SendTo(p, s.LocalAddr())
	})},
	{"changes the packet", "changed the caller's packet", onSend(func(s *socket.MemorySocket, p []byte, to socket.Addr) error {
		defer clear(p)
		return s.SendTo(p, to)
	})},
	{"keeps the packet", "kept the caller's slice", func(_ *testing.T, f *fake, s *socket.MemorySocket) {
		var kept []byte
		f.send = func(p []byte, to socket.Addr) error {
			if kept, p = p, kept; p == nil {
				return nil
			}
			return s.SendTo(p, to)
		}
	}},
	{"slow send", "SendTo took at least", onSend(func(s *socket.MemorySocket, p []byte, to socket.Addr) error {
		time.Sleep(time.Millisecond)
		return s.SendTo(p, to)
	})},
	{"trusts the address", "panicked", onSend(func(s *socket.MemorySocket, p []byte, to socket.Addr) error {
		return s.SendTo(p, socket.Addr(to[0]))
	})},
	{"sends when closed", "SendTo must return net.ErrClosed", onSend(func(s *socket.MemorySocket, p []byte, to socket.Addr) error {
		_ = s.SendTo(p, to)
		return nil
	})},
	{"send blocks when full", "SendTo has not returned", func(t *testing.T, f *fake, s *socket.MemorySocket) {
		room := 4096
		f.send = func(p []byte, to socket.Addr) error {
			if room--; room < 0 {
				<-t.Context().Done()
				runtime.Goexit()
			}
			return s.SendTo(p, to)
		}
	}},
	{"unstable Resolve", "leave it as it is", func(_ *testing.T, f *fake, _ *socket.MemorySocket) {
		f.resolve = func(a socket.Addr) (socket.Addr, error) { return "x" + a, nil }
	}},
	{"Close fails", "Close: stuck", func(_ *testing.T, f *fake, _ *socket.MemorySocket) {
		f.close = func() error { return errors.New("stuck") }
	}},
}

func TestEachPlantedFaultIsNamedOnEitherSide(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			require.ErrorContains(t, check(t, 0, fault.plant), fault.want)
			require.ErrorContains(t, check(t, 1, fault.plant), fault.want)
		})
	}
}

func TestWhatTheContractAllowsPasses(t *testing.T) {
	for name, change := range map[string]plant{
		"nothing":                       func(*testing.T, *fake, *socket.MemorySocket) {},
		"drops long packets in silence": replaceError(io.ErrShortBuffer, socket.ErrNoPacket),
		"loses, and delivers from afar": func(t *testing.T, f *fake, s *socket.MemorySocket) {
			random := rand.New(rand.NewPCG(1, 2))
			f.send = func(p []byte, to socket.Addr) error {
				if err := s.SendTo(nil, "nobody"); err != nil {
					return err
				}
				if random.IntN(2) == 0 {
					return errors.New("lost")
				}
				p = bytes.Clone(p)
				timer := time.AfterFunc(time.Duration(random.IntN(200))*time.Millisecond, func() { _ = s.SendTo(p, to) })
				t.Cleanup(func() { timer.Stop() })
				return nil
			}
		},
	} {
		require.NoError(t, check(t, 0, change), name)
	}
}

func TestABadPairIsAnError(t *testing.T) {
	require.ErrorContains(t, sockettest.Check(sockettest.Pair{}), "must both be set")
	require.ErrorContains(t, sockettest.Check(sockettest.Pair{A: &fake{}, B: &fake{}, Timeout: -1}), "Timeout")
}
