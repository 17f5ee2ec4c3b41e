// Package links is a mesh session's links: who is at the end of each, and the ways by which
// packets get there when the direct one is broken or has changed.
package links

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/tools/lag"
)

// Role is what the peer at the far end of a link is to us.
type Role uint8

// The roles.
const (
	Member    Role = iota // plays in our match
	Spectator             // reads our confirmed log
	Candidate             // has proved its right to a seat, and is catching up
	Upstream              // plays in the match that we watch or are joining
)

// Link is a link to one peer of a mesh.
type Link struct {
	session.Link
	Role Role
	// Dropped is why we stopped serving a spectator, or Present.
	Dropped base.Reason
	// PauseSaid is the player's count of changes to the pause when the peer was last sent it. PauseHeard is the last that the peer sent.
	PauseSaid  int
	PauseHeard PauseMark

	// index is the link's place in Table.All, or -1 once it is removed.
	index int
	route
}

// PauseMark names a pause, and where it stops.
type PauseMark struct {
	Number int
	Frame  base.Frame
}

// Removed reports whether the link is no longer one of the session's.
func (l *Link) Removed() bool { return l.index < 0 }

// Table is a session's links, at most one an address.
type Table struct {
	*session.Port

	cfg   *contract.Config
	host  contract.Host
	clock *session.Clock
	// all is in order of age. It is replaced when a link goes, never changed in
	// place, so a loop over it may remove links.
	all    []*Link
	byAddr map[contract.Addr]*Link
	// recent is the index of the link that the last packet came on.
	recent   int
	envelope envelope
	// trials is the work that follow has done in the poll at trialsAt.
	trials   int
	trialsAt time.Duration
	trial    wire.Packet // scratch
}

// NewTable returns one with no links.
func NewTable(cfg *contract.Config, host session.Host, clock *session.Clock) *Table {
	t := &Table{Port: session.NewPort(cfg, host, clock), cfg: cfg, host: host, clock: clock, byAddr: map[contract.Addr]*Link{}}
	if len(cfg.Remotes) > 1 {
		t.Local.LeaveRoom()
	}
	return t
}

// All returns the links in order of age.
func (t *Table) All() []*Link { return t.all }

// At returns the link at an address, or nil.
func (t *Table) At(addr contract.Addr) *Link { return t.byAddr[addr] }

// Route finds the link that a packet is for, or returns nil. On the way it may move one
// whose peer has a new address.
func (t *Table) Route(packet []byte, from contract.Addr) *Link {
	// Peers tend to send in turn, so try the next link before hashing the address.
	t.recent++
	if t.recent >= len(t.all) {
		t.recent = 0
	}
	if len(t.all) > 0 {
		if l := t.all[t.recent]; l.Addr == from && !l.Closed() {
			return l
		}
	}
	return t.search(packet, from)
}

func (t *Table) search(packet []byte, from contract.Addr) *Link {
	l := t.byAddr[from]
	if l != nil {
		t.recent = l.index
	}
	if l != nil && (!l.Closed() || l.Recognizes(packet)) || wire.IsHello(packet) {
		return l
	}
	return cmp.Or(t.follow(packet, from), l)
}

// Dial starts a handshake with a peer who should play the handles in expects. The
// link takes the place of any other at its address.
func (t *Table) Dial(addr contract.Addr, role Role, handles []int, expects base.Set) *Link {
	l := t.add(addr, role, handles)
	l.UdpProtocol = protocol.Dial(&t.Local, l, expects, t.clock.Now())
	return l
}

// Accept is Dial for a stranger whose hello has met our challenge. The link is running.
func (t *Table) Accept(addr contract.Addr, role Role, handles []int, h *wire.Hello, status wire.Status) *Link {
	l := t.add(addr, role, handles)
	t.retrace(l)
	l.UdpProtocol = protocol.Accept(&t.Local, l, h, status, t.clock.Now())
	if t.envelope.by != nil {
		l.NeverDirect()
	}
	return l
}

// Answer replies to a stranger's hello, and keeps nothing.
func (t *Table) Answer(addr contract.Addr, h *wire.Hello, nonce wire.Nonce, status wire.Status, expects base.Set) {
	out := t.newLink(addr, nil)
	if t.envelope.by != nil {
		out = t.newLink("", []int{int(t.envelope.from)})
		t.retrace(out)
	}
	t.Local.Answer(out, h, nonce, status, expects)
}

