package starsim

import (
	"errors"
	"slices"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// What the oracle holds a match's result to, and what the players call verified.

// claim is a digest that a process has had at the start of a compared frame.
type claim struct {
	frame  rollback.Frame
	digest uint64
}

// noteVerified records what a player has just called verified.
func (p *Process) noteVerified() {
	if p.Player == nil || p.w.SumInterval == 0 {
		return
	}
	if f := p.Player.LastVerifiedFrame(); p.row(f) != nil && (len(p.verified) == 0 || f > p.verified[len(p.verified)-1].frame) {
		p.verified = append(p.verified, claim{f, p.frames[f].before})
	}
}

// checkVerified: no two differ at a frame that both call verified, and a player verifies nothing by itself
// that is known to differ from another's.
func (w *World) checkVerified() {
	if w.has(func(f Fault) bool { return f.Kind.dishonest() }) {
		return
	}
	first := map[rollback.Frame]uint64{}
	for _, p := range w.Processes {
		detected := EventsOf[rollback.DesyncDetectedEvent](p)
		for _, c := range p.verified {
			if digest, ok := first[c.frame]; ok && digest != c.digest {
				w.problem("%v and another have verified different states of frame %d", p, c.frame)
			}
			first[c.frame] = c.digest
			known := false
			for ; len(detected) > 0 && detected[0].Frame <= c.frame; detected = detected[1:] {
				known = !w.sharedBetween(p, detected[0].Frame, c.frame)
			}
			if (known || w.leaverDiffered(c)) && !w.shared(p, c) {
				w.problem("%v has verified frame %d alone, in spite of a difference", p, c.frame)
			}
		}
	}
}

// forked reports whether a successor may have decided frames again that a player had confirmed, and never handed over.
func (w *World) forked() bool {
	return w.befalls(0, Die) && slices.ContainsFunc(w.Processes, func(p *Process) bool {
		return p.Seat != spectator && (p.dead || p.leaving || w.missedTakeover(p))
	})
}

func (w *World) shared(p *Process, c claim) bool {
	return slices.ContainsFunc(w.Processes, func(other *Process) bool { return other != p && other.Seat != spectator && other.had[c] })
}

// sharedBetween reports whether a process has had another's state again, in a compared frame between two.
func (w *World) sharedBetween(p *Process, after, before rollback.Frame) bool {
	for f := after + 1; f < before; f++ {
		if int(f)%w.SumInterval == 0 && p.row(f) != nil && w.shared(p, claim{f, p.frames[f].before}) {
			return true
		}
	}
	return false
}

// leaverDiffered reports whether a player with a good line has left after confirming and saving another state of a frame.
func (w *World) leaverDiffered(c claim) bool {
	return slices.ContainsFunc(w.Processes, func(p *Process) bool {
		if !p.leaving || !w.only(p.Seat, Leave, Corrupt) {
			return false
		}
		return p.confirmed >= c.frame && p.row(c.frame) != nil && p.frames[c.frame].saved && !p.had[c] || w.tookDesync(p, c)
	})
}

// tookDesync reports whether one of two players has left with a wrong state of a landmark before a frame.
func (w *World) tookDesync(p *Process, c claim) bool {
	const landmarks = synclayer.LandmarkInterval
	landmark := (p.State.WrongSince/landmarks + 1) * landmarks
	wrong := p.State.WrongSince > 0 && landmark < p.confirmedAtLeave && p.frames[landmark].saved && landmark <= c.frame
	return wrong && len(w.Seats) == 2 && w.healthy(1-p.Seat) && w.SumInterval > landmarks && !w.Lockstep && !p.had[c]
}

// checkDonor: a state does not come from a player whom two others have outvoted.
func (p *Process) checkDonor() {
	w := p.w
	if p.State.WrongSince == 0 || w.SumInterval == 0 || int(p.State.Frame-p.State.WrongSince) < w.SumInterval+w.FPS/2 {
		return
	}
	right := 0
	for seat := range w.Seats {
		if w.healthy(seat) {
			right++
		}
	}
	if right >= 2 && 2*right > len(w.Seats) {
		w.problem("%v was given a state of frame %d that has been wrong since frame %d", p, p.State.Frame, p.State.WrongSince)
	}
}

// checkResults: every session ends, and those that trust their result have the same.
func (w *World) checkResults() {
	var trusted *Process
	for _, p := range w.Processes {
		if p.alive() {
			w.problem("%v has not ended", p)
		}
		if p.dead && !p.ended || p.alive() {
			continue
		}
		w.checkResult(p)
		switch {
		case !p.result.Outcome.Trusted():
		case trusted == nil:
			trusted = p
		case p.result.Frame != trusted.result.Frame || p.result.Checksum != trusted.result.Checksum:
			w.problem("%v and %v trust different results: %+v and %+v", p, trusted, p.result, trusted.result)
		}
	}
}

func (w *World) checkResult(p *Process) {
	r, err := p.result, p.Session.Err()
	if r.Outcome != rollback.Abandoned && !r.Away {
		if sum, _ := rollback.Checksum(&p.State); p.State.Frame != r.Frame+1 || sum != r.Checksum {
			w.problem("%v is not left with the state of its result %+v", p, r)
		}
	}
	if r.Outcome.Trusted() && !r.Away {
		w.checkTrust(p)
	}
	corrupted := w.has(func(f Fault) bool { return f.Kind == Corrupt })
	switch {
	case err == nil && (r.Outcome != rollback.Abandoned || p.leaving):
	case r.Outcome == rollback.Abandoned && w.excused(p, err):
	default:
		w.problem("%v has the result %+v", p, r)
	}
	// Whatever befalls the others, a player with a good line and a right state knows where it stands.
	if p.Seat != spectator && w.healthy(p.Seat) && !w.Hosted && !r.Outcome.Trusted() && (!corrupted || r.Outcome == rollback.Unconfirmed) {
		w.problem("%v is healthy, and has the result %+v", p, r)
	}
	for _, e := range EventsOf[rollback.DisconnectedEvent](p) {
		if seat := w.seatOf(e.Handles[0]); w.healthy(seat) && !corrupted {
			w.problem("%v was told of a player who stayed to the end: %v", p, e)
		}
	}
}

// checkTrust: Agreed takes another with the same state, and Forfeited a witness who stands apart or a rival's own act.
func (w *World) checkTrust(p *Process) {
	same := 0
	for _, other := range w.Processes {
		if other.Seat != spectator && other.State.Frame == p.State.Frame && other.State.Digest == p.State.Digest {
			same++
		}
	}
	acted := w.has(func(f Fault) bool { return f.Kind == Leave || f.Kind == Crash || f.Kind == Corrupt })
	switch outcome := p.result.Outcome; {
	case outcome == rollback.Agreed && same < min(2, len(w.Seats)):
		w.problem("%v is agreed with nobody", p)
	case outcome == rollback.Forfeited && w.Hosted && !acted:
		w.problem("%v has won by a silence that may have been its own", p)
	}
}

// excused reports whether a session may have ended with no result.
func (w *World) excused(p *Process, err error) bool {
	_, decided := w.Arbiter.Result()
	switch {
	case err == nil:
		return p.Seat == spectator && !decided // the players have all left
	case errors.Is(err, rollback.ErrRefused):
		return p.kicked || w.befalls(p.Seat, Kick)
	case errors.Is(err, rollback.ErrHostLost):
		return w.missedTakeover(p) || p.Seat == spectator && w.forked()
	case errors.Is(err, rollback.ErrMismatchedChecksum):
		return w.has(func(f Fault) bool { return f.Kind == Corrupt })
	}
	return errors.Is(err, rollback.ErrMatchGone) && (!decided || p.Seat == spectator && w.forked())
}
