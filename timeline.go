package rollback

import (
	"fmt"
	"io"
	"math"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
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
	// The rest is nil until a session has it.
	clock    func() time.Time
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

func (t *Timeline) begin(parts *peer.Parts, clock func() time.Time) {
	if t == nil {
		return
	}
	cfg := parts.Config
	header := lag.Header{Players: uint16(cfg.Players), FPS: uint16(cfg.FPS), Window: uint16(cfg.Window), Arbitrated: cfg.Arbitrated}
	for handle := range cfg.Local.All() {
		header.Local |= 1 << handle
	}
	t.clock = clock
	t.recorder = lag.NewRecorder(header, t.length)
}

// add records a tick, with the links as they are now.
func (t *Timeline) add(parts *peer.Parts, tick lag.Tick) {
	tick.Frame = parts.Timeline.Current()
	t.recorder.Add(parts.Clock.Now(), tick)
	for _, l := range parts.Links.All() {
		switch {
		case !l.Running() || l.Role == peer.Spectator:
		case parts.Config.Arbitrated:
			t.recorder.SetLink(parts.Config.Players, sampleOf(l.UdpProtocol))
		case len(l.Handles) > 0 && l.Handles[0] < parts.Config.Players:
			t.recorder.SetLink(l.Handles[0], sampleOf(l.UdpProtocol))
		}
	}
}

func sampleOf(link *protocol.UdpProtocol) lag.Sample {
	received, sent := link.Packets()
	return lag.Sample{
		Ping: link.RTT.Mean, Jitter: link.RTT.Jitter, Shortfall: link.PeerReport.Shortfall,
		Unacked: link.Own().Unacked(), Received: received, Sent: sent,
	}
}

// addLines adds to the last tick what an arbiter says of each player's link to it.
func (t *Timeline) addLines(players int, lineOf func(base.Seat) (line wire.Line, present bool)) {
	for handle := range players {
		if line, present := lineOf(base.Seat(handle)); present {
			t.recorder.SetLink(handle, lag.Sample{Ping: line.Ping, Shortfall: line.Shortfall, Filled: line.Filled})
		}
	}
}

// noteTick records the call that has just made requests. before is the counters from before it.
func (s *P2PSession[I, S]) noteTick(before tickCounts) {
	m := s.match
	if !m.Phase.Started() || m.Ended() || *m.Phase == peer.Leaving || *m.Phase == peer.Parting {
		return
	}
	tick := lag.Tick{Depth: uint8(min(m.Stats.Resimulated-before.resimulated, math.MaxUint8))}
	tick.Delay = uint8(m.Timeline.Delay(s.cfg.Local.First()))
	switch {
	case m.Stats.Stalls > before.stalls:
		tick.Wait = lag.ForInput
		tick.Awaited = uint8(m.Timeline.Slowest())
		if !s.cfg.Arbitrated {
			tick.Awaited = uint8(m.Links.Local.Settings.SeatOf(base.Seat(tick.Awaited)))
		}
	case m.Stats.Skips > before.skips:
		tick.Wait = lag.ForPace
	case Frame(m.Current()) == before.frame:
		tick.Wait = lag.ForOthers
	}
	timeline := s.net.game.timeline
	timeline.add(&m.Parts, tick)
	if s.cfg.Arbitrated {
		timeline.addLines(s.cfg.Players, m.Line)
	}
}

type tickCounts struct {
	frame                      Frame
	resimulated, stalls, skips uint64
}

func (s *P2PSession[I, S]) tickCounts() tickCounts {
	stats := &s.match.Stats
	return tickCounts{s.CurrentFrame(), stats.Resimulated, stats.Stalls, stats.Skips}
}

// noteTick records a spectator's call. It waits only for its host.
func (s *SpectatorSession[I, S]) noteTick(requests int) {
	m := s.spectator
	if !s.parts.Phase.Started() || m.Ended() {
		return
	}
	var tick lag.Tick
	switch {
	case requests > 0:
	case s.CurrentState() == StatePaused:
		tick.Wait = lag.ForOthers
	case m.Behind() == 0:
		tick.Wait = lag.ForInput
		tick.Awaited = uint8(m.HostSeat())
	}
	s.net.game.timeline.add(s.parts, tick)
}
