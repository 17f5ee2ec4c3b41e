package workload

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollback/rollback"
)

// Builder builds the sessions of a workload.
type Builder = rollback.SessionBuilder[Input, State]

// Setup describes a match. Everything else is the library's default: a window
// of 8, no delay, and a checksum every 60 frames.
type Setup struct {
	Players int
	// Latency is the number of ticks from sending a packet to reading it.
	Latency int
	Loss    float64
	Seed    uint64
	// Spectators watch through player 0.
	Spectators int
	// Adjust, if set, changes each peer's builder.
	Adjust func(peer int, b *Builder)
}

// The standard workloads.
var (
	Steady = Setup{Players: 2, Latency: 3}
	Mesh   = Setup{Players: 4, Latency: 3}
	Lossy  = Setup{Players: 2, Latency: 3, Loss: 0.1, Seed: 1}
	Far    = Setup{Players: 3, Latency: 6}
)

// Peer is a session and its game.
type Peer struct {
	Session *rollback.P2PSession[Input, State]
	State   State
	// Advice is the number of frames that manual pacing has asked it to wait.
	Advice int

	handle rollback.PlayerHandle
	pad    Pad
	port   *port
}

// Watcher is a spectator and its game.
type Watcher struct {
	Session *rollback.SpectatorSession[Input, State]
	State   State
}

// Match is all peers of a workload, in one goroutine on virtual time.
type Match struct {
	Peers    []*Peer
	Watchers []*Watcher
	net      network
}

// seated returns a builder with every player added, as peer self sees them.
func seated[S any](players, self int) *rollback.SessionBuilder[Input, S] {
	b := rollback.NewSessionBuilder[Input, S]().WithNumPlayers(players)
	for i := range players {
		who := rollback.Remote(addrOf(i))
		if i == self {
			who = rollback.Local()
		}
		b.AddPlayer(who, rollback.PlayerHandle(i))
	}
	return b
}

// New builds a match, whose handshake has yet to begin.
func New(s Setup) (*Match, error) {
	m := &Match{net: network{delay: time.Duration(s.Latency) * Tick, loss: s.Loss, random: splitmix(s.Seed << 32)}}
	m.net.setTime(0)
	for i := range s.Players + s.Spectators {
		b := seated[State](s.Players, i).WithClock(func() time.Time { return m.net.clock })
		for other := s.Players; i == 0 && other < s.Players+s.Spectators; other++ {
			b.AddPlayer(rollback.Spectator(addrOf(other)), rollback.PlayerHandle(other))
		}
		if s.Adjust != nil {
			s.Adjust(i, b)
		}
		var err error
		if port := m.net.listen(); i < s.Players {
			p := &Peer{handle: rollback.PlayerHandle(i), pad: NewPad(i), port: port}
			p.Session, err = b.StartP2PSession(port)
			m.Peers = append(m.Peers, p)
		} else {
			w := &Watcher{}
			w.Session, err = b.StartSpectatorSession(addrOf(0), port)
			m.Watchers = append(m.Watchers, w)
		}
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

// Connect polls once a tick until every player runs, and returns how long that took.
func (m *Match) Connect() (time.Duration, error) {
	for ; m.net.now < time.Minute; m.net.setTime(m.net.now + Tick) {
		running := true
		for _, p := range m.Peers {
			p.Session.PollRemoteClients()
			running = running && p.Session.CurrentState() == rollback.StateRunning
		}
		if running {
			return m.net.now, nil
		}
	}
	return 0, errors.New("the peers did not connect within a minute")
}

const warmUpTicks = 2000

// Start is New, Connect and the warm-up of 2,000 ticks.
func Start(s Setup) (*Match, error) {
	m, err := New(s)
	if err == nil {
		_, err = m.Connect()
	}
	if err == nil {
		err = m.Run(warmUpTicks)
	}
	return m, err
}

// Run plays so many ticks, each peer in turn.
func (m *Match) Run(ticks int) error {
	for range ticks {
		m.net.setTime(m.net.now + Tick)
		for _, p := range m.Peers {
			if err := p.Tick(); err != nil {
				return err
			}
		}
		for _, w := range m.Watchers {
			if err := rollback.Tick(w.Session, &w.State, nil, (*State).Step); err != nil {
				return err
			}
			w.Session.Events()
		}
	}
	return nil
}

// Tick polls, adds the peer's input, advances and drains its events.
func (p *Peer) Tick() error {
	s := p.Session
	s.PollRemoteClients()
	if err := s.AddLocalInput(p.handle, p.pad.At(s.CurrentFrame())); err != nil && !rollback.IsWaiting(err) {
		return err
	}
	requests, err := s.AdvanceFrame()
	if err != nil && !rollback.IsWaiting(err) {
		return err
	}
	rollback.Fulfill(requests, &p.State, (*State).Step)
	for _, event := range s.Events() {
		switch e := event.(type) {
		case rollback.WaitRecommendationEvent:
			p.Advice += e.SkipFrames
		case rollback.DesyncDetectedEvent, rollback.DisconnectedEvent:
			return fmt.Errorf("player %d: %v", p.handle, e)
		}
	}
	return nil
}

// Totals is what all players have done so far.
type Totals struct{ Frames, Packets, Bytes, Rollbacks, Resimulated, Stalls, Skips int }

func (m *Match) totals() (t Totals) {
	for _, p := range m.Peers {
		s := p.Session.Stats()
		t = Totals{
			t.Frames + int(p.Session.CurrentFrame()), t.Packets + p.port.packets, t.Bytes + p.port.bytes,
			t.Rollbacks + int(s.Rollbacks), t.Resimulated + int(s.ResimulatedFrames), t.Stalls + int(s.Stalls), t.Skips + int(s.Skips),
		}
	}
	return t
}

// Measure returns what the players do in so many more ticks.
func (m *Match) Measure(ticks int) (Totals, error) {
	a := m.totals()
	err := m.Run(ticks)
	b := m.totals()
	return Totals{
		b.Frames - a.Frames, b.Packets - a.Packets, b.Bytes - a.Bytes,
		b.Rollbacks - a.Rollbacks, b.Resimulated - a.Resimulated, b.Stalls - a.Stalls, b.Skips - a.Skips,
	}, err
}

// PerFrame divides a count by the frames played.
func (t Totals) PerFrame(count int) float64 { return float64(count) / float64(t.Frames) }

// WireRate is one peer's bytes a second, with IPv4 and UDP headers.
func (t Totals) WireRate() float64 { return 60 * t.PerFrame(t.Bytes+headerBytes*t.Packets) }
