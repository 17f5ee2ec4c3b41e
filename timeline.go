package rollback

import (
	"fmt"
	"io"
	"math"
	"time"

	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/tools/lag"
)

// Timeline records each tick of one session, for when a match felt laggy: the
// rollback's depth, a stall and whom it waited for, ping, loss, input delay, and the
// time in saves, loads and steps. It allocates nothing once the session has started.
// `rollback timeline` turns what WriteTo writes into a page that names the likely cause.
//
// Make it with [NewTimeline], and use it on the session's goroutine. It holds no address.
type Timeline struct {
	length time.Duration
	// recorder is nil until a session has it.
	recorder *lag.Recorder
}

// NewTimeline returns a timeline that keeps the last ticks of that much time, at
// most 262,144 of them. With 0 it keeps ten minutes, about 1.5 MB for two players.
func NewTimeline(length time.Duration) *Timeline {
	if length == 0 {
		length = 10 * time.Minute
	}
	return &Timeline{length: length}
}

// WithTimeline has a P2P or spectator session record its ticks. A timeline serves
// one session. With nil, the default, nothing is recorded.
func (b *SessionBuilder[I, S]) WithTimeline(timeline *Timeline) *SessionBuilder[I, S] {
	b.timeline = timeline
	return b
}

// Spent adds to the time of the last tick's requests of one kind. [Tick] and
// [Fulfill] call it, by the session's clock. A loop that does without them may.
func (t *Timeline) Spent(kind RequestKind, d time.Duration) {
	if t != nil && t.recorder != nil && kind <= AdvanceFrame {
		t.recorder.Spent(int(kind), d)
	}
}

// WriteTo writes the ticks so far as a file. The session may go on afterwards.
func (t *Timeline) WriteTo(w io.Writer) (int64, error) {
	if t == nil || t.recorder == nil || isNil(w) {
		return 0, fmt.Errorf("%w: WriteTo needs a writer, and a timeline that a session was started with", ErrInvalidRequest)
	}
	n, err := w.Write(t.recorder.Timeline().Append(nil))
	return int64(n), err
}

func (t *Timeline) check(found *mistakes) {
	switch {
	case t == nil:
	case t.length <= 0:
		found.add("the timeline's length is %v; make it with NewTimeline, and a length that is not negative", t.length)
	case t.recorder != nil:
		found.add("the timeline belongs to another session; make one for each")
	}
}

func (t *Timeline) begin(cfg *contract.Config, arbitrated bool) {
	if t == nil {
		return
	}
	t.recorder = lag.NewRecorder(lag.Header{
		Players: uint16(cfg.Players), FPS: uint16(cfg.FPS), Window: uint16(cfg.Window), Local: cfg.Local, Arbitrated: arbitrated,
	}, t.length)
}

// record adds a tick to the session's timeline, with the links as they are now.
func (n *network[I, S]) record(tick lag.Tick) {
	tick.Frame = n.cfg.Shown(n.driver.Current())
	if tick.Wait == lag.ForInput {
		tick.Awaited = uint8(n.topology.Awaited())
	}
	recorder := n.game.timeline.recorder
	recorder.Add(n.elapsed, tick)
	n.topology.Sample(recorder)
}

type tickCounts struct {
	frame                      Frame
	resimulated, stalls, skips uint64
}

func (s *P2PSession[I, S]) tickCounts() tickCounts {
	stats := s.player.Stats()
	return tickCounts{s.CurrentFrame(), stats.Resimulated, stats.Stalls, stats.Skips}
}

// noteTick records the call that has just made requests. before is the counters from before it.
func (s *P2PSession[I, S]) noteTick(before tickCounts) {
	if phase := *s.net.phase; !phase.Started() || phase.Departing() {
		return
	}
	after := s.tickCounts()
	tick := lag.Tick{Depth: uint8(min(after.resimulated-before.resimulated, math.MaxUint8)), Delay: uint8(s.net.driver.Delay(s.cfg.Local.First()))}
	switch {
	case after.stalls > before.stalls:
		tick.Wait = lag.ForInput
	case after.skips > before.skips:
		tick.Wait = lag.ForPace
	case after.frame == before.frame:
		tick.Wait = lag.ForOthers
	}
	s.net.record(tick)
}

// noteTick records a spectator's call. It waits only for its host.
func (s *SpectatorSession[I, S]) noteTick(requests int) {
	if !s.net.phase.Started() {
		return
	}
	var tick lag.Tick
	switch {
	case requests > 0:
	case s.CurrentState() == StatePaused:
		tick.Wait = lag.ForOthers
	case s.spectator.Behind() == 0:
		tick.Wait = lag.ForInput
	}
	s.net.record(tick)
}
