package starsim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/internal/testing/guestbook"
	"github.com/rollback/rollback/internal/testing/strain"
	"github.com/rollback/rollback/socket"
)

// syncTimeout outlasts any outage of the arbiter's that Generate makes.
const syncTimeout = 15 * time.Second

// spectator is the seat of a process that has none.
const spectator = -1

// played is the newest simulation of one frame.
type played struct {
	row []cell
	// before and digest are those of the state before it, and after.
	before, digest uint64
	// saved says that the state before it was, which a checksum takes. A sparse session saves it only in a later rollback.
	saved bool
}

// Process is a session and its game.
type Process struct {
	Session rollback.Session[Input, State]
	// One of Player and Viewer is set.
	Player *rollback.P2PSession[Input, State]
	Viewer *rollback.SpectatorSession[Input, State]
	State  State
	Seat   int

	Events     []rollback.Event
	Violations rollback.CollectingObserver
	// Idle counts the ticks without a new frame, after the first with one.
	Idle int

	w       *World
	line    *line
	handles []rollback.PlayerHandle
	// gained is how far its clock has run ahead of the world's.
	gained, tickAt, startedAt time.Duration
	dead, leaving, kicked     bool
	// leftInSilence is set if it could not hear the arbiter when it called Leave, and so may have gone at once.
	leftInSilence bool
	// leaveAt is when it called Leave, and leftAt when its session ended.
	leaveAt, leftAt  time.Duration
	confirmedAtLeave rollback.Frame
	// corruptAt, unless 0, is the frame in which its state goes wrong. mended is set by a snapshot after that.
	corruptAt rollback.Frame
	mended    bool
	// closesAt, unless 0, is the frame in which its state takes a func that no snapshot can carry.
	closesAt rollback.Frame
	polls    bool
	// onlyPolls is set while its game makes no tick.
	onlyPolls bool
	// forged is set while its state is wrong on purpose.
	forged       bool
	firstClosure any

	frames []played
	// confirmed is the last frame whose row must never change. presentAt is when its own input last stood.
	confirmed rollback.Frame
	presentAt time.Duration
	// given and pressed are the serials and presses that each handle has had accepted, and holding the input that it holds.
	given, pressed map[rollback.PlayerHandle][]uint32
	holding        map[rollback.PlayerHandle]Input

	// had is every state that it has played a compared frame from, and verified those that it has called so.
	had      map[claim]bool
	verified []claim
	lastSave claim
	// result is set once ended is.
	result rollback.Result
	ended  bool
	// said is when each of its texts was accepted, and chatAt when the next is due. playedAt is when it first played a frame.
	said             []time.Duration
	chatAt, playedAt time.Duration
	pausing
}

func tokenOf(seat int) rollback.SeatToken { return rollback.SeatToken{1, byte(seat)} }

// builder returns that of a seat's session, or of a spectator's.
func (w *World) builder(p *Process) *rollback.SessionBuilder[Input, State] {
	b := rollback.NewSessionBuilder[Input, State]().WithArbiter(arbiterAddr).WithNumPlayers(w.players()).WithMatchID(matchID).
		WithFPS(w.FPS).WithInputDelay(w.Delay).WithDesyncDetection(w.SumInterval).WithDesyncRepair(w.Repair).WithDesyncDiagnosis(w.Diagnose).
		WithSyncTimeout(syncTimeout).WithSaveInPlace(w.InPlace || w.Funcs).WithPacing(w.Pacing).WithSeatToken(tokenOf(p.Seat)).WithViolationObserver(&p.Violations).
		WithClock(func() time.Time { return w.clock().Add(p.gained) })
	b.WithPauses(w.Pauses).WithTimeline(w.Timelines[len(w.Processes)])
	switch {
	case w.Lockstep:
		b.WithMaxPredictionWindow(0)
	case w.Window > 0:
		b.WithMaxPredictionWindow(w.Window)
	case w.AutoDelay:
		b.WithAutoInputDelay(0, 10, 4)
	}
	if w.Commands {
		b.WithInputPredictor(rollback.PredictDefault[Input])
	}
	if w.HostsTolerance && p.Seat == 0 {
		b.WithInputTolerance(w.Tolerance)
	}
	if w.Timeout > 0 && (p.Seat == 0 || w.Vouched) {
		b.WithDisconnectTimeout(w.Timeout).WithDisconnectNotifyStart(w.Timeout / 2)
	}
	if w.SeatHold > 0 {
		b.WithOpenWorld(w.SeatHold)
	}
	// A room gives the seat of one who has crashed to a stranger.
	if w.SeatHold > 0 && w.Vouched && w.Seed%2 == 0 {
		b.WithSeatToken(rollback.SeatToken{2, byte(len(w.Processes))})
	}
	if w.Budget {
		b.WithFrameBudget(strain.Budget)
	}
	if w.Sparse {
		b.WithSaveMode(rollback.SaveSparse)
	}
	handle := rollback.PlayerHandle(0)
	for seat, count := range w.Seats {
		for range count {
			switch {
			case seat == p.Seat:
				b.AddPlayer(rollback.Local(), handle)
				p.handles = append(p.handles, handle)
				if name, data := guestbook.Profile(int(handle)); w.Named {
					b.WithProfile(handle, name, data)
				}
			case seat >= len(w.Seats)-w.Open:
				b.AddPlayer(rollback.Reserved(tokenOf(seat).Key()), handle)
			default:
				b.AddPlayer(rollback.Remote(socket.Addr(fmt.Sprint("seat", seat))), handle)
			}
			handle++
		}
	}
	return b
}

