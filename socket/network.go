package socket

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// Network is a network in memory, for tests and simulations. It starts no
// goroutine, and is safe for use from several.
//
// The same seed, clock readings and calls give the same packets at the same
// times on every platform. Each direction of each link draws its own random
// numbers, so traffic on one does not change the luck of another.
//
// A packet's fate is settled when it is sent: a later cut or change of
// conditions does not touch it. As with UDP, a packet is lost without an error
// if nobody listens at its address, or if 4,096 are already on their way there
// or unread.
//
// Make one with [NewNetwork].
type Network struct {
	mu        sync.Mutex
	seed      random
	now       func() time.Time
	epoch     time.Time
	started   bool // epoch is set
	monotonic bool // epoch has a monotonic reading
	common    profile
	rules     map[direction]rule
	sockets   map[Addr]*MemorySocket
	nowhere   route // scratch, for a send to an address where nobody listens
}

type direction struct{ from, to Addr }

// rule is what was set for one direction. It outlives the sockets at its ends.
type rule struct {
	own *profile // nil for the network's conditions
	cut bool
}

// NewNetwork returns a network of perfect links. It reads the time from now,
// which must not call the network; nil means [time.Now].
func NewNetwork(seed uint64, now func() time.Time) *Network {
	if now == nil {
		now = time.Now
	}
	return &Network{
		seed:    random(seed),
		now:     now,
		rules:   map[direction]rule{},
		sockets: map[Addr]*MemorySocket{},
	}
}

// Listen returns a socket at addr, which is any string but the empty one. The
// address is taken until the socket is closed.
func (n *Network) Listen(addr Addr) (*MemorySocket, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.sockets == nil:
		return nil, errors.New("socket: make the Network with NewNetwork")
	case addr == "":
		return nil, errors.New("socket: cannot listen at the empty address; any other string will do")
	case n.sockets[addr] != nil:
		return nil, fmt.Errorf("socket: address %q is in use; close its socket or choose another", addr)
	}
	s := &MemorySocket{network: n, addr: addr, routes: map[Addr]*route{}}
	n.sockets[addr] = s
	return s, nil
}

// SetConditions sets the conditions of every link that has none of its own.
func (n *Network) SetConditions(c Conditions) error {
	p, err := c.compile()
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.common = p
	return nil
}

// SetLink gives one direction of a link its own conditions. Neither end need
// be listening yet.
func (n *Network) SetLink(from, to Addr, c Conditions) error {
	p, err := c.compile()
	if err != nil {
		return err
	}
	n.changeRule(from, to, func(r *rule) { r.own = &p })
	return nil
}

// ResetLink undoes SetLink: the direction has the network's conditions again.
func (n *Network) ResetLink(from, to Addr) { n.changeRule(from, to, func(r *rule) { r.own = nil }) }

// Cut loses every packet sent in one direction from now until Heal.
func (n *Network) Cut(from, to Addr) { n.changeRule(from, to, func(r *rule) { r.cut = true }) }

// Heal undoes Cut. The direction keeps its conditions.
func (n *Network) Heal(from, to Addr) { n.changeRule(from, to, func(r *rule) { r.cut = false }) }

func (n *Network) changeRule(from, to Addr, change func(*rule)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.rules == nil {
		return // not from NewNetwork, which Listen reports
	}
	key := direction{from, to}
	r := n.rules[key]
	change(&r)
	if r == (rule{}) {
		delete(n.rules, key)
	} else {
		n.rules[key] = r
	}
	if s := n.sockets[from]; s != nil && s.routes[to] != nil {
		s.routes[to].rule = r
	}
}

// elapsed returns the time since the first packet.
func (n *Network) elapsed() time.Duration {
	now := n.now()
	if !n.started {
		n.epoch, n.started, n.monotonic = now, true, now != now.Round(0)
	}
	// Sub's guard against overflow is a fifth of the cost of a packet. It is
	// needed only for a real clock's monotonic reading, and after centuries.
	seconds := now.Unix() - n.epoch.Unix()
	if n.monotonic || seconds != int64(int32(seconds)) {
		return now.Sub(n.epoch)
	}
	return time.Duration(seconds)*time.Second + time.Duration(now.Nanosecond()-n.epoch.Nanosecond())
}
