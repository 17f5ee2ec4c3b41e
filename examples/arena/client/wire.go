package client

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/direct"
	"github.com/rollback/rollback/socket"
)

// MaxDelay is the most that a Lag adds.
const MaxDelay = time.Second

// Lag is a simulated bad connection, on top of the real one.
type Lag struct {
	// Delay is added to the round trip with each peer.
	Delay time.Duration
	// Loss is the share of our packets that is dropped, from 0 to 1.
	Loss float64
	// Dropouts cuts the line, both ways, for half a second in every two.
	Dropouts bool
}

// wire is what lies between the sessions and the relay's client. It loses every packet during a dropout.
type wire struct {
	socket.NonBlockingSocket
	direct   *direct.Socket // nil unless asked for
	impaired *socket.Impaired
	dropouts atomic.Bool
	age      func() time.Duration
}

// wrap stacks the sessions' socket. The lag goes round the relay's client, not under it, so it works on any transport.
func (c *Client) wrap(link *relay.Client) (_ socket.NonBlockingSocket, err error) {
	w, since := &c.wire, c.now()
	w.NonBlockingSocket, w.age = link, func() time.Duration { return c.now().Sub(since) }
	if c.cfg.WebRTC != nil && c.cfg.Role != Watch {
		if w.direct, err = direct.Wrap(link, *c.cfg.WebRTC); err != nil {
			return nil, err
		}
		w.NonBlockingSocket = w.direct
	}
	if w.impaired, err = socket.Impair(w, socket.Conditions{}, c.Room().Seed+uint64(c.Room().Self)); err != nil {
		return nil, err
	}
	return w.impaired, c.SetLag(c.cfg.Lag)
}

// SetLag changes the simulated lag.
func (c *Client) SetLag(lag Lag) error {
	if lag.Delay < 0 || lag.Delay > MaxDelay {
		return fmt.Errorf("the lag is %v; it must be from 0 to %v", lag.Delay, MaxDelay)
	}
	if !(lag.Loss >= 0 && lag.Loss <= 1) {
		return fmt.Errorf("the loss is %v; it must be from 0 to 1", lag.Loss)
	}
	c.cfg.Lag = lag
	c.wire.dropouts.Store(lag.Dropouts)
	if c.wire.impaired == nil {
		return nil
	}
	return c.wire.impaired.SetConditions(socket.Conditions{Delay: lag.Delay * 9 / 10, Jitter: lag.Delay / 5, Loss: lag.Loss})
}

func (w *wire) dead() bool {
	return w.dropouts.Load() && w.age()%(2*time.Second) >= 1500*time.Millisecond
}

func (w *wire) SendTo(packet []byte, to socket.Addr) error {
	if w.dead() {
		return nil
	}
	return w.NonBlockingSocket.SendTo(packet, to)
}

func (w *wire) ReceiveFrom(buf []byte) (int, socket.Addr, error) {
	for dead := w.dead(); ; {
		n, from, err := w.NonBlockingSocket.ReceiveFrom(buf)
		if !dead || err != nil {
			return n, from, err
		}
	}
}

// addRoute counts a rival who is reached directly, or says why not.
func (w *wire) addRoute(v *View, p play.Player) {
	if p.Direct {
		v.Direct++
		return
	}
	if w.direct == nil || v.Arbiter || v.World == nil || p.Local || p.Presence >= play.Left {
		return
	}
	if why := w.direct.PeerErr(relay.Seat(p.Handle)); why != nil {
		v.Standing = append(v.Standing, p.Name+" is reached through the relay: "+strings.TrimPrefix(why.Error(), "direct: "))
	} else {
		v.Direct++
	}
}

func (w *wire) close() error {
	if w.direct == nil {
		return nil
	}
	return w.direct.Close()
}
