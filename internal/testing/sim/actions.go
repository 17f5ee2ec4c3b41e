package sim

import (
	"errors"
	"io"
	"runtime/debug"
	"strings"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/socket"
)

// The verbs that the world schedules for itself.
const (
	launch Verb = "launch"
	mend   Verb = "mend"   // ends one cut from A to B
	upload Verb = "upload" // starts on A's line if B is 1, or ends
)

func printStack(w io.Writer) { _, _ = w.Write(debug.Stack()) }

func (w *world[I]) act(a Action) {
	if w.trace != nil && a.Do != mend {
		var line strings.Builder
		writeLine(&line, "**", a)
		w.logf("%s", strings.TrimSpace(line.String()))
	}
	w.changedAt = w.now
	w.longestDelay = max(w.longestDelay, a.Latency+a.Jitter)
	switch a.Do {
	case Weather:
		w.weather = a
		w.must(w.net.SetConditions(a.conditions()))
		w.rewire()
	case Link:
		w.links[[2]int{a.A, a.B}] = a
		w.rewire()
	case upload:
		w.slots[a.A].uploading = a.B == 1
		w.longestQueue = max(w.longestQueue, w.slots[a.A].line.Queue)
		w.rewire()
	case Cut, Partition, Deafen, Mute:
		w.cut(a)
	case mend:
		w.cuts[[2]int{a.A, a.B}]--
		if w.cuts[[2]int{a.A, a.B}] <= 0 {
			w.net.Heal(w.slots[a.A].addr, w.slots[a.B].addr)
		}
	case launch:
		if w.slots[a.A].process == nil {
			w.launch(w.slots[a.A])
		}
	case Finish:
		w.callFinish(a)
	case Restart:
		w.restart(a)
	default:
		if p := w.slots[a.A].process; p != nil && !p.dead {
			p.suffer(a)
		}
	}
}

func (a Action) conditions() socket.Conditions {
	share := func(percent int) float64 { return float64(percent) / 100 }
	return socket.Conditions{
		Delay: a.Latency, Jitter: a.Jitter, Loss: share(a.Loss), BurstLoss: share(a.Burst),
		Duplicate: share(a.Duplicate), Reorder: share(a.Reorder), Corrupt: share(a.Corrupt),
	}
}

func (w *world[I]) cut(a Action) {
	var mends []Action
	for from := range w.slots {
		for to := range w.slots {
			hit := a.Do == Cut && from == a.A && to == a.B || a.Do == Deafen && to == a.A || a.Do == Mute && from == a.A ||
				a.Do == Partition && a.A>>from&1 != a.A>>to&1
			if hit && from != to {
				w.cuts[[2]int{from, to}]++
				w.net.Cut(w.slots[from].addr, w.slots[to].addr)
				mends = append(mends, Action{At: min(w.now+a.For, w.Heal), Do: mend, A: from, B: to})
			}
		}
	}
	w.schedule(mends...)
}

// heal makes the network perfect but for a short delay, and its idle home lines.
func (w *world[I]) heal() {
	w.logf("** the network heals")
	w.weather = Action{Latency: 5 * ms}
	clear(w.links)
	w.must(w.net.SetConditions(w.weather.conditions()))
	w.rewire()
	for _, from := range w.slots {
		for _, to := range w.slots {
			w.net.Heal(from.addr, to.addr)
		}
	}
}

func (w *world[I]) restart(a Action) {
	s := w.slots[a.A]
	if p := s.process; p != nil {
		w.everParted = w.parted()
		p.kill()
		s.tainted = s.tainted || p.tainted
	}
	if a.B == 1 {
		w.readdress(s)
	}
	if w.Strangers && s.process != nil && s.process.confirmed >= 0 && a.A < len(w.Peers) {
		s.token[1]++
	}
	w.launch(s)
}

// readdress gives a slot a new address, whose links are as broken as the old one's.
func (w *world[I]) readdress(s *slot[I]) {
	s.moved = true
	s.former = append(s.former, s.addr)
	s.addr += "'"
	for pair, count := range w.cuts {
		if count > 0 {
			w.net.Cut(w.slots[pair[0]].addr, w.slots[pair[1]].addr)
		}
	}
	w.rewire()
}

// move changes a running process's address, as a NAT or another network does.
func (p *process[I]) move() {
	w := p.world
	// Two that move together cannot find each other, nor can one that has yet to meet all.
	for _, s := range w.slots {
		if q := s.process; q != nil && !q.dead && (s.moved || q.confirmed < q.first) || q == nil && s.index >= len(w.Peers) {
			w.logf("   skipped")
			return
		}
	}
	w.must(p.sock.Close())
	w.readdress(p.slot)
	sock, err := w.net.Listen(p.slot.addr)
	w.must(err)
	p.sock.MemorySocket = sock
	p.settledAt = w.now + rerouting
}

func (p *process[I]) suffer(a Action) {
	w := p.world
	switch a.Do {
	case Freeze:
		p.frozenUntil = max(p.frozenUntil, min(w.now+a.For, w.Heal))
		p.wake = max(p.wake, p.frozenUntil)
	case Idle:
		p.idleUntil = max(p.idleUntil, min(w.now+a.For, w.Heal))
	case Move:
		p.move()
	case StepClock:
		for _, s := range w.slots {
			s.absence += max(a.For, 0) // as this process counts it
		}
		p.clockStep += a.For
	case Crash:
		p.saidGoodbye = false
		w.failed = w.failed.With(base.Handle(p.slot.index))
		p.kill()
	case Close:
		p.quit, p.left, p.saidGoodbye = true, true, false
		w.must(p.session.Close())
	case Desync:
		p.bugAt = p.session.CurrentFrame() + 1
	case Pause, Resume:
		p.pauseOrResume(a.Do)
	case Leave, Kick, Delay, Resync:
		if p.player != nil {
			p.command(a)
		}
	default:
		w.failf("%q is not a verb", a.Do)
	}
}

func (p *process[I]) command(a Action) {
	var err error
	switch w := p.world; {
	case a.Do == Leave:
		p.saidGoodbye = p.saidGoodbye || !p.quit && p.inTouchWithAll() && (p.member() || w.findable(p))
		p.quit, p.left = true, true
		p.player.Leave()
	case a.Do == Resync:
		err = p.player.RequestResync()
		if err == nil {
			p.resyncing, p.resyncedAt = true, w.now
		}
	case a.Do == Delay:
		p.exactDelay = false
		local := p.player.LocalPlayerHandles()
		err = p.player.SetInputDelay(local[int(a.At/time.Millisecond)%len(local)], a.B)
	case p.newcomer && !p.joined:
		// It would be giving up on the others, and starting a match of its own.
	default:
		if handles := p.player.HandlesByAddress(w.slots[a.B].addr); len(handles) > 0 {
			err = p.player.DisconnectPlayer(handles[0])
			if err == nil {
				w.slots[a.B].kicked = true
				p.kicks = p.kicks.Union(w.slots[a.B].handles)
			}
		}
	}
	// A random action may well be one that the session is right to refuse.
	if err != nil && !rollback.IsWaiting(err) && !errors.Is(err, rollback.ErrInvalidRequest) && !errors.Is(err, rollback.ErrSessionEnded) {
		p.failf("%s: %v", a.Do, err)
	} else if err != nil {
		p.logf("refused: %v", err)
	}
}
