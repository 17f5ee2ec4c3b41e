package starsim

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback"
)

// chatEvery is a little slower than a player may send.
const chatEvery = 270 * time.Millisecond

// chat sends a text that names the process and counts its texts, until the faults are over.
func (p *Process) chat() {
	w := p.w
	if !w.Chat || p.Player == nil || w.Now < p.chatAt || w.Now > w.Length {
		return
	}
	p.chatAt = w.Now + chatEvery
	if p.Player.Send(fmt.Sprint(slices.Index(w.Processes, p), len(p.said))) == nil {
		p.said = append(p.said, w.Now)
	}
}

// checkChat: a reader gets each sender's texts once and in order, with no gap that it is not told of. One
// that is still there has all that a sender which is still there has sent since the reader's handshake.
func (w *World) checkChat(p *Process) {
	first, next := map[int]int{}, map[int]int{}
	missed := 0
	// warned is the seats whose last texts it was told may be lost.
	warned := map[int]bool{}
	for _, e := range p.Events {
		switch e := e.(type) {
		case rollback.MessagesMissedEvent:
			missed += e.Count
			warned[w.seatOf(e.Handles[0])] = true
		case rollback.MessageEvent:
			var sender, number int
			if !w.honest(w.seatOf(e.Handles[0])) {
				continue
			}
			_, err := fmt.Sscan(e.Text, &sender, &number)
			w.check(err)
			if want, ok := next[sender]; !ok {
				first[sender] = number
			} else if number < want || number > want+missed {
				w.problem("%v got text %d of process%d in place of text %d", p, number, sender, want)
			}
			next[sender] = number + 1
		}
	}
	if missed > 0 && !w.has(func(f Fault) bool { return f.Kind.dishonest() }) {
		w.problem("%v has missed %d texts", p, missed)
	}
	for seat := range warned {
		if !w.befalls(0, Die) && w.honest(seat) {
			w.problem("%v was told of lost texts of seat %d, with no takeover", p, seat)
		}
	}
	for i, sender := range w.Processes {
		if known := w.textsKnown(i); p.alive() && p.playedAt > 0 && known > next[i] && sender.said[known-1] > p.playedAt && !warned[sender.Seat] && w.honest(sender.Seat) {
			w.problem("%v has %d of the %d texts of %v that got out, and was not told", p, next[i], known, sender)
		}
		owed := slices.IndexFunc(sender.said, func(at time.Duration) bool { return p.playedAt > 0 && at > p.playedAt })
		if owed >= 0 && p.alive() && sender.alive() && w.honest(sender.Seat) && (next[i] != len(sender.said) || first[i] > owed) {
			w.problem("%v has texts %d to %d of %v, and is owed %d to %d", p, first[i], next[i], sender, owed, len(sender.said))
		}
	}
}

// textsKnown counts the texts of a process that another has had, or all if it left in good order on a good line.
func (w *World) textsKnown(sender int) (count int) {
	if p := w.Processes[sender]; p.leaving && p.ended && p.leftAt < p.leaveAt+time.Second && !p.leftInSilence && !p.kicked {
		return len(p.said)
	}
	for i, p := range w.Processes {
		for _, e := range EventsOf[rollback.MessageEvent](p) {
			var from, number int
			if _, err := fmt.Sscan(e.Text, &from, &number); err == nil && from == sender && i != sender {
				count = max(count, min(number+1, len(w.Processes[sender].said)))
			}
		}
	}
	return count
}

// awaitsArbiter reports whether its session has paused for the arbiter's silence, and not resumed.
func (p *Process) awaitsArbiter() (paused bool) {
	for _, e := range p.Events {
		switch e.(type) {
		case rollback.PausedEvent:
			paused = true
		case rollback.ResumedEvent:
			paused = false
		}
	}
	return paused
}
