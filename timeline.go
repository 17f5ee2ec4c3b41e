package rollback

import (
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/peer"
	"github.com/rollback/rollback/internal/peer/pacer"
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
	clock  func() time.Time // nil until a session has it
	// ring holds count ticks, the oldest at index count modulo its length.
	ring   lag.Timeline
	count  int
	lastAt time.Duration
}

// NewTimeline returns a timeline that keeps the last ticks of that much time, at
// most 262,144 of them. With 0 it keeps ten minutes, about 1 MB for two players.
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
	if t == nil || t.count == 0 || kind > AdvanceFrame {
		return
	}
	spent := &t.ring.Ticks[(t.count-1)%len(t.ring.Ticks)].Spent[kind]
	*spent = clamped[uint32](int64(*spent)+d.Microseconds(), math.MaxUint32)
}

// WriteTo writes the ticks so far as a file. The session may go on afterwards.
func (t *Timeline) WriteTo(w io.Writer) (int64, error) {
	if t == nil || t.clock == nil || isNil(w) {
		return 0, fmt.Errorf("%w: WriteTo needs a writer, and a timeline that a session was started with", ErrInvalidRequest)
	}
	held, players := min(t.count, len(t.ring.Ticks)), int(t.ring.Players)
	oldest := t.count % max(held, 1)
	inOrder := lag.Timeline{
		Header: t.ring.Header,
		Ticks:  slices.Concat(t.ring.Ticks[oldest:held], t.ring.Ticks[:oldest]),
		Links:  slices.Concat(t.ring.Links[oldest*players:held*players], t.ring.Links[:oldest*players]),
	}
	n, err := w.Write(inOrder.Append(nil))
	return int64(n), err
}

func (t *Timeline) check(found *mistakes) {
	switch {
	case t == nil:
	case t.length <= 0:
		found.add("the timeline's length is %v; make it with NewTimeline, and a length that is not negative", t.length)
	case t.clock != nil:
		found.add("the timeline belongs to another session; make one for each")
	}
}

func (t *Timeline) begin(parts *peer.Parts, clock func() time.Time) {
	if t == nil {
		return
	}
	cfg := parts.Config
	ticks := min(max(int64(t.length/cfg.Tick()), 1), lag.MaxTicks)
	t.clock = clock
	t.ring.Header = lag.Header{Players: uint16(cfg.Players), FPS: uint16(cfg.FPS), Window: uint16(cfg.Window)}
	for handle := range cfg.Local.All() {
		t.ring.Local |= 1 << handle
	}
	t.ring.Ticks = make([]lag.Tick, ticks)
	t.ring.Links = make([]lag.Link, int(ticks)*cfg.Players)
}

// add records a tick, with the links as they are now.
func (t *Timeline) add(parts *peer.Parts, tick lag.Tick) {
	now, i, players := parts.Clock.Now(), t.count%len(t.ring.Ticks), int(t.ring.Players)
	tick.Frame = parts.Timeline.Current()
	if t.count > 0 {
		tick.Gap = clamped[uint32]((now - t.lastAt).Microseconds(), math.MaxUint32)
	}
	t.ring.Ticks[i] = tick
	t.lastAt = now
	t.count++

	links := t.ring.Links[i*players:][:players]
	clear(links)
	for _, l := range parts.Links.All() {
		if !l.Running() || l.Role == peer.Spectator {
			continue
		}
		sample := lag.Link{
			Ping: max(clamped[uint16](l.RTT.Mean.Milliseconds(), math.MaxUint16), 1),
			Loss: uint8(math.Round(100 * l.Rates(now).Loss)),
			Pace: uint8(math.Round(pacer.FPS(100, l.PeerReport.Shortfall))),
		}
		for _, handle := range l.Handles {
			if handle < players {
				links[handle] = sample
			}
		}
	}
}

func clamped[N uint8 | uint16 | uint32](value, most int64) N { return N(min(max(value, 0), most)) }

// noteTick records the call that has just made requests. before is the counters from before it.
func (s *P2PSession[I, S]) noteTick(before tickCounts) {
	m := s.match
	if !m.Phase.Started() || m.Ended() || *m.Phase == peer.Leaving || *m.Phase == peer.Parting {
		return
	}
	tick := lag.Tick{Depth: clamped[uint8](int64(m.Stats.Resimulated-before.resimulated), math.MaxUint8)}
	tick.Delay = uint8(m.Timeline.Delay(s.cfg.Local.First()))
	switch {
	case m.Stats.Stalls > before.stalls:
		tick.Wait = lag.ForInput
		tick.Awaited = uint8(m.Timeline.Slowest())
	case m.Stats.Skips > before.skips:
		tick.Wait = lag.ForPace
	case Frame(m.Current()) == before.frame:
		tick.Wait = lag.ForOthers
	}
	s.net.game.timeline.add(&m.Parts, tick)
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
