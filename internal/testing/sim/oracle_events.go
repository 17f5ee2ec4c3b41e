package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
)

// The part of the oracle that checks what a session reports, and how it ends.

func (p *process[I]) noticeEvents() {
	for _, event := range p.session.Events() {
		p.notice(event)
	}
}

func (p *process[I]) notice(event rollback.Event) {
	w := p.world
	if _, routine := event.(rollback.SynchronizingEvent); !routine {
		p.logf("%v", event)
	}
	switch e := event.(type) {
	case rollback.SynchronizedEvent:
		if s := w.slotOf(e.Handles[0]); s != nil {
			p.knowsKey = p.knowsKey.With(s.handles.First())
			// With a peer that has confirmed nothing, it may still start from frame 0.
			p.late = p.late && (!s.process.member() || s.process.newcomer || s.process.confirmed >= 0)
			p.sawMatch = p.sawMatch || p.late && s.process.playing()
		}
		if p.player == nil {
			p.nextHost = w.slots[p.watching().Host].process
		}
	case rollback.NetworkInterruptedEvent:
		if e.Handles[0].IsValidPlayerFor(w.players) {
			p.silent = p.silent.With(base.Handle(e.Handles[0]))
		}
	case rollback.NetworkResumedEvent:
		p.silent = p.silent.Without(base.Handle(e.Handles[0]))
	case rollback.StalledEvent:
		p.noteStall(e.Handles, true)
	case rollback.StallEndedEvent:
		p.noteStall(e.Handles, false)
	case rollback.WaitRecommendationEvent:
		p.skip += e.SkipFrames
	case rollback.PausedEvent:
		w.result.Pauses++
	case rollback.MatchPausedEvent:
		p.noticePause(e)
	case rollback.MatchResumedEvent:
		p.noticeResume(e)
	case rollback.DisconnectedEvent:
		w.result.Losses++
		p.silent = p.silent.Without(base.Handle(e.Handles[0]))
		p.dropped = p.dropped || e.Reason == rollback.DisconnectDroppedUs
		p.checkLoss(e)
		if w.Expect == ExpectNoLoss {
			p.failf("lost a peer for no good reason: %v", e)
		}
	case rollback.JoinedEvent:
		w.result.Joins++
		p.differsFrom = 0
		p.desynced = p.desynced.Without(base.Handle(e.Handles[0]))
		if p.slot.handles.Has(base.Handle(e.Handles[0])) {
			p.joined, p.first, p.confirmed = true, e.Frame, e.Frame-1
			if *at(&p.calls, e.Frame-1) && !p.finished {
				p.finishWith(e.Frame - 1)
			}
		}
	case rollback.DesyncDetectedEvent:
		p.noticeDesync(e)
	case rollback.DesyncResolvedEvent:
		p.differsFrom = 0
		p.desynced = p.desynced.Without(base.Handle(e.Handles[0]))
	case rollback.DesyncDiagnosedEvent:
		if !slices.ContainsFunc(e.Differences, func(d rollback.Difference) bool { return d.Path == "Taint" }) || len(e.Differences) > 1 {
			p.failf("blamed the wrong fields: %v", e)
		}
	}
}

func (p *process[I]) noteStall(handles []rollback.PlayerHandle, begins bool) {
	seat := base.Handle(handles[0])
	if p.stalling.Has(seat) == begins || p.slot.handles.Has(seat) {
		p.failf("was told out of turn of a stall for %v", handles)
	}
	p.stalling = p.stalling.Without(seat)
	if begins {
		p.stalling = p.stalling.With(seat)
	}
}

func (p *process[I]) noticeDesync(e rollback.DesyncDetectedEvent) {
	w, seat := p.world, base.Handle(e.Handles[0])
	w.result.Desyncs++
	other := w.slots[slices.IndexFunc(w.slots, func(s *slot[I]) bool { return s.handles.Has(seat) })]
	// The other may be a run that has been replaced since, so any of its runs counts.
	if !p.tainted && !other.process.tainted && !other.tainted {
		p.failf("reported a desync that never was: %v", e)
	}
	if p.desynced.Has(seat) {
		p.failf("reported a desync twice: %v", e)
	}
	p.desynced = p.desynced.With(seat)
	if len(w.Peers) == 2 && e.Frame >= p.repairedAt {
		p.differsFrom = e.Frame
	}
}

// ended checks the reason for which a session ended.
func (p *process[I]) ended(err error) {
	w := p.world
	p.logf("ended: %v", err)
	got := p.checkResult()
	p.kill()
	p.outcome = err
	if err != nil {
		w.failed = w.failed.With(base.Handle(p.slot.index))
	}
	switch {
	case err == nil && (p.left || got.Outcome != rollback.Abandoned):
	case errors.Is(err, rollback.ErrMismatchedChecksum) && w.Repair && !p.desynced.Empty() && strings.Contains(err.Error(), "left before that was repaired"):
	case p.player == nil && !w.Repair && w.spoilt() && strings.Contains(fmt.Sprint(err), "not the majority's"):
	case errors.Is(err, rollback.ErrReconnectTimeout) && w.Reconnect > 0 && !w.PlayOn && w.Expect != ExpectNoLoss:
		p.checkExpiry(err)
	case errors.Is(err, rollback.ErrRefused) && p.slot.kicked:
	case errors.Is(err, rollback.ErrRefused) && p.player != nil && p.highest == 0 && !w.Tokens && p.mayBeDropped():
	case w.Expect == ExpectNoLoss:
		p.failf("ended with: %v", err)
	case errors.Is(err, rollback.ErrSyncTimeout), errors.Is(err, rollback.ErrMatchGone) && (!p.member() || p.highest == 0 && p.mayBeDropped()):
		p.gaveUp(err)
	case p.player == nil && (err == nil || errors.Is(err, rollback.ErrHostLost) || errors.Is(err, rollback.ErrSpectatorTooFarBehind) || errors.Is(err, rollback.ErrRefused)):
		p.checkSpectatorsEnd(err)
	default:
		p.failf("ended with: %v", err)
	}
}

// gaveUp checks a handshake or a join that timed out. A newcomer that had faults
// to blame tries again, and one that had none should have got in.
func (p *process[I]) gaveUp(err error) {
	w := p.world
	switch {
	case !p.newcomer && w.Expect != ExpectAnything && p.player != nil:
		p.failf("ended with: %v", err)
	case !p.newcomer || !w.findable(p):
	case w.now > max(p.born, w.Heal+w.Timeout+w.Reconnect)+2*time.Second:
		p.failf("could not join a healthy match: %v", err)
	default:
		w.schedule(Action{At: w.now, Do: Restart, A: p.slot.index})
	}
}

// playing reports whether p is a member of some group.
func (p *process[I]) playing() bool {
	return p != nil && !p.dead && !p.quit && p.player != nil && p.confirmed >= p.first
}
