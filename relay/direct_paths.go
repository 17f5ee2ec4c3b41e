package relay

import (
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/rollback/rollback/internal/relay/punch"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/socket"
)

var (
	errNotAgreed = errors.New("this client has not agreed to direct play")
	errNoUDP     = errors.New("this client reaches the relay without UDP")
)

// DirectErr returns nil while packets to a seat go past the relay, as [Config.Direct] allows.
// Otherwise it says why they do not, in words for a HUD or a log.
func (c *Client) DirectErr(seat Seat) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ended:
		return c.errEnded
	case c.paths == nil:
		return c.noPaths
	case seat < 0 || seat >= relaywire.MeshPlayers:
		seat = relaywire.MeshPlayers
	}
	return c.paths.Why(relaywire.Seat(seat))
}

// openPaths gives the client what it needs for direct play, if it has agreed to that.
func (c *Client) openPaths(agreed bool) {
	c.noPaths = errNotAgreed
	if !agreed {
		return
	}
	cfg := punch.Config{Random: secure.System, Sockets: &c.ports, Signal: c.machine.SendPunch}
	switch t := &c.transport; {
	case t.borrowed != nil:
		c.ports.first = t.borrowed
	case t.udp != nil:
		c.ports.first = t.udp
		c.ports.own = true
	default:
		c.noPaths = errNoUDP
		return
	}
	if bound, ok := c.ports.first.(interface{ LocalAddr() socket.Addr }); ok {
		local, _ := netip.ParseAddrPort(string(bound.LocalAddr())) // another kind of address is not offered
		cfg.Port = local.Port()
		cfg.Own = addressesOf(local.Addr())
	}
	c.paths = punch.New(cfg)
}

// addressesOf returns those at which a socket is reached.
func addressesOf(bound netip.Addr) (all []netip.Addr) {
	if !bound.IsUnspecified() {
		return []netip.Addr{bound}
	}
	found, _ := net.InterfaceAddrs() // without them there is still the one that the relay sees
	for _, addr := range found {
		if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
			all = append(all, prefix.Addr())
		}
	}
	return all
}

func (c *Client) hearPunch(message relaywire.Punch) {
	if c.paths != nil {
		c.paths.Hear(c.polledAt, message)
	}
}

func (c *Client) handleDirect(datagram []byte, way punch.Way) {
	if packet, from, ok := c.paths.Handle(c.polledAt, datagram, way); ok {
		c.inbox.Put(packet, addrOf(from))
	}
}

// pollPaths reads the further sockets, and runs the timers.
func (c *Client) pollPaths() {
	buf := c.transport.buf[:]
	for _, s := range c.ports.spare {
		for range maxReads {
			n, from, err := s.ReceiveFrom(buf)
			if err != nil {
				break
			}
			c.handleDirect(buf[:n], punch.Way{Port: s.port, Addr: from})
		}
	}
	c.paths.Tick(c.polledAt, c.machine.Room(), c.machine.Ping())
}

// ports implements punch.Sockets.
type ports struct {
	first socket.NonBlockingSocket
	// own is set if that is not borrowed, so that more can be opened.
	own   bool
	spare []spare
	last  punch.Port
}

type spare struct {
	*socket.UDP
	port punch.Port
}

func (p *ports) find(port punch.Port) int {
	return slices.IndexFunc(p.spare, func(s spare) bool { return s.port == port })
}

func (p *ports) Send(datagram []byte, way punch.Way) {
	from := p.first
	if way.Port != 0 {
		from = p.spare[p.find(way.Port)].UDP
	}
	_ = from.SendTo(datagram, way.Addr) // a loss shows as silence
}

func (p *ports) Open() (punch.Port, bool) {
	if !p.own {
		return 0, false
	}
	udp, err := socket.ListenUDP("0.0.0.0:0")
	if err != nil {
		return 0, false
	}
	p.last++
	p.spare = append(p.spare, spare{udp, p.last})
	return p.last, true
}

func (p *ports) Close(port punch.Port) {
	i := p.find(port)
	_ = p.spare[i].Close() // it fails only the second time
	p.spare = slices.Delete(p.spare, i, i+1)
}

func (p *ports) closeAll() {
	for len(p.spare) > 0 {
		p.Close(p.spare[0].port)
	}
}
