package sim

import (
	"slices"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
)

// The part of the oracle that holds a match to one result, and to one state at each verified frame.

// finale is what the world knows of the match's end.
type finale struct {
	// called is set from the Finish action on. The game then finishes at about one frame in four,
	// from frame from on, by its inputs and, if byTaint, by its desync too.
	called, byTaint bool
	from            rollback.Frame
	// trusted is the first result that was Agreed or Forfeited, and holder whose.
	trusted rollback.Result
	holder  string
	// vouched is by frame: the state before it, as a process that verified it had it.
	vouched []vouched
	// failed is the seats that have crashed, or ended with an error.
	failed base.Set
	// everParted is set if a process that has since restarted was out of touch for long.
	everParted bool
}

type vouched struct {
	state uint64
	// taint is known only if exact, since a repair does not rewrite every frame before it.
	taint uint32
	exact bool
	by    string
}

// standing is what the oracle knows of one process's end.
type standing struct {
	// calls and taints are by frame, as it was last simulated.
	calls  []bool
	taints []uint32
	// last is the confirmed frame that called Finish, if finished.
	last     rollback.Frame
	finished bool
	verified rollback.Frame
	// differsFrom is the frame of a desync that stands with its only opponent, or 0.
	differsFrom rollback.Frame
	// repairedAt is the first frame that it confirmed after its last snapshot.
	repairedAt rollback.Frame
}

func (w *world[I]) callFinish(a Action) {
	for _, s := range w.slots {
		if p := s.process; p != nil {
			w.from = max(w.from, p.highest)
		}
	}
	w.from += rollback.Frame(a.B)
	w.called = true
	w.byTaint = a.A == 1
}

// mayFinish is the end of the game's step.
func (p *process[I]) mayFinish(r *rollback.Request[I, state]) {
	w, luck := p.world, p.state.Hash
	if p.finished {
		p.failf("played frame %d after it had finished with %d", r.Frame, p.last)
	}
	if w.byTaint {
		luck = mix(luck, uint64(p.state.Taint))
	}
	calls := w.called && r.Frame >= w.from && luck%4 == 0
	*at(&p.calls, r.Frame) = calls
	*at(&p.taints, r.Frame) = p.state.Taint
	if !calls {
		return
	}
	r.Finish()
	if r.Frame <= p.session.ConfirmedFrame() {
		p.finishWith(r.Frame)
	}
}

func (p *process[I]) finishWith(f rollback.Frame) {
	p.logf("finished")
	p.finished = true
	p.last = f
	p.quit = true
	p.confirmed = min(p.confirmed, f) // a repair may find that the end has gone by
}

// auditEnd takes a frame that has just been confirmed.
func (p *process[I]) auditEnd(f rollback.Frame) {
	if *at(&p.calls, f) && !p.finished {
		p.failf("confirmed frame %d, which called Finish, and played on", f)
	}
}

// auditVerified takes the frames that a player has just called verified.
func (p *process[I]) auditVerified() {
	w, newest := p.world, p.player.LastVerifiedFrame()
	if p.differsFrom > 0 && newest >= p.differsFrom && newest > p.verified {
		p.failf("verified frame %d, past the difference at %d", newest, p.differsFrom)
	}
	for f := max(p.verified+1, p.first+1); f <= newest && w.SumInterval > 0; f++ {
		ours, theirs := vouched{state: p.log[f-1].state, taint: p.taints[f-1], exact: f == newest, by: p.name}, at(&w.vouched, f)
		if theirs.by != "" && (ours.state != theirs.state || ours.exact && theirs.exact && ours.taint != theirs.taint) {
			p.failf("and %s both verified frame %d, with different states", theirs.by, f)
		}
		if !theirs.exact {
			*theirs = ours
		}
	}
	p.verified = newest
}

// checkResult takes that of a session that has just ended.
func (p *process[I]) checkResult() rollback.Result {
	w := p.world
	got, ok := p.session.Result()
	p.logf("result: %+v", got)
	w.result.Outcomes[got.Outcome]++
	played := got.Outcome != rollback.Abandoned && !got.Away
	sum, err := rollback.Checksum(&p.state)
	w.must(err)
	switch {
	case !ok:
		p.failf("ended without a result")
	case played && (!p.finished || got.Frame != p.last || rollback.Frame(p.state.Frame) != p.last+1 || got.Checksum != sum):
		p.failf("has the result %+v, but was left at frame %d with checksum %x", got, p.state.Frame, sum)
	case played && len(got.Absent) != p.log[p.last].absent.Len():
		p.failf("lists %v as absent, and played without %v", got.Absent, p.log[p.last].absent)
	case got.Outcome != rollback.Abandoned && !w.called:
		p.failf("has the result %+v, of a match that never finished", got)
	case got.Outcome == rollback.Disputed && !w.spoilt() && !w.parted():
		p.failf("has the result %+v, though all had the same state", got)
	case p.player != nil && p.finished && p.member() && !p.left && !got.Outcome.Trusted() && w.deservesResult():
		p.failf("has only the result %+v, though a majority was there to agree", got)
	case !got.Outcome.Trusted():
	case w.holder == "":
		w.trusted = got
		w.holder = p.name
	case got.Frame != w.trusted.Frame || got.Checksum != w.trusted.Checksum || !slices.Equal(got.Absent, w.trusted.Absent):
		p.failf("trusts %+v, and %s trusts %+v", got, w.holder, w.trusted)
	}
	return got
}

// spoilt reports whether any state has gone wrong.
func (w *world[I]) spoilt() bool { return w.spoiltAt > 0 }

// parted reports whether some players have had a reason to go on without others.
func (w *world[I]) parted() bool {
	return w.everParted || slices.ContainsFunc(w.slots[:len(w.Peers)], func(s *slot[I]) bool { return s.process != nil && s.process.mayBeDropped() })
}

// deservesResult reports whether more than half of those who have not left were sound and in touch throughout.
func (w *world[I]) deservesResult() bool {
	sound, others := 0, 0
	for _, s := range w.slots[:len(w.Peers)] {
		switch p := s.process; {
		case p == nil && w.Peers[s.index].Reserved:
		case p == nil || s.runs > 1 || p.newcomer || w.failed.Has(base.Handle(s.index)):
			others++
		case !p.left:
			sound++
		case !p.saidGoodbye || p.finished:
			others++
		}
	}
	return sound > others && !w.spoilt() && !w.parted()
}

// holdsMajority reports whether most of all the seats that have played are in p's group with their first session.
func (p *process[I]) holdsMajority() bool {
	w, first := p.world, 0
	for _, s := range p.companions() {
		if s.runs == 1 && !s.process.newcomer {
			first++
		}
	}
	return 2*first > len(w.Peers)-w.vacant()
}

func (w *world[I]) vacant() (seats int) {
	for _, s := range w.slots[:len(w.Peers)] {
		if s.runs == 0 && w.Peers[s.index].Reserved {
			seats++
		}
	}
	return seats
}

// mayHaveFinished is also true of a newcomer whose last frame called Finish, before it is told that it has joined.
func (p *process[I]) mayHaveFinished() bool {
	return p.finished || p.newcomer && !p.joined && p.highest > 0 && *at(&p.calls, p.highest-1)
}