func (w *World) startProcess(seat int) {
	p := &Process{
		w: w, Seat: seat, startedAt: w.Now, tickAt: w.Now + time.Duration(w.dice.Int64N(int64(w.tick()))), confirmed: rollback.NullFrame, polls: w.dice.chance(0.2),
		given: map[rollback.PlayerHandle][]uint32{}, pressed: map[rollback.PlayerHandle][]uint32{}, holding: map[rollback.PlayerHandle]Input{}, had: map[claim]bool{},
		line: &line{w: w, seat: seat, name: fmt.Sprint("process", len(w.Processes))},
	}
	p.line.move()
	if w.Ballast > 0 {
		p.State.Ballast = make([]byte, w.Ballast)
		_, _ = rand.NewChaCha8([32]byte{}).Read(p.State.Ballast) // it never fails
	}
	if w.InPlace || w.Funcs {
		p.State.Closure = func() {}
		p.firstClosure = p.State.Closure
	}
	var err error
	if b := w.builder(p); seat == spectator {
		p.Viewer, err = b.StartSpectatorSession("", p.line)
		p.Session = p.Viewer
	} else {
		p.Player, err = b.StartP2PSession(p.line)
		p.Session = p.Player
		w.Seated[seat] = p
	}
	w.check(err)
	if err == nil {
		w.Processes = append(w.Processes, p)
	}
}

func (p *Process) String() string {
	return fmt.Sprintf("%s (seat %d, %v at frame %d, error %v)", p.line.name, p.Seat, p.Session.CurrentState(), p.Session.CurrentFrame(), p.Session.Err())
}

// Traffic is the payload bytes that it has sent and received.
func (p *Process) Traffic() (up, down int) { return p.line.up, p.line.down }

func (p *Process) kill() {
	p.dead = true
	p.w.check(p.line.sock.Close())
}

// schedule sets the time of the next tick, and reports whether this one is made.
func (p *Process) schedule() bool {
	w, interval := p.w, p.Session.TickInterval()
	switch {
	case w.active(p.Seat, Freeze):
		p.tickAt += interval
		return false
	case w.active(p.Seat, Hidden):
		p.tickAt += interval
		return (p.tickAt-interval)/time.Second != p.tickAt/time.Second
	case w.active(p.Seat, Slow):
		interval = interval * 4 / 3
	case w.active(p.Seat, Fast):
		interval /= 2
		p.gained += interval
	}
	p.tickAt += interval
	return true
}

func (p *Process) tick() {
	if !p.schedule() {
		return
	}
	s, before := p.Session, p.Session.CurrentFrame()
	if p.onlyPolls {
		s.PollRemoteClients()
		return
	}
	// Some games poll before each tick, and Tick does unless the session is running.
	if p.polls || s.CurrentState() != rollback.StateRunning {
		s.PollRemoteClients()
	}
	for _, handle := range p.handles {
		p.give(handle)
	}
	p.chat()
	requests, err := s.AdvanceFrame()
	if err != nil && !rollback.IsWaiting(err) && s.CurrentState() != rollback.StateEnded {
		p.w.problem("%v: AdvanceFrame: %v", p, err)
	}
	for _, r := range requests {
		p.carryOut(r)
	}
	if p.w.Budget && p.Player != nil {
		strain.Report(p.Player, requests, p.w.Seed, p.Seat, p.w.Now)
	}
	if s.CurrentFrame() == before && before > 0 {
		p.Idle++
	}
	for ; p.confirmed < s.ConfirmedFrame(); p.confirmed++ {
		if row := p.row(p.confirmed + 1); row != nil && len(p.handles) > 0 && !row[p.handles[0]].absent && p.near(p.confirmed) {
			p.presentAt = p.w.Now
		}
	}
	p.noteVerified()
	if !p.ended {
		p.result, p.ended = s.Result()
		p.leftAt = p.w.Now
	}
	for _, e := range s.Events() {
		p.Events = append(p.Events, e)
		p.noticePause(e)
		if p.w.trace != nil {
			p.w.note("%s: %v", p.line.name, e)
		}
	}
	p.checkPause()
}

// near reports whether a frame is within a second of the arbiter's.
func (p *Process) near(f rollback.Frame) bool {
	return int(p.w.frame-f) < p.w.FPS
}