// Recall is protocol.Local.Recall, to an address.
func (t *Table) Recall(addr contract.Addr, expects base.Set, challenge wire.Nonce) {
	t.Local.Recall(t.newLink(addr, nil), expects, challenge)
}

func (t *Table) newLink(addr contract.Addr, handles []int) *Link {
	return &Link{Link: t.NewLink(addr, handles), index: -1, route: route{self: t.cfg.Local.First()}}
}

func (t *Table) add(addr contract.Addr, role Role, handles []int) *Link {
	t.Remove(t.byAddr[addr])
	l := t.newLink(addr, handles)
	l.Role = role
	l.index = len(t.all)
	t.all = append(t.all, l)
	if addr != "" {
		t.byAddr[addr] = l
	}
	return l
}

// Remove forgets a link, which may be nil or forgotten already.
func (t *Table) Remove(l *Link) {
	if l == nil || l.Removed() {
		return
	}
	delete(t.byAddr, l.Addr)
	t.all = slices.Delete(slices.Clone(t.all), l.index, l.index+1)
	for i, other := range t.all {
		other.index = i
	}
	l.index = -1
}

// ParseHello decodes a hello that came from l, or from a stranger if l is nil.
// It counts one that is damaged, or is of another match.
func (t *Table) ParseHello(l *Link, packet []byte) (wire.Hello, bool) {
	h, ok := wire.ParseHello(packet, t.cfg.MatchID)
	switch {
	case ok:
	case l == nil:
		t.Drops.UnknownSender++
	default:
		t.Drops.BadCheck++
	}
	return h, ok
}

// Ignore counts a hello that gets no answer.
func (t *Table) Ignore(l *Link) {
	if l == nil {
		t.Drops.UnknownSender++
	} else {
		t.Drops.Unexpected++
	}
}

// HandleHello is that of a link, which then answers by the way that the hello came.
func (t *Table) HandleHello(l *Link, h *wire.Hello, quiet bool) (protocol.Outcome, error) {
	if h.Request && (l.State() < protocol.Running || h.Nonce == l.PeerNonce()) {
		t.retrace(l)
	}
	return l.HandleHello(h, t.envelope.way, quiet)
}

// HandlePacket is that of a link, which may be nil.
func (t *Table) HandlePacket(l *Link, packet []byte) (*wire.Packet, error) {
	if l == nil {
		t.Drops.UnknownSender++
		return nil, nil
	}
	return l.HandlePacket(packet, t.envelope.way)
}

// Deadline is Never while the links do nothing but exchange inputs with so many
// members, which the ticks see to.
func (t *Table) Deadline(members int) time.Duration {
	if len(t.all) > members || slices.ContainsFunc(t.all, (*Link).Talking) {
		return session.AtOnce
	}
	return session.Never
}

// Flush sends what is due on every link, in a session that is in some phase. See
// protocol.UdpProtocol.Flush.
func (t *Table) Flush(phase session.Phase, tick bool) {
	if phase == session.Ended {
		for _, l := range t.all {
			l.Linger(tick)
		}
		return
	}
	t.Local.Links = len(t.all)
	for _, l := range t.all {
		l.Flush(t.clock.Now(), tick)
	}
}

// End closes every link of a session that ends because of cause, and returns the error for its game.
func (t *Table) End(cause error, reason base.Reason) error {
	var sendFailure error
	for _, l := range t.all {
		sendFailure = cmp.Or(sendFailure, l.SendFailure())
		l.End(cause, reason)
	}
	return session.Explain(cause, t.cfg.Lobby, sendFailure)
}

// Downloaded is the share that has come of the snapshot on its way, or otherwise if there is none.
func (t *Table) Downloaded(otherwise float64) float64 {
	for _, l := range t.all {
		if share, underWay := l.Downloaded(); underWay {
			return share
		}
	}
	return otherwise
}

// Sample tells a timeline how the links to players stand.
func (t *Table) Sample(r *lag.Recorder) {
	for _, l := range t.all {
		if l.Running() && l.Role != Spectator && len(l.Handles) > 0 && l.Handles[0] < t.cfg.Players {
			r.SetLink(l.Handles[0], l.Sample())
		}
	}
}
