package sim

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/testing/guestbook"
	"github.com/rollback/rollback/internal/testing/strain"
	"github.com/rollback/rollback/socket"
)

// process is one run of a game: a session, its state, and the oracle's notes on it.
type process[I input[I]] struct {
	world *world[I]
	slot  *slot[I]
	name  string
	peer  Peer // zero for a spectator
	sock  *plug

	session  rollback.Session[I, state]
	player   *rollback.P2PSession[I, state] // nil for a spectator
	host     *process[I]                    // for a spectator that has played a frame
	nextHost *process[I]                    // the one that it last shook hands with
	state    state

	born, wake time.Duration
	clockStep  time.Duration
	skip       int // ticks that manual pacing has asked for
	dead       bool
	// quit is set once its session is on the way out, and left if that is by Leave or Close.
	quit, left bool
	newcomer   bool // it started while the match was running
	resyncing  bool // it has asked for a state
	bugAt      rollback.Frame
	outcome    error // why its session ended

	pads [base.MaxPlayers]pad[I]
	ledger
	notes
	standing
	pausing
}

// plug is a socket that can be swapped for another.
type plug struct{ *socket.MemorySocket }

// pad is a local player.
type pad[I any] struct {
	input   I
	command command // of input
	issued  command
	given   uint64
	stale   bool // input has been taken
}

func (w *world[I]) launch(s *slot[I]) {
	p := &process[I]{world: w, slot: s, born: w.now, wake: w.now, bugAt: rollback.NullFrame}
	p.name = fmt.Sprintf("p%d", s.index)
	s.runs++
	if s.runs > 1 {
		p.name += fmt.Sprintf("/%d", s.runs)
	}
	p.state = state{Recent: make([]uint64, 3), Ballast: w.ballast}
	p.ledger = newLedger(w.players)
	p.gaps = make([]gap, len(w.slots))
	for _, other := range w.slots {
		if q := other.process; q != nil {
			q.gaps[s.index] = gap{}
			p.late = p.late || other != s && q.member() && q.confirmed >= 0
		}
	}
	sock, err := w.net.Listen(s.addr)
	if err != nil {
		w.must(err)
		return
	}
	p.sock = &plug{sock}
	b := rollback.NewSessionBuilder[I, state]().WithNumPlayers(w.players).WithClock(p.clock).WithViolationObserver(p).
		WithDesyncDetection(w.SumInterval).WithDesyncRepair(w.Repair).WithSyncTimeout(syncTimeout).WithPauses(pauseRules)
	if s.runs == 1 {
		b.WithTimeline(w.Timelines[s.index])
	}
	if s.index < len(w.Peers) {
		p.peer = w.Peers[s.index]
		p.peer.Timeout = cmp.Or(p.peer.Timeout, w.Timeout)
		b.WithDisconnectTimeout(p.peer.Timeout)
		p.newcomer = s.runs > 1 || p.peer.Reserved
		p.exactDelay = !w.Tokens && !p.peer.AutoDelay && !p.peer.Budget && !w.Presses
		p.player, err = p.configure(b).StartP2PSession(p.sock)
		p.session = p.player
	} else {
		b.WithDisconnectTimeout(cmp.Or(p.watching().Timeout, w.Timeout))
		p.session, err = b.StartSpectatorSession(w.slots[p.watching().Host].addr, p.sock)
	}
	w.must(err)
	if err == nil {
		s.process = p
	}
}

func (p *process[I]) watching() Spectator { return p.world.Spectators[p.slot.index-len(p.world.Peers)] }

func (p *process[I]) configure(b *rollback.SessionBuilder[I, state]) *rollback.SessionBuilder[I, state] {
	w, c := p.world, p.peer
	b.WithMaxPredictionWindow(c.Window).WithInputDelay(c.Delay).WithInputQueueLength(c.Queue).WithPacing(rollback.Pacing(c.Pacing)).
		WithReconnectWindow(w.Reconnect).WithDesyncDiagnosis(w.Diagnose).WithLateSpectators(c.LateSpectators).WithBroadcastDelay(c.BroadcastDelay)
	if c.Sparse {
		b.WithSaveMode(rollback.SaveSparse)
	}
	if c.OneShot && !w.Presses {
		b.WithInputPredictor(rollback.PredictDefault[I])
	}
	if c.AutoDelay {
		b.WithAutoInputDelay(c.Delay, c.Delay+4, min(c.Window, 1))
	}
	if c.Budget {
		b.WithFrameBudget(strain.Budget)
	}
	if w.PlayOn {
		b.WithReconnectExpiry(rollback.PlayOn)
	}
	if w.Tokens {
		b.WithSeatToken(p.slot.token)
	}
	if w.Tokens && w.SeatHold > 0 {
		b.WithOpenWorld(w.SeatHold)
	}
	for handle := range p.slot.handles.All() {
		if name, data := guestbook.Profile(int(handle)); w.Named {
			b.WithProfile(rollback.PlayerHandle(handle), name, data)
		}
	}
	for i, s := range w.slots {
		// Like a game that has only its first settings, it is not told who has moved.
		who := rollback.Remote(socket.Addr(fmt.Sprint("p", i)))
		switch {
		case s == p.slot:
			who = rollback.Local()
		case i >= len(w.Peers):
			if watcher := w.Spectators[i-len(w.Peers)]; watcher.Host == p.slot.index && !watcher.Late {
				b.AddPlayer(rollback.Spectator(s.addr), rollback.PlayerHandle(w.players+i))
			}
		case w.Peers[i].Reserved:
			who = rollback.Reserved(s.token.Key())
		}
		for handle := range s.handles.All() {
			b.AddPlayer(who, rollback.PlayerHandle(handle))
		}
	}
	return b
}

