package relay

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/rollback/rollback/internal/relay/relaydial"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/socket"
)

const (
	// maxAddresses is how many addresses a Config may give.
	maxAddresses = 16
	// retryAfter is how many datagrams, a second's worth of a handshake's, are lost
	// before a lookup that failed is made again.
	retryAfter = 10
	// turnAfter is how many Inits, a tenth of a second apart, one of a name's IP
	// addresses has to answer before the next is tried.
	turnAfter = 3
)

// transport moves datagrams between a client and the nodes of its relay. It is the
// only part of the client that knows the transport. The client's lock guards it.
type transport struct {
	given    []string
	borrowed socket.NonBlockingSocket
	udp      *socket.UDP // for every address that is no URL
	paths    []*path
	// lookUp runs a name's lookup, and then calls done with the lock held.
	lookUp  func(work, done func())
	unknown map[string]error // given addresses that have failed to resolve
	closing sync.WaitGroup
	sendErr error // of the latest send
	buf     [secure.MaxDatagram]byte
}

// path is the way to one node.
type path struct {
	typed string
	sock  socket.NonBlockingSocket // nil if there is no way
	own   relaydial.Socket         // sock, if it is this path's alone
	to    socket.Addr              // empty until typed is resolved
	all   []socket.Addr            // what it resolves to, to among them
	inits int                      // sent to to, since a handshake was last answered
	busy  bool                     // with a lookup
	lost  int                      // datagrams since a lookup failed
}

