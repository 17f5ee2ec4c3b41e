package relay_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

// tally is a game whose state depends on every input so far.
type tally struct {
	Frame rollback.Frame
	Sum   uint64
}

func (s *tally) step(r rollback.Request[uint8, tally]) {
	for _, in := range r.Inputs {
		s.Sum = s.Sum*6364136223846793005 + uint64(in.Input) + 1
	}
	s.Frame++
}

type tallyBuilder = rollback.SessionBuilder[uint8, tally]

// game is one process's session.
type game struct {
	rollback.Session[uint8, tally]
	matchID uint64
	state   tally
	sums    map[rollback.Frame]uint64 // as last simulated
	ticks   int
	absent  int // frames in which some player was disconnected
	replays int
	rule    func(*tally, rollback.Request[uint8, tally]) // follows each step, if set
}

func startGame(c *relay.Client, changes ...func(*tallyBuilder)) (*game, error) {
	builder, err := relay.NewSessionBuilder[uint8, tally](c)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		change(builder)
	}
	room, _ := c.Room()
	g := &game{matchID: room.MatchID, state: tally{Sum: room.Seed}, sums: map[rollback.Frame]uint64{}}
	if room.Self.IsSpectator() {
		g.Session, err = builder.StartSpectatorSession(room.Host.Addr(), c)
	} else {
		g.Session, err = builder.StartP2PSession(c)
	}
	return g, err
}

func (g *game) tick() error {
	g.ticks++
	input := func(h rollback.PlayerHandle) uint8 { return uint8(g.ticks / (7 + int(h))) }
	return rollback.Tick(g.Session, &g.state, input, func(s *tally, r rollback.Request[uint8, tally]) {
		s.step(r)
		if g.rule != nil {
			g.rule(s, r)
		}
		g.sums[r.Frame] = s.Sum
		if r.Resimulated {
			g.replays++
		}
		for _, in := range r.Inputs {
			if in.Status == rollback.InputDisconnected {
				g.absent++
			}
		}
	})
}

// match is a world whose peers play.
type match struct {
	*world
	players []*peer
	games   map[*peer]*game
	errs    map[*peer]error
	changes []func(*tallyBuilder)                               // of every builder
	rule    func(*peer, *tally, rollback.Request[uint8, tally]) // of every game
}

func newMatch(t *testing.T, netcode relay.Netcode, players int) *match {
	m := playIn(newWorld(t, server.Config{}))
	m.players = m.lobby(relay.Settings{Players: players, Spectators: 2, Netcode: netcode, Code: "ROOM"})
	return m
}

func playIn(w *world) *match {
	t, m := w.T, &match{world: w, games: map[*peer]*game{}, errs: map[*peer]error{}}
	require.NoError(t, m.network.SetConditions(socket.Conditions{Delay: 10 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.02}))
	m.each = func() {
		for _, p := range m.peers {
			if room, _ := p.Room(); p.State() == relay.StateStarted && (m.games[p] == nil || m.games[p].matchID != room.MatchID) {
				var err error
				m.games[p], err = startGame(p.Client, m.changes...)
				require.NoError(t, err)
				if m.rule != nil {
					m.games[p].rule = func(s *tally, r rollback.Request[uint8, tally]) { m.rule(p, s, r) }
				}
			}
			if g := m.games[p]; g != nil && !p.frozen {
				m.errs[p] = g.tick()
			}
		}
	}
	return m
}

// startWithout starts a match in which a ready player answers the relay, and then never runs its session.
func (m *match) startWithout(idle *peer, others []*peer) {
	play := m.each
	idle.frozen = true
	m.each = func() {
		idle.Poll()
		play()
	}
	m.start(others)
	m.each = play
}

// agree plays on for two seconds' worth of frames, and compares the results.
func (m *match) agree(peers ...*peer) {
	m.Helper()
	var frame rollback.Frame
	for _, g := range m.games {
		frame = max(frame, g.CurrentFrame()+120)
	}
	for _, p := range peers {
		m.until("a verified frame", func() bool {
			require.NoError(m, m.errs[p], "seat %d", m.room(p).Self)
			if session, ok := m.games[p].Session.(*rollback.P2PSession[uint8, tally]); ok {
				return session.LastVerifiedFrame() > frame
			}
			return m.games[p].ConfirmedFrame() >= frame
		})
		require.NotZero(m, m.games[p].sums[frame])
		require.Equal(m, m.games[peers[0]].sums[frame], m.games[p].sums[frame])
	}
}

func inBothModes(t *testing.T, test func(*testing.T, relay.Netcode)) {
	for _, netcode := range []relay.Netcode{relay.Rollback, relay.Lockstep} {
		t.Run(netcode.String(), func(t *testing.T) { test(t, netcode) })
	}
}

func TestAMatchOfFourWithSpectators(t *testing.T) {
	inBothModes(t, func(t *testing.T, netcode relay.Netcode) {
		m := newMatch(t, netcode, 4)
		early := m.watch("ROOM")
		_, err := startGame(early.Client)
		require.ErrorContains(t, err, "has not started")
		m.start(m.players)
		m.run(3 * time.Second)
		late := m.watch("ROOM")
		m.step()
		m.agree(append(m.players, early, late)...)
		assert.Contains(t, m.games[early].sums, rollback.Frame(0))
		assert.Equal(t, netcode == relay.Rollback, m.games[m.players[0]].replays > 0)
	})
}