func (p *process[I]) clock() time.Time {
	now := p.world.now
	return time.Unix(1e6, int64(now+now/1e6*time.Duration(p.peer.SkewPPM)+p.clockStep))
}

func (p *process[I]) kill() {
	if !p.dead {
		p.dead = true
		p.world.changedAt = p.world.now
		p.world.must(p.sock.Close())
	}
}

func (p *process[I]) logf(format string, args ...any) {
	if p.world.trace != nil {
		p.world.logf("%-5s frame %d (%d confirmed): %s", p.name, p.session.CurrentFrame(), p.session.ConfirmedFrame(), fmt.Sprintf(format, args...))
	}
}

func (p *process[I]) failf(format string, args ...any) {
	p.world.failf("%s %s", p.name, fmt.Sprintf(format, args...))
}

// OnViolation implements rollback.ViolationObserver. No peer here breaks the protocol.
func (p *process[I]) OnViolation(v rollback.Violation) {
	if p.resyncing && v.Kind == rollback.ViolationStateManagement && strings.Contains(v.Message, "RequestResync") {
		p.logf("%v", v)
		p.resyncing, p.resyncedAt = false, 0
		return
	}
	uncompared := strings.Contains(v.Message, "whose state we no longer hold")
	if v.Severity != rollback.SeverityWarning || v.Kind == rollback.ViolationNetworkProtocol || uncompared {
		p.failf("reported a violation: %v", v)
	}
}

func (p *process[I]) tick() {
	s := p.session
	interval, before := s.TickInterval(), s.CurrentFrame()
	p.wake += interval - interval*time.Duration(p.peer.SkewPPM)/1e6
	if p.skip > 0 || p.world.now < p.idleUntil {
		p.skip = max(p.skip-1, 0)
		s.PollRemoteClients()
	} else {
		p.advance()
	}
	p.noticeEvents()
	if played := s.CurrentFrame() - before; played == 1 || played == 2 && p.peer.Budget {
		for f := range played {
			p.checkPassing(before + f)
		}
	}
	// One that restarts before any of its frames is confirmed may simply start again.
	if p.newcomer && !p.late && !p.loaded && !p.peer.Reserved && (s.CurrentState() == rollback.StateRunning || s.CurrentFrame() > 0) {
		p.newcomer = false
	}
	p.audit()
	if s.CurrentState() == rollback.StateEnded {
		p.ended(s.Err())
	} else {
		p.checkWait()
		p.checkPause()
	}
}

func (p *process[I]) advance() {
	s := p.session
	if p.slot.index%2 == 0 {
		s.PollRemoteClients()
	}
	for handle := range p.slot.handles.All() {
		pad := p.pad(int(handle))
		if err := s.AddLocalInput(rollback.PlayerHandle(handle), pad.input); err == nil {
			pad.stale = true
			p.noteGiven(int(handle), s.CurrentFrame()+rollback.Frame(p.peer.Delay), pad.command)
		} else if !rollback.IsWaiting(err) && s.CurrentState() != rollback.StateEnded {
			p.failf("could not add input: %v", err)
		}
	}
	p.advanced = p.advanced || s.CurrentState() == rollback.StateSynchronizing
	requests, err := s.AdvanceFrame()
	switch {
	case err != nil && len(requests) > 0:
		p.failf("got requests with an error: %v", err)
	case err != nil && !rollback.IsWaiting(err) && s.CurrentState() != rollback.StateEnded:
		p.failf("could not advance: %v", err)
	}
	p.quit = p.quit || errors.Is(err, session.ErrLeaving)
	if p.player == nil {
		p.noticeEvents() // they say whose snapshot it is about to load
	}
	p.fulfill(requests)
	if p.peer.Budget {
		strain.Report(p.player, requests, p.world.Seed, p.slot.index, p.world.now)
	}
}

// pad returns a player whose input is the one to give next. About one frame in
// five brings a new command, which is held or, by a one-shot player, given once.
func (p *process[I]) pad(handle int) *pad[I] {
	pad := &p.pads[handle]
	if !pad.stale {
		return pad
	}
	pad.given++
	next := pad.command
	if mix(p.world.Seed+uint64(handle), pad.given)%5 == 0 {
		pad.issued++
		next = pad.issued
	} else if p.peer.OneShot {
		next = 0
	}
	pad.stale = false
	if next != pad.command {
		pad.command, pad.input = next, pad.input.of(next, handle, p.world.InputBytes)
	}
	return pad
}
