package sim

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
)

// The part of the oracle that compares processes, once the network has healed.

func (w *world[I]) markProgress() {
	for _, s := range w.slots {
		if p := s.process; p != nil {
			p.mark = p.confirmed
		}
	}
}

// group is the handles that played in p's newest confirmed frame.
func (p *process[I]) group() base.Set {
	return base.SetBelow(p.world.players).Minus(p.log[p.confirmed].absent)
}

// companions returns the seats of p's group.
func (p *process[I]) companions() (slots []*slot[I]) {
	for _, s := range p.world.slots[:len(p.world.Peers)] {
		if !s.handles.Intersect(p.group()).Empty() {
			slots = append(slots, s)
		}
	}
	return slots
}

// trouble says what has yet to come right, or is empty.
func (w *world[I]) trouble() string {
	if len(w.pending) > 0 {
		return "actions are still to come"
	}
	for _, s := range w.slots {
		p, trouble := s.process, ""
		switch {
		case p == nil || p.dead:
		case p.quit:
			trouble = "has not finished leaving"
		case w.called:
			trouble = "has not finished the match"
		case p.mark < p.first || p.session.CurrentState() != rollback.StateRunning:
			trouble = fmt.Sprintf("is %v, and has not got going", p.session.CurrentState())
		case p.resyncing:
			trouble = "still waits for the state that it asked for"
		case p.player == nil:
			trouble = p.spectatorTrouble()
		default:
			trouble = p.playerTrouble()
		}
		if trouble != "" {
			return p.name + " " + trouble
		}
	}
	return ""
}

func (p *process[I]) playerTrouble() string {
	w, reach := p.world, base.MaxWindow
	if !p.stalling.Empty() {
		return fmt.Sprintf("has not been told that the stall for %v is over", p.stalling)
	}
	if trouble := cmp.Or(p.effectTrouble(), p.pauseTrouble()); trouble != "" {
		return trouble
	}
	for _, s := range p.companions() {
		q := s.process
		if !q.playing() || q.group() != p.group() {
			return fmt.Sprintf("plays with p%d, which does not play with it", s.index)
		}
		if trouble := p.syncTrouble(q); trouble != "" {
			return trouble
		}
		for _, from := range p.companions() {
			if from != s && from.process.playing() {
				reach = min(reach, q.peer.Window+from.process.leastDelay())
			}
		}
	}
	// Too little window and delay to cover the link makes a match slow by nature.
	want := int(look/tick) * 9 / 10
	if reach < 2 {
		want = int(look/tick) * 4 / 10
	}
	if got := int(p.confirmed - p.mark); got < want {
		return fmt.Sprintf("confirmed %d frames in %v, not %d", got, look, want)
	}
	if stats := p.player.Stats(); w.Expect == ExpectNoLoss && stats.Dropped.Malformed+stats.Dropped.SocketError > 0 {
		p.failf("dropped packets that it should not have met: %+v", stats.Dropped)
	}
	return ""
}

func (p *process[I]) leastDelay() int {
	least := base.MaxDelay
	for handle := range p.slot.handles.All() {
		delay, err := p.player.InputDelay(rollback.PlayerHandle(handle))
		p.world.must(err)
		least = min(least, delay)
	}
	return least
}

// syncTrouble says why p is wrong about whether it is in sync with q.
func (p *process[I]) syncTrouble(q *process[I]) string {
	w, differs := p.world, p.state.Taint != q.state.Taint
	switch {
	case w.SumInterval == 0 || p == q:
	case differs && w.Repair:
		return "has not been repaired to match " + q.name
	case differs != p.desynced.Has(q.slot.handles.First()):
		return fmt.Sprintf("has reported a desync with %s: %v, but differs: %v", q.name, !differs, differs)
	case p.player != nil && p.desynced.Empty() && int(p.confirmed-p.player.LastVerifiedFrame()) > w.SumInterval+30 && p.sameTaintAsGroup() && p.holdsMajority():
		return fmt.Sprintf("has verified only frame %d of %d", p.player.LastVerifiedFrame(), p.confirmed)
	}
	return ""
}

func (p *process[I]) sameTaintAsGroup() bool {
	for _, s := range p.companions() {
		if s.process.state.Taint != p.state.Taint {
			return false
		}
	}
	return true
}

func (p *process[I]) spectatorTrouble() string {
	host := p.host
	if !host.playing() {
		return "still watches a host that is gone"
	}
	if lag := int(host.confirmed - p.confirmed); lag > 20+int(host.peer.BroadcastDelay/tick)+2*host.peer.Window {
		return fmt.Sprintf("is %d frames behind its host", lag)
	}
	return p.syncTrouble(host)
}

// finalChecks compares the logs of all who should agree, and holds the
// scenario to what it promised.
func (w *world[I]) finalChecks() {
	largest := 0
	for _, s := range w.slots {
		switch p := s.process; {
		case p == nil:
		case p.player == nil && p.host != nil:
			p.compare(p.host)
		case p.playing():
			largest = max(largest, len(p.companions()))
			for _, other := range p.companions() {
				p.compare(other.process)
			}
			if w.Expect == ExpectAllEnd {
				p.failf("plays on, though the reconnect window ran out")
			}
		case w.Expect == ExpectAllEnd && p.player != nil && p.outcome != nil && !errors.Is(p.outcome, rollback.ErrReconnectTimeout):
			p.failf("ended with: %v", p.outcome)
		}
	}
	if w.Expect == ExpectOneLoss && largest != len(w.Peers)-1 {
		w.failf("one bad connection left at most %d of %d peers together", largest, len(w.Peers))
	}
	w.checkMemory()
}

func (p *process[I]) compare(q *process[I]) {
	for f := max(p.first, q.first); f <= min(p.confirmed, q.confirmed); f++ {
		// A spectator that got a snapshot has skipped some frames.
		if a, b := *at(&p.log, f), *at(&q.log, f); a != b && (a.inputs != 0 || p.player != nil) {
			p.failf("and %s disagree on confirmed frame %d: absent %v and %v, inputs %x and %x, states %x and %x",
				q.name, f, a.absent, b.absent, a.inputs, b.inputs, a.state, b.state)
			return
		}
	}
}
