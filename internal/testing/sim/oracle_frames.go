package sim

import (
	"cmp"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/testing/guestbook"
)

// The half of the oracle that watches one process: the contract of requests,
// and what it has been told is confirmed.

// entry is what a frame was last simulated with, and what came of it.
type entry struct {
	inputs, state uint64 // inputs is 0 for a frame that was never simulated
	absent        base.Set
}

// detailFrames is more than any process here simulates past its confirmed frame.
const detailFrames = 64

type ledger struct {
	log     []entry
	details []played // a ring by frame, then by player
	// first is where the confirmed log starts, and confirmed where it ends.
	first, confirmed rollback.Frame
	highest          rollback.Frame // the first frame never simulated
	replaying        bool

	exactDelay  bool
	given       [base.MaxPlayers][]command // by the frame at which it is due
	lastCommand [base.MaxPlayers]command

	tainted  bool
	desynced base.Set // the handles for which a desync event stands
	joined   bool
	mark     rollback.Frame
	// groupSince is when it confirmed the first frame with its present group.
	groupSince time.Duration
}

func newLedger(players int) ledger {
	return ledger{details: make([]played, detailFrames*players), confirmed: rollback.NullFrame, mark: rollback.NullFrame}
}

// at returns the element for a frame, growing the slice to hold it.
func at[T any](list *[]T, f rollback.Frame) *T {
	for int(f) >= len(*list) {
		var zero T
		*list = append(*list, zero)
	}
	return &(*list)[f]
}

func (p *process[I]) detail(f rollback.Frame) []played {
	n := p.world.players
	return p.details[int(f)%detailFrames*n:][:n]
}

func (p *process[I]) noteGiven(handle int, due rollback.Frame, c command) {
	if p.exactDelay {
		*at(&p.given[handle], due) = c
	}
}

func (p *process[I]) fulfill(requests []rollback.Request[I, state]) {
	for i := range requests {
		r := &requests[i]
		if r.Kind == rollback.LoadGameState {
			p.load(r, i == 0, len(requests) == 1)
		}
		if rollback.Frame(p.state.Frame) != r.Frame {
			p.failf("got %v for frame %d, with the state at frame %d", r.Kind, r.Frame, p.state.Frame)
			return
		}
		switch r.Kind {
		case rollback.SaveGameState:
			if interval := p.world.SumInterval; r.NeedsChecksum != (interval > 0 && int(r.Frame)%interval == 0) && !p.mayHaveFinished() {
				p.failf("got NeedsChecksum %v for frame %d", r.NeedsChecksum, r.Frame)
			}
			r.Cell.Save(&p.state)
		case rollback.AdvanceFrame:
			p.step(r)
		}
	}
	current := p.session.CurrentFrame()
	p.replaying = p.replaying && rollback.Frame(p.state.Frame) != current
	if !p.replaying && len(requests) > 0 && rollback.Frame(p.state.Frame) != current {
		p.failf("was left at frame %d, but its session is at %d", p.state.Frame, current)
	}
}

func (p *process[I]) load(r *rollback.Request[I, state], first, alone bool) {
	switch {
	case r.FromSnapshot && !alone:
		p.failf("got other requests with the load of a snapshot")
	case r.FromSnapshot:
		p.world.result.Snapshots++
		// A first session joins too, if the match started without it.
		p.newcomer = p.newcomer || p.player != nil && p.highest == 0 && !p.resyncing && p.session.CurrentState() == rollback.StateSynchronizing
		p.loaded = p.loaded || !p.resyncing
		p.bugAt, p.resyncing = rollback.NullFrame, false
		p.differsFrom = 0
		p.repairedAt = p.confirmed + 1
		if p.host != nil && p.host != p.nextHost {
			// Its host has restarted, and may have ended up on another side of a partition.
			p.compare(p.host)
			p.host, p.log, p.first = p.nextHost, nil, r.Frame
		}
		p.replaying = p.player != nil && (p.joined || !p.newcomer)
		if !p.replaying {
			p.highest, p.confirmed = r.Frame, min(p.confirmed, r.Frame-1)
		}
	case p.peer.Window == 0:
		p.failf("was asked to roll back, without a prediction window")
	case r.Frame+p.reachBack() <= p.confirmed && !p.peer.Sparse:
		p.failf("was asked to load frame %d, which is confirmed", r.Frame)
	case !first && !p.peer.Sparse && p.peer.LateSpectators == 0 && !p.world.Tokens:
		p.failf("got a load that was not the first request")
	}
	if !r.Cell.Load(&p.state) {
		p.failf("was asked to load frame %d from an empty cell", r.Frame)
	}
	p.tainted = p.tainted || p.state.Taint != 0
	if r.FromSnapshot && r.Frame > 0 {
		*at(&p.taints, r.Frame-1) = p.state.Taint
	}
}

// reachBack is how many confirmed frames a rollback may play again, since they were not saved.
func (p *process[I]) reachBack() rollback.Frame {
	if p.peer.Budget {
		return synclayer.MaxSpacing - 1
	}
	return 0
}

