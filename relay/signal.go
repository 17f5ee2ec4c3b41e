package relay

import (
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/socket"
)

// maxSignals is how many signals wait to be read.
const maxSignals = 256

var (
	errNotDirect     = invalid("signals pass only between the players of a room with Settings.Direct and no arbiter")
	errSignalTooLong = invalid("a signal may have at most %d bytes", relaywire.MaxSignal)
)

// Signals returns a second socket to the other players, for setting up links
// that bypass the relay. Package direct uses it. Its packets are as unreliable
// as the client's own, and never mix with them. It works only in a room with
// [Settings.Direct] and no arbiter, and closes with the client.
func (c *Client) Signals() socket.NonBlockingSocket { return signals{c} }

type signals struct{ c *Client }

func (s signals) SendTo(packet []byte, to socket.Addr) error {
	c := s.c
	c.mu.Lock()
	defer c.mu.Unlock()
	seat, ok := SeatOf(to)
	switch room := c.machine.Room(); {
	case c.ended:
		return c.errEnded
	case !ok:
		return errNoSeat(to)
	case room == nil || !room.Settings.Direct || room.Settings.Arbiter || room.Self.IsSpectator() || seat >= relaywire.MeshPlayers:
		return errNotDirect
	case len(packet) > relaywire.MaxSignal:
		return errSignalTooLong
	}
	c.machine.SendSignal(relaywire.Seat(seat), packet)
	return nil
}

// ReceiveFrom does not poll: the game and the client's goroutine do.
func (s signals) ReceiveFrom(buf []byte) (int, socket.Addr, error) {
	s.c.mu.Lock()
	defer s.c.mu.Unlock()
	if s.c.ended {
		return 0, "", s.c.errEnded
	}
	return s.c.signals.ReceiveFrom(buf)
}
