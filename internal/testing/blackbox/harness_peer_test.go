package blackbox_test

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/socket"
)

type slot struct {
	handle rollback.PlayerHandle
	frame  rollback.Frame
}

// outcome is the newest simulation of a frame.
type outcome struct {
	inputs padRow
	digest uint64
}

// peer is a session and its game. It checks the contract of every request.
type peer struct {
	rollback.Session[pad, arena]
	p2p   *rollback.P2PSession[pad, arena]
	watch *rollback.SpectatorSession[pad, arena]
	rig   *rig
	addr  socket.Addr
	sock  *tap
	world arena

	frozen    bool // makes no call
	polling   bool // only polls
	undrained bool // never asks for events
	drifting  bool // its inputs are not played at a fixed delay
	corrupted bool // may report a desync
	afterStep func(*arena)
	afterSave func(padRequest)

	given      map[slot]pad
	taken      []pad
	played     map[rollback.Frame]outcome
	confirmed  rollback.Frame
	requests   []padRequest // of the last tick
	snapshots  int
	events     []rollback.Event
	violations rollback.CollectingObserver
}

func (p *peer) String() string {
	recent := slices.DeleteFunc(slices.Clone(p.events), func(e rollback.Event) bool {
		_, routine := e.(rollback.SynchronizingEvent)
		return routine
	})
	return fmt.Sprintf("%s: %v at frame %d, confirmed %d, error %v, events %v, violations %v\n", p.addr, p.CurrentState(),
		p.CurrentFrame(), p.ConfirmedFrame(), p.Err(), recent[max(len(recent)-8, 0):], p.violations.Violations())
}

// crash stops the peer without a word, and frees its address.
func (p *peer) crash() {
	p.frozen = true
	require.NoError(p.rig.t, p.sock.Close())
}

func (p *peer) tick() {
	p.requests = nil
	switch {
	case p.frozen:
		return
	case p.polling:
		p.PollRemoteClients()
	default:
		p.press()
		p.advance()
	}
	if !p.undrained {
		p.events = append(p.events, p.Events()...)
	}
}

func (p *peer) tolerate(err error) {
	if err != nil && !rollback.IsWaiting(err) && !errors.Is(err, rollback.ErrSessionEnded) {
		p.rig.t.Fatalf("unexpected error: %v\n%v", err, p)
	}
}

func (p *peer) press() {
	for _, h := range p.LocalPlayerHandles() {
		ahead, _ := p.p2p.InputDelay(h)
		at := slot{h, p.CurrentFrame() + rollback.Frame(ahead)}
		in := p.rig.script(h, at.frame)
		err := p.AddLocalInput(h, in)
		if p.tolerate(err); err == nil {
			p.given[at], p.taken = in, append(p.taken, in)
		}
	}
}

func (p *peer) expect(holds bool, promise string) {
	if !holds {
		p.rig.t.Fatalf("broken: %s\nrequests %s, game at frame %d\n%v", promise, outline(p.requests), p.world.Frame, p)
	}
}

func (p *peer) advance() {
	var err error
	p.requests, err = p.AdvanceFrame()
	p.tolerate(err)
	p.expect(err == nil || len(p.requests) == 0, "with an error come no requests")
	for _, r := range p.requests {
		p.fulfill(r)
	}
	if p.CurrentState() == rollback.StateEnded {
		return
	}
	p.expect(p.world.Frame == p.CurrentFrame() || p.snapshots > 0, "the game is at the current frame")
	p.expect(p.ConfirmedFrame() < p.CurrentFrame(), "only frames that were handed out are confirmed")
	p.expect(p.ConfirmedFrame() >= p.confirmed || p.snapshots > 0, "the confirmed frame never goes back")
	p.confirmed = min(p.ConfirmedFrame(), p.world.Frame-1)
	if p.p2p != nil && p.snapshots == 0 {
		p.expect(int(p.CurrentFrame()-1-p.confirmed) <= p.p2p.MaxPrediction(), "prediction stays within the window")
	}
}