func splitAddresses(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

func (c *transport) open(borrowed socket.NonBlockingSocket, list string) error {
	c.given, c.borrowed, c.unknown = splitAddresses(list), borrowed, map[string]error{}
	if borrowed != nil && !strings.Contains(list, ",") {
		c.given = []string{list} // it means something only to the socket
	}
	if err := checkRange("the number of addresses in Config.Address", len(c.given), 1, maxAddresses); err != nil || borrowed != nil {
		return err
	}
	for _, address := range c.given {
		if err := checkAddress(address); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(c.given, func(a string) bool { return !relaydial.IsWebSocket(a) }) {
		var err error
		c.udp, err = socket.ListenUDP(":0")
		if err != nil {
			return fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
	}
	return nil
}

func checkAddress(address string) error {
	if relaydial.IsWebSocket(address) {
		if relaydial.WebSocket == nil {
			return invalid(`Config.Address is %q, which needs: import _ "github.com/rollback/rollback/relay/websocket"`, address)
		}
		if !relaydial.IsWebSocketURL(address) {
			return invalid(`Config.Address is %q; write it like "wss://relay.example.com/play"`, address)
		}
		return nil
	}
	if _, port, err := net.SplitHostPort(address); err != nil || port == "" || strings.Contains(address, "/") {
		return invalid(`Config.Address is %q; write it as host:port, like "relay.example.com:7777", or as a ws:// or wss:// URL`, address)
	}
	if runtime.GOOS == "js" {
		return invalid("Config.Address is %q, but a browser has no UDP; give the relay's ws:// or wss:// URL", address)
	}
	return nil
}

func (c *transport) openPath(address string) *path {
	for _, p := range c.paths {
		if p.typed == address {
			return p
		}
	}
	p := &path{typed: address}
	c.paths = append(c.paths, p)
	switch web := relaydial.IsWebSocket(address); {
	case c.borrowed != nil:
		p.sock = c.borrowed
	case !web && c.udp != nil:
		p.sock = c.udp
	case web && relaydial.WebSocket != nil:
		own, err := relaydial.WebSocket(address)
		c.sendErr = err
		if err == nil {
			p.sock, p.own = own, own
		}
	}
	c.resolve(p)
	return p
}

func (c *transport) resolve(p *path) {
	resolver, ok := p.sock.(socket.Resolver)
	if !ok {
		p.to = socket.Addr(p.typed)
		return
	}
	var all []socket.Addr
	var err error
	find := resolveAll
	if c.borrowed != nil { // a name means what that socket says
		find = resolveOne
	}
	work := func() { all, err = find(resolver, p.typed) }
	p.busy, p.lost = true, 0
	done := func() {
		p.busy = false
		delete(c.unknown, p.typed)
		if err == nil {
			p.to, p.all = all[0], all
			return
		}
		c.sendErr = err
		if slices.Contains(c.given, p.typed) {
			c.unknown[p.typed] = err
		}
	}
	if _, notIP := netip.ParseAddrPort(p.typed); notIP != nil {
		c.lookUp(work, done)
		return
	}
	work()
	done()
}

// hopeless returns an error if none of the given addresses has resolved.
func (c *transport) hopeless() error {
	for _, address := range c.given {
		if c.unknown[address] == nil {
			return nil
		}
	}
	return fmt.Errorf("%w: %w", ErrUnreachable, c.unknown[c.given[0]])
}

// resolving reports whether the one address that was given is being looked up.
// That time does not count against the relay.
func (c *transport) resolving() bool {
	return len(c.given) == 1 && len(c.paths) == 1 && c.paths[0].busy && c.paths[0].typed == c.given[0]
}

func (c *transport) send(datagram []byte, address string) {
	switch p := c.openPath(address); {
	case p.sock == nil || p.busy:
	case p.to != "":
		p.turn(datagram)
		c.sendErr = p.sock.SendTo(datagram, p.to)
	case p.lost < retryAfter:
		p.lost++
	default:
		c.resolve(p)
	}
}

// turn moves on to the path's next IP address if handshakes go unanswered.
func (p *path) turn(datagram []byte) {
	if kind, _ := secure.Peek(datagram); kind != secure.KindInit || len(p.all) < 2 {
		return
	}
	if p.inits == turnAfter {
		p.to, p.inits = p.all[(slices.Index(p.all, p.to)+1)%len(p.all)], 0
	}
	p.inits++
}

// noteAnswer keeps a path at the IP address that has answered a handshake.
func (c *transport) noteAnswer(datagram []byte, from socket.Addr) {
	if kind, _ := secure.Peek(datagram); kind == secure.KindData {
		return
	}
	for _, p := range c.paths {
		if slices.Contains(p.all, from) {
			p.to, p.inits = from, 0
		}
	}
}

// receive takes a datagram from any sender. The link's keys tell whether it is the
// relay, which may answer from another of its addresses.
func (c *transport) receive() (datagram []byte, from socket.Addr, err error) {
	n, err := 0, socket.ErrNoPacket
	if c.borrowed != nil {
		n, from, err = c.borrowed.ReceiveFrom(c.buf[:])
	} else if c.udp != nil {
		if n, from, err = c.udp.ReceiveFrom(c.buf[:]); err == nil {
			c.noteAnswer(c.buf[:n], from)
		}
	}
	for _, p := range c.paths {
		if p.own != nil && errors.Is(err, socket.ErrNoPacket) {
			n, _, err = p.own.ReceiveFrom(c.buf[:])
		}
	}
	if err != nil {
		return nil, "", err
	}
	return c.buf[:min(max(n, 0), len(c.buf))], from, nil
}

// prune forgets the paths that are out of use, so that a name is looked up anew.
func (c *transport) prune(used func(address string) bool) {
	if len(c.paths) < 2 {
		return
	}
	c.paths = slices.DeleteFunc(c.paths, func(p *path) bool {
		if used(p.typed) {
			return false
		}
		c.release(p)
		return true
	})
}

// release does not wait, as closing a WebSocket may.
func (c *transport) release(p *path) {
	if p.own != nil {
		c.closing.Go(func() { _ = p.own.Close() }) // it fails only the second time
	}
}

// explain adds what the transport knows to an error about reaching the relay.
func (c *transport) explain(err error) error {
	switch typed := strings.Join(c.given, ","); {
	case !errors.Is(err, ErrUnreachable):
		return err
	case c.sendErr != nil:
		return fmt.Errorf("%w (%s): %w", err, typed, c.sendErr)
	case relaydial.IsWebSocket(typed):
		return fmt.Errorf("%w (%s); check that the address is a relay's", err, typed)
	default:
		return fmt.Errorf("%w (%s); check the address, and that UDP gets through", err, typed)
	}
}

func (c *transport) close() error {
	for _, p := range c.paths {
		c.release(p)
	}
	c.closing.Wait()
	if c.udp == nil {
		return nil
	}
	return c.udp.Close()
}