func TestAnOutageIsAPauseAndLosesNoFrame(t *testing.T) {
	inBothModes(t, func(t *testing.T, netcode relay.Netcode) {
		m := newMatch(t, netcode, 3)
		spectator := m.watch("ROOM")
		p := m.start(m.players)
		m.run(2 * time.Second)
		m.cut(p[1])
		m.run(12 * time.Second)
		assert.Equal(t, rollback.StatePaused, m.games[p[0]].CurrentState())
		p[1].link.MemorySocket = m.listen("203.0.113.9:1") // and it is back on another network
		m.agree(append(p, spectator)...)
		assert.Zero(t, m.games[p[0]].absent)
	})
}

func TestAKilledPlayerComesBackWithItsTicket(t *testing.T) {
	inBothModes(t, func(t *testing.T, netcode relay.Netcode) {
		for _, c := range []struct {
			players, seat int
			away          time.Duration
		}{{2, 0, 0}, {2, 1, 8 * time.Second}, {4, 0, 8 * time.Second}, {4, 2, time.Second}} {
			m := newMatch(t, netcode, c.players)
			p := m.start(m.players)
			path := filepath.Join(t.TempDir(), "ticket")
			require.NoError(t, m.ticket(p[c.seat]).Save(path))
			m.run(3 * time.Second)
			p[c.seat].frozen = true
			m.run(c.away)
			require.ErrorIs(t, m.join("ROOM").Err(), relay.ErrMatchStarted)

			ticket, err := relay.LoadTicket(path)
			require.NoError(t, err)
			p[c.seat] = m.rejoin(ticket)
			m.run(3 * time.Second)
			m.agree(p...)
			assert.NotContains(t, m.games[p[c.seat]].sums, rollback.Frame(0), "it began at a snapshot")
			spectator := m.watch("ROOM")
			m.step()
			m.agree(append(p, spectator)...)
		}
	})
}

func TestAMatchOutlivesItsHost(t *testing.T) {
	m := newMatch(t, relay.Rollback, 3)
	p := m.start(m.players)
	m.run(2 * time.Second)
	m.games[p[0]].Session.(*rollback.P2PSession[uint8, tally]).Leave()
	m.until("the goodbye", func() bool { return m.games[p[0]].CurrentState() == rollback.StateEnded })
	p[0].Leave()
	m.run(time.Second)
	spectator := m.watch("ROOM")
	m.step()
	m.agree(p[1], p[2], spectator)
}

func TestASessionEndsWithTheRelaysReason(t *testing.T) {
	m := newMatch(t, relay.Rollback, 2)
	p := m.start(m.players)
	m.run(time.Second)
	m.startRelay(server.Config{})
	m.run(3 * time.Second)
	assert.ErrorIs(t, m.errs[p[0]], rollback.ErrSocket)
	assert.ErrorIs(t, m.errs[p[0]], relay.ErrRoomLost)
}

func TestAWatchedMatchGoesOnAfter(t *testing.T) {
	for name, trouble := range map[string]func(m *match, p []*peer) (rest []*peer){
		"the spectator's outage": func(m *match, p []*peer) []*peer {
			m.cut(p[3])
			m.run(8 * time.Second)
			m.heal(p[3])
			return p
		},
		"the spectator's restart": func(m *match, p []*peer) []*peer {
			p[3].frozen = true
			return append(p[:3], m.rejoin(m.ticket(p[3])))
		},
		"the host's restart, with a new session for the spectator": func(m *match, p []*peer) []*peer {
			p[0].frozen = true
			p[0] = m.rejoin(m.ticket(p[0]))
			m.run(3 * time.Second)
			delete(m.games, p[3])
			return p
		},
		"the host's goodbye": func(m *match, p []*peer) []*peer {
			m.games[p[0]].Session.(*rollback.P2PSession[uint8, tally]).Leave()
			m.until("the goodbye", func() bool { return m.games[p[0]].CurrentState() == rollback.StateEnded })
			p[0].Leave()
			return p[1:]
		},
		"the host's leaving without a word": func(_ *match, p []*peer) []*peer {
			p[0].Leave()
			return p[1:]
		},
		"a loading screen": func(m *match, p []*peer) []*peer {
			p[1].frozen = true
			for range 12 * time.Second / tick {
				p[1].Poll() // as its goroutine would
				m.step()
			}
			p[1].frozen = false
			return p
		},
		"a kick": func(m *match, p []*peer) []*peer {
			require.NoError(m, p[0].Kick(2))
			m.run(time.Second / 2)
			require.NoError(m, m.games[p[0]].Session.(*rollback.P2PSession[uint8, tally]).DisconnectPlayer(2))
			assert.ErrorIs(m, m.errs[p[2]], relay.ErrKicked)
			return []*peer{p[0], p[1], p[3]}
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMatch(t, relay.Rollback, 3)
			spectator := m.watch("ROOM")
			m.start(m.players)
			m.run(2 * time.Second)
			rest := trouble(m, append(m.players, spectator))
			m.step()
			m.agree(rest...)
		})
	}
}

func TestAPlayerKilledInTheHandshakeComesBack(t *testing.T) {
	for ticks := 0; ticks <= 20; ticks += 4 {
		m := newMatch(t, relay.Rollback, 3)
		p := m.start(m.players)
		m.run(time.Duration(ticks) * tick)
		p[1].frozen = true
		p[1] = m.rejoin(m.ticket(p[1]))
		m.step()
		m.agree(p...)
	}
}

func TestARematchKeepsTheRoom(t *testing.T) {
	m := newMatch(t, relay.Rollback, 2)
	p := m.start(m.players)
	m.run(2 * time.Second)
	for _, player := range p {
		builder, err := relay.NewSessionBuilder[uint8, tally](player.Client)
		require.NoError(t, err)
		session, err := builder.WithMatchID(m.room(player).MatchID + 1).StartP2PSession(player)
		require.NoError(t, err)
		m.games[player] = &game{Session: session, sums: map[rollback.Frame]uint64{}}
	}
	m.agree(p...)
}