func (p *peer) fulfill(r padRequest) {
	switch r.Kind {
	case rollback.SaveGameState:
		p.expect(r.Frame == p.world.Frame, "a save is of the game's frame")
		if r.Cell.Save(&p.world); p.afterSave != nil {
			p.afterSave(r)
		}
	case rollback.LoadGameState:
		if !r.Cell.Load(&p.world) {
			// Only the game's first state shows whether a snapshot's types are known.
			_, err := p.AdvanceFrame()
			p.expect(r.FromSnapshot && p.snapshots == 0 && errors.Is(err, rollback.ErrSerialization), "a load has a state, or the session ends")
			return
		}
		if r.FromSnapshot && p.rig.lawless {
			// A forged state may be one that the game cannot step.
			p.world = arena{Frame: r.Frame}
		}
		p.expect(r.Frame == p.world.Frame, "a load holds its frame")
		if r.FromSnapshot {
			p.expect(len(p.requests) == 1, "a snapshot is the only request of its call")
			p.snapshots++
		}
	case rollback.AdvanceFrame:
		old, again := p.played[r.Frame]
		p.expect(r.Frame == p.world.Frame, "an advance is from the game's frame")
		p.expect(r.Resimulated == again || p.snapshots > 0, "Resimulated marks the frames that were simulated before")
		misled := p.rig.lawless && p.snapshots > 0
		p.expect(!again || misled || r.Frame > p.confirmed || sameInputs(old.inputs, r.Inputs), "confirmed inputs never change")
		for _, in := range r.Inputs {
			p.expect(in.Status != rollback.InputDisconnected || in.Input == pad{}, "a disconnected player has the zero input")
			p.expect(in.Status != rollback.InputPredicted || p.p2p != nil && p.p2p.MaxPrediction() > 0, "only rollback predicts")
		}
		if p.world.step(r); p.afterStep != nil {
			p.afterStep(&p.world)
		}
		if p.rig.over != nil && p.rig.over(&p.world) {
			r.Finish()
		}
		p.played[r.Frame] = outcome{slices.Clone(r.Inputs), p.world.Digest}
	}
}

// sameInputs compares all that a game may depend on.
func sameInputs(a, b padRow) bool {
	return slices.EqualFunc(a, b, func(x, y rollback.PlayerInput[pad]) bool {
		return x.Input == y.Input && (x.Status == rollback.InputDisconnected) == (y.Status == rollback.InputDisconnected)
	})
}

// absent reports whether a player was disconnected in a frame.
func (p *peer) absent(h rollback.PlayerHandle, f rollback.Frame) bool {
	p.expect(len(p.played[f].inputs) > 0, fmt.Sprint("frame ", f, " was played"))
	return p.played[f].inputs[h].Status == rollback.InputDisconnected
}

// outline spells requests as in "L3 A3 S4 A4".
func outline[I, S any](requests []rollback.Request[I, S]) string {
	letters := map[rollback.RequestKind]string{rollback.SaveGameState: "S", rollback.LoadGameState: "L", rollback.AdvanceFrame: "A"}
	text := ""
	for _, r := range requests {
		text += fmt.Sprintf(" %s%d", letters[r.Kind], r.Frame)
	}
	return text[min(1, len(text)):]
}

func eventsOf[E rollback.Event](p *peer) (found []E) {
	for _, event := range p.events {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// await runs until p has had an event of type E, and returns the first.
func await[E rollback.Event](p *peer, limit int) E {
	p.rig.t.Helper()
	p.rig.until(fmt.Sprintf("%s has a %T", p.addr, *new(E)), limit, func() bool { return len(eventsOf[E](p)) > 0 })
	return eventsOf[E](p)[0]
}

// lost lists the handles that p has reported as disconnected, in ascending order.
func (p *peer) lost() (gone []rollback.PlayerHandle) {
	for _, e := range eventsOf[rollback.DisconnectedEvent](p) {
		gone = append(gone, e.Handles...)
	}
	slices.Sort(gone)
	return gone
}

func handles(list ...rollback.PlayerHandle) []rollback.PlayerHandle { return list }

func (p *peer) health(h rollback.PlayerHandle) rollback.SyncHealth {
	health, err := p.p2p.SyncHealth(h)
	require.NoError(p.rig.t, err)
	return health
}

// corruptAt makes the peer's game go wrong whenever it simulates up to frame f.
func (p *peer) corruptAt(f rollback.Frame) {
	for _, q := range p.rig.peers {
		q.corrupted = true
	}
	p.afterStep = func(a *arena) {
		if a.Frame == f {
			a.Gold += 7
		}
	}
}
