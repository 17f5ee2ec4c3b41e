// Package sessiontest gives the tests of a session's machines the layers under them,
// with a game and a host that only take notes.
package sessiontest

import (
	"fmt"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/session"
)

// Config is that of seat 0 in a match of three at 50 FPS, with inputs of one byte.
func Config() contract.Config {
	return contract.Config{
		Config: synclayer.Config{Players: 3, Window: 4, QueueLength: 32, SumInterval: 1, Zero: []byte{0}},
		Format: inputlog.Format{Size: 1}, Local: base.SetOf(0),
		Remotes: []contract.SeatConfig{{Handles: base.SetOf(1), Addr: "p1"}, {Handles: base.SetOf(2), Addr: "p2"}},
		FPS:     50, Timeout: 2 * time.Second, Notify: 500 * time.Millisecond, SyncTimeout: time.Minute,
		MaxBehind: 10, CatchupSpeed: 2, SnapshotLimit: 1 << 20, Lobby: contract.NoLobby{},
	}
}

// Notes implements contract.Game and contract.Host.
type Notes struct {
	// Sum is the checksum of every state, and Refuse the error of Decode and CheckInput.
	Sum    uint64
	Refuse error

	Events     []contract.Event
	Violations []contract.Violation
	requests   []string
}

// Requests returns those since the last call, as in "L3 A3[1 0? 0-] S4". A guess has
// a question mark, and an absent player a dash.
func (n *Notes) Requests() string {
	text := strings.Join(n.requests, " ")
	n.requests = nil
	return text
}

// Kinds returns those of the events since the last call.
func (n *Notes) Kinds() (kinds []contract.EventKind) {
	for _, e := range n.Events {
		kinds = append(kinds, e.Kind)
	}
	n.Events = nil
	return kinds
}

func (n *Notes) note(format string, args ...any) {
	n.requests = append(n.requests, fmt.Sprintf(format, args...))
}

// Save implements contract.Game.
func (n *Notes) Save(f base.Frame, _ synclayer.Cell, _ bool) { n.note("S%d", f) }

// Load implements contract.Game.
func (n *Notes) Load(f base.Frame, _ synclayer.Cell) { n.note("L%d", f) }

// Advance implements contract.Game.
func (n *Notes) Advance(f base.Frame, inputs synclayer.Inputs, _ bool) {
	var row [3]string
	for player := range row {
		input, status := inputs.Input(player, f)
		row[player] = fmt.Sprint(input[0], [...]string{"", "?", "-"}[status])
	}
	n.note("A%d%v", f, row)
}

// LoadSnapshot implements contract.Game.
func (n *Notes) LoadSnapshot(f base.Frame) { n.note("snapshot%d", f) }

// Fulfilled implements contract.Game.
func (*Notes) Fulfilled() bool { return true }

// CheckInput implements contract.Game.
func (n *Notes) CheckInput([]byte) error { return n.Refuse }

// Checksum implements contract.Game.
func (n *Notes) Checksum(synclayer.Cell) (uint64, error) { return n.Sum, nil }

// Hash implements contract.Game.
func (n *Notes) Hash(synclayer.Cell) (uint64, error) { return n.Sum, nil }

// OwnChecksum implements contract.Game.
func (*Notes) OwnChecksum(synclayer.Cell) bool { return false }

// Encode implements contract.Game.
func (*Notes) Encode(buf []byte, _ synclayer.Cell, _ contract.Use) ([]byte, error) {
	return append(buf, "state"...), nil
}

// Sendable implements contract.Game.
func (*Notes) Sendable() error { return nil }

// Decode implements contract.Game.
func (n *Notes) Decode([]byte) error { return n.Refuse }

// Diff implements contract.Game.
func (*Notes) Diff(_, _ []byte) ([]contract.Difference, error) { return nil, nil }

// Send implements contract.Host.
func (*Notes) Send([]byte, contract.Addr) error { return nil }

// Event implements contract.Host.
func (n *Notes) Event(e contract.Event) { n.Events = append(n.Events, e) }

// Violation implements contract.Host.
func (n *Notes) Violation(v contract.Violation) { n.Violations = append(n.Violations, v) }

// Bench is the layers under one session's machines, and its notes.
type Bench struct {
	*Notes
	Config *contract.Config
	Host   session.Host
	Clock  *session.Clock
	Phase  *session.Phase
	Driver *driver.Driver
	Links  *links.Table

	seq wire.Seq
}

// New returns a bench at time zero.
func New(cfg contract.Config) *Bench {
	notes := &Notes{}
	b := &Bench{Notes: notes, Config: &cfg, Host: session.Host{Host: notes}, Clock: session.NewClock(cfg.Timeout), Phase: new(session.Phase)}
	b.Driver = driver.New(b.Config, notes)
	b.Links = links.NewTable(b.Config, b.Host, b.Clock)
	return b
}

// The nonces of every link that Link makes.
const ours, theirs wire.Nonce = 1, 2

// Link returns a running link to the peer with a handle.
func (b *Bench) Link(role links.Role, handle int) *links.Link {
	h := &wire.Hello{Nonce: theirs, Echo: ours}
	return b.Links.Accept(contract.Addr(fmt.Sprint("p", handle)), role, []int{handle}, h, wire.StatusStarting)
}

// Deliver hands such a link the packet that fill builds.
func (b *Bench) Deliver(l *links.Link, fill func(*wire.Builder)) (*wire.Packet, error) {
	var builder wire.Builder
	b.seq++
	builder.Begin(b.seq, true)
	fill(&builder)
	return b.Links.HandlePacket(l, builder.Finish(wire.LinkKey(0, theirs, ours)))
}

// Pass moves the clock on, in polls that are close together.
func (b *Bench) Pass(d time.Duration) {
	for end := b.Clock.Now() + d; b.Clock.Now() < end; {
		b.Clock.Begin(min(b.Clock.Now()+100*time.Millisecond, end))
	}
}

// Play plays and commits frames in which every player gives 1.
func (b *Bench) Play(frames int) {
	t := b.Driver
	for range frames {
		t.AddLocal(0, []byte{1})
		t.Add(1, []byte{1})
		t.Add(2, []byte{1})
		t.Advance()
		for final, ok := t.Collect(); ok; final, ok = t.Collect() {
			_ = t.Commit(final) // Encode never fails
		}
	}
	b.Requests()
}