// give offers a handle's input: a command now and then, or something to hold.
func (p *Process) give(handle rollback.PlayerHandle) {
	w, input := p.w, p.holding[handle]
	if w.Commands {
		input = Input{}
	}
	fresh := w.dice.chance(0.2) || w.Sticks
	if fresh {
		serial := w.serials[handle] + 1
		input = Input{Serial: serial, Odd: serial%2 == 1}
		for i := 0; w.Sticks && i < len(input.Axes); i++ {
			input.Axes[i] = int16(w.dice.Uint32())
		}
	}
	offered := input
	if w.Presses && w.dice.chance(0.1) {
		offered.Press = w.presses[handle] + 1
	}
	err := p.Session.AddLocalInput(handle, offered)
	if err == nil && offered.Press > 0 {
		w.presses[handle]++
		p.pressed[handle] = append(p.pressed[handle], offered.Press)
	}
	switch {
	case err == nil && fresh:
		w.serials[handle]++
		p.holding[handle] = input
		p.given[handle] = append(p.given[handle], input.Serial)
	case err != nil && !rollback.IsWaiting(err) && p.Session.CurrentState() != rollback.StateEnded:
		w.problem("%v: AddLocalInput: %v", p, err)
	}
}

func (p *Process) carryOut(r rollback.Request[Input, State]) {
	if r.Kind != rollback.LoadGameState && r.Frame != p.State.Frame {
		p.w.problem("%v: %v of frame %d, when the state is of %d", p, r.Kind, r.Frame, p.State.Frame)
	}
	switch r.Kind {
	case rollback.SaveGameState:
		p.save(r)
	case rollback.LoadGameState:
		if !r.Cell.Load(&p.State) || p.State.Frame != r.Frame {
			p.w.problem("%v: the load of frame %d gave frame %d", p, r.Frame, p.State.Frame)
		}
		if skipped := int(p.confirmed + 1); r.FromSnapshot && int(r.Frame) > skipped && skipped < len(p.frames) {
			clear(p.frames[skipped:]) // these guesses are never corrected
		}
		if r.FromSnapshot {
			p.checkDonor()
		}
		p.mended = p.mended || r.FromSnapshot && p.corruptAt > 0 && p.corruptAt < r.Frame
	case rollback.AdvanceFrame:
		p.step(r)
	}
}

func (p *Process) save(r rollback.Request[Input, State]) {
	r.Cell.Save(&p.State)
	p.lastSave = claim{r.Frame, p.State.Digest}
	if p.w.active(p.Seat, Lie) {
		r.Cell.SetChecksum(p.w.dice.Uint64())
	}
	// A forger's state has a mark that its checksums leave out.
	p.forged = p.forged || p.w.active(p.Seat, Forge)
	if p.forged {
		p.State.Closure = p.firstClosure
		r.Cell.Save(&p.State)
		sum, _ := (*vault.Cell[State])(r.Cell).Hash() // the session has checked the type
		p.State.Closure = "forged"
		r.Cell.Save(&p.State)
		r.Cell.SetChecksum(sum)
	}
}

func (p *Process) step(r rollback.Request[Input, State]) {
	for int(r.Frame) >= len(p.frames) {
		p.frames = append(p.frames, played{})
	}
	if r.Frame == p.closesAt && (p.w.InPlace || r.Frame > 0) {
		p.State.Closure = func() { _ = p }
	}
	f := &p.frames[r.Frame]
	p.playedAt = cmp.Or(p.playedAt, p.w.Now)
	f.saved = p.lastSave == claim{r.Frame, p.State.Digest} || f.saved && f.before == p.State.Digest
	f.before = p.State.Digest
	if p.w.SumInterval > 0 && int(r.Frame)%p.w.SumInterval == 0 {
		p.had[claim{r.Frame, f.before}] = true
	}
	settled := f.row != nil && r.Frame <= p.confirmed
	if f.row == nil {
		f.row = make([]cell, len(r.Inputs))
	}
	for handle, in := range r.Inputs {
		c := cell{Input: in.Input, absent: in.Status == rollback.InputDisconnected, turn: guestbook.Hash(&r, handle)}
		if settled && c != f.row[handle] {
			p.w.problem("%v: confirmed frame %d changed for player %d, from %v to %v", p, r.Frame, handle, f.row[handle], c)
		}
		f.row[handle] = c
		p.State.Digest = mix(p.State.Digest, c)
	}
	p.stepGuests(&r)
	if r.Frame == p.corruptAt && r.Frame > 0 && !p.mended {
		p.State.Digest++
		p.State.WrongSince = r.Frame
	}
	p.State.Frame++
	f.digest = p.State.Digest
	if w := p.w; w.FinishOdds > 0 && r.Frame >= w.FinishFrom && f.digest%w.FinishOdds == 0 {
		r.Finish()
	}
}

// row returns the newest simulation of a frame, or nil.
func (p *Process) row(f rollback.Frame) []cell {
	if f < 0 || int(f) >= len(p.frames) {
		return nil
	}
	return p.frames[f].row
}

// EventsOf returns a process's events of one type.
func EventsOf[E rollback.Event](p *Process) (found []E) {
	for _, e := range p.Events {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}