func (p *process[I]) step(r *rollback.Request[I, state]) {
	if len(r.Inputs) != p.world.players || r.Resimulated != (r.Frame < p.highest) {
		p.failf("got %d inputs for frame %d, with Resimulated %v", len(r.Inputs), r.Frame, r.Resimulated)
		return
	}
	var old [base.MaxPlayers]played
	players, absent := old[:len(r.Inputs)], base.Set{}
	if r.Frame > p.confirmed {
		players = p.detail(r.Frame)
	}
	for handle, in := range r.Inputs {
		c, hash := in.Input.read()
		players[handle] = played{c, in.Status == rollback.InputDisconnected, hash}
		mayGuess := p.peer.Window > 0 && !p.slot.handles.Has(base.Handle(handle)) && r.Frame > p.confirmed
		if in.Status == rollback.InputDisconnected {
			absent = absent.With(base.Handle(handle))
		}
		if in.Status == rollback.InputPredicted && !mayGuess || in.Status == rollback.InputDisconnected && (c != 0 || hash != 0) {
			p.failf("got command %d, %v, for player %d in frame %d", c, in.Status, handle, r.Frame)
		}
	}
	inputs := hashFrame(players)
	p.state.step(inputs)
	inputs = p.stepGuests(r, inputs)
	if r.Frame == p.bugAt {
		p.state.Taint, p.tainted = uint32(p.slot.index+1), true
		p.world.spoiltAt = p.world.now
	}
	next, e := entry{inputs, mix(p.state.Hash, p.state.Recent[0]^p.state.Recent[1]^p.state.Recent[2]), absent}, at(&p.log, r.Frame)
	if r.Frame <= p.confirmed && r.Frame >= p.first && e.inputs != 0 && *e != next {
		p.failf("simulated confirmed frame %d again, with another outcome", r.Frame)
	}
	*e = next
	if r.Frame >= p.highest {
		p.highest = r.Frame + 1
		p.world.result.Frames++
	}
	p.mayFinish(r)
}

// stepGuests checks a frame's arrivals and departures, and mixes them into the hash of its inputs.
func (p *process[I]) stepGuests(r *rollback.Request[I, state], inputs uint64) uint64 {
	err := guestbook.Step(&p.state.Guests, r)
	if p.world.Named {
		err = cmp.Or(err, guestbook.Named(r))
	}
	if err != nil {
		p.failf("saw that %v", err)
	}
	for handle := 0; handle < len(r.Inputs) && len(r.Arrivals)+len(r.Departures) > 0; handle++ {
		inputs = mix(inputs, guestbook.Hash(r, handle)) | 1
	}
	return inputs
}

// audit takes the frames that the session has just confirmed.
func (p *process[I]) audit() {
	confirmed, current := p.session.ConfirmedFrame(), p.session.CurrentFrame()
	catchingUp := p.newcomer && !p.joined
	switch {
	case confirmed < p.confirmed || confirmed >= current && confirmed >= 0:
		p.failf("went from confirmed frame %d to %d, at frame %d", p.confirmed, confirmed, current)
	case catchingUp && confirmed >= 0:
		p.failf("confirmed frame %d without having joined", confirmed)
	case !catchingUp && int(current-1-confirmed) > p.peer.Window:
		p.failf("is at frame %d with %d confirmed, past its window", current, confirmed)
	case p.player != nil && p.player.LastVerifiedFrame() > confirmed:
		p.failf("verified frame %d with %d confirmed", p.player.LastVerifiedFrame(), confirmed)
	}
	if p.player == nil && p.host == nil && confirmed >= 0 {
		p.host = p.world.slots[p.watching().Host].process
	}
	for f := max(p.confirmed+1, p.first, confirmed-detailFrames+1); f <= confirmed; f++ {
		p.auditEnd(f)
		if p.player != nil {
			p.auditInputs(f)
			if f == p.first || p.log[f].absent != p.log[f-1].absent {
				p.groupSince = p.world.now
			}
			if f == p.first && p.joined {
				p.checkJoin(base.SetBelow(p.world.players).Minus(p.log[f].absent))
			}
		}
	}
	p.confirmed = max(p.confirmed, confirmed)
	if p.player != nil {
		p.auditVerified()
	}
}

// auditInputs checks that a confirmed frame holds what the players gave. That
// is so even between peers that have dropped each other.
func (p *process[I]) auditInputs(f rollback.Frame) {
	w, players := p.world, p.detail(f)
	for _, s := range w.slots[:len(w.Peers)] {
		for handle := range s.handles.All() {
			got := players[handle]
			if s == p.slot {
				p.auditOwnInput(int(handle), f, got)
			}
			// Two runs of one seat may play the same frame, on two sides of a partition.
			if got.absent || s.runs > 1 {
				continue
			}
			word, truth := mix(uint64(got.command), got.hash)|1, at(&w.truth[handle], f)
			if *truth != 0 && *truth != word {
				p.failf("confirmed command %d for player %d in frame %d, and another peer a different one", got.command, handle, f)
			}
			*truth = word
		}
	}
}

func (p *process[I]) auditOwnInput(handle int, f rollback.Frame, got played) {
	last := &p.lastCommand[handle]
	repeat := got.command == *last && !p.peer.OneShot || got.command == 0 && p.peer.OneShot
	switch {
	case got.absent:
		p.failf("confirmed frame %d with its own player %d absent", f, handle)
	case !repeat && (got.command != *last+1 || got.command > p.pads[handle].issued):
		p.failf("played command %d of player %d after %d, in frame %d: one was lost, doubled or made up", got.command, handle, *last, f)
	case p.exactDelay && got.command != *at(&p.given[handle], f):
		p.failf("played command %d of player %d in frame %d, where %d was due", got.command, handle, f, p.given[handle][f])
	}
	*last = max(*last, got.command)
}
