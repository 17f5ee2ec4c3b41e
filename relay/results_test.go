package relay_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
)

const lastFrame = 290

type request = rollback.Request[uint8, tally]

// toTheEnd has every game finish at lastFrame, after whatever else a test does in a step.
func (m *match) toTheEnd(also func(*peer, *tally, request)) {
	m.rule = func(p *peer, s *tally, r request) {
		if also != nil {
			also(p, s, r)
		}
		if r.Frame == lastFrame {
			r.Finish()
		}
	}
}

func (m *match) result(p *peer) rollback.Result {
	m.Helper()
	m.until("the session's end", func() bool { return m.ended(p) })
	result, ok := m.games[p].Result()
	require.True(m, ok)
	return result
}

func inBothTopologies(t *testing.T, players int, test func(t *testing.T, m *match, b *backend)) {
	for name, arbiter := range map[string]bool{"mesh": false, "arbiter": true} {
		t.Run(name, func(t *testing.T) {
			b := new(backend)
			m := playIn(newWorld(t, server.Config{Record: b.take}))
			m.players = m.lobby(relay.Settings{Players: players, Spectators: 1, Code: "ROOM", Arbiter: arbiter, PlayOn: true})
			test(t, m, b)
		})
	}
}

// replayed plays a record's replay, as a backend would.
func replayed(t *testing.T, record server.Record) rollback.Result {
	s, err := rollback.NewSessionBuilder[uint8, tally]().WithGameVersion(record.GameVersion).StartReplaySession(bytes.NewReader(record.Replay))
	require.NoError(t, err)
	assert.False(t, s.Info().Truncated)
	state := tally{Sum: record.Seed}
	for s.CurrentState() != rollback.StateEnded {
		require.NoError(t, rollback.Tick(s, &state, nil, func(s *tally, r request) {
			s.step(r)
			if r.Frame == record.Frame {
				r.Finish()
			}
		}))
	}
	result, _ := s.Result()
	return result
}

func TestMatchAfterMatchEndsAgreedThoughTheHostHurries(t *testing.T) {
	inBothTopologies(t, 3, func(t *testing.T, m *match, b *backend) {
		m.toTheEnd(nil)
		spectator := m.watch("ROOM")
		var sums []uint64
		for range 3 {
			m.start(m.players)
			m.step()
			want := m.result(m.players[0])
			require.NoError(t, m.players[0].ReturnToLobby())
			assert.Equal(t, rollback.Result{Outcome: rollback.Agreed, Frame: lastFrame, Checksum: want.Checksum}, want)
			for _, p := range m.players[1:] {
				assert.Equal(t, want, m.result(p))
			}
			assert.Equal(t, want.Checksum, m.result(spectator).Checksum)
			m.run(time.Second / 2)
			assert.Equal(t, &want, m.room(spectator).Result)
			sums = append(sums, want.Checksum)
		}
		records := b.all(m.world, m.server)
		require.Len(t, records, 3)
		for i, record := range records {
			assert.Equal(t, "agreed: agreed agreed agreed", outcomes(record))
			assert.Equal(t, sums[i], record.Checksum)
			require.Equal(t, record.Arbiter, record.Replay != nil)
			if record.Arbiter {
				assert.Equal(t, sums[i], replayed(t, record).Checksum)
			}
		}
	})
}

func TestADesyncInTheLastIntervalIsNotTrustedThoughTheOpponentLeaves(t *testing.T) {
	inBothTopologies(t, 2, func(t *testing.T, m *match, b *backend) {
		p := m.players
		m.toTheEnd(func(at *peer, s *tally, r request) {
			if at == p[0] && r.Frame == lastFrame-2 {
				s.Sum++
			}
		})
		m.start(p)
		assert.Equal(t, rollback.Disputed, m.result(p[1]).Outcome)
		p[1].Leave()
		assert.Equal(t, rollback.Disputed, m.result(p[0]).Outcome)
		assert.Equal(t, "disputed: disputed disputed", outcomes(b.only(m.world, m.server)))
	})
}

func TestAPlayerWhoCrashesOnTheWinningFrameLearnsTheResult(t *testing.T) {
	for name, c := range map[string]struct {
		away   time.Duration
		leaves bool
	}{
		"at once":                  {time.Second / 2, false},
		"later":                    {10 * time.Second, false},
		"after the other has left": {45 * time.Second, true},
	} {
		t.Run(name, func(t *testing.T) {
			inBothTopologies(t, 2, func(t *testing.T, m *match, b *backend) {
				p := m.players
				m.toTheEnd(func(at *peer, _ *tally, r request) { at.frozen = at.frozen || at == p[1] && r.Frame == lastFrame })
				m.start(p)
				m.until("the crash", func() bool { return p[1].frozen })
				if c.leaves {
					m.result(p[0])
					p[0].Leave()
				}
				m.run(c.away)
				back := m.rejoin(m.ticket(p[1]))
				require.NoError(t, back.Err())
				since := m.now()
				got := m.result(back)
				assert.Less(t, m.now().Sub(since), 5*time.Second)
				want := m.result(p[0])
				assert.True(t, want.Outcome.Trusted(), want.Outcome)
				want.Away = got.Away
				assert.Equal(t, want, got)
				assert.NoError(t, m.games[back].Err())
				assert.Equal(t, want.Checksum, b.only(m.world, m.server).Checksum)
			})
		})
	}
}

func TestAPlayerWhoseSeatHasExpiredStillLearnsTheResult(t *testing.T) {
	for _, closes := range []bool{false, true} {
		inBothTopologies(t, 2, func(t *testing.T, m *match, _ *backend) {
			p := m.players
			m.toTheEnd(func(at *peer, _ *tally, r request) { at.frozen = at.frozen || at == p[1] && r.Frame == lastFrame/2 })
			m.start(p)
			want := m.result(p[0])
			require.Equal(t, rollback.Forfeited, want.Outcome)
			want.Away = true
			if closes {
				p[0].Leave()
			}
			m.run(2 * time.Minute)
			err := m.rejoin(m.ticket(p[1])).Err()
			assert.ErrorIs(t, err, relay.ErrStaleTicket)
			assert.ErrorIs(t, err, relay.ErrSeatLost)
			missed, ok := errors.AsType[*relay.MissedResultError](err)
			require.True(t, ok, err)
			assert.Equal(t, want, missed.Result)
		})
	}
}

func TestOfTwoWhoLoseEachOtherOnlyTheOneInTouchIsTrusted(t *testing.T) {
	inBothTopologies(t, 2, func(t *testing.T, m *match, b *backend) {
		m.toTheEnd(nil)
		m.changes = append(m.changes, func(b *tallyBuilder) { b.WithReconnectWindow(time.Second) })
		p := m.start(m.players)
		m.run(2 * time.Second)
		m.cut(p[1])
		won := m.result(p[0])
		assert.Equal(t, []any{rollback.Forfeited, []rollback.PlayerHandle{1}}, []any{won.Outcome, won.Absent})
		m.heal(p[1])
		if lost := m.result(p[1]); lost.Outcome.Trusted() {
			assert.Equal(t, won.Checksum, lost.Checksum)
		}
		assert.Equal(t, won.Checksum, b.only(m.world, m.server).Checksum)
	})
}

func TestAnArbitersResultOutlivesItsNode(t *testing.T) {
	for _, saved := range []bool{false, true} {
		f := newFleet(t, server.Limits{})
		f.toTheEnd(nil)
		require.NoError(t, f.players[0].SetSettings(relay.Settings{Players: 3, Arbiter: true}))
		f.run(time.Second)
		old := f.nodes[0]
		old.before = func(b directory.Batch) error {
			if len(b.Saves) == 0 || !strings.Contains(b.Saves[0].State, `"result"`) {
				return nil
			}
			if saved {
				_, _ = f.store.Sync(t.Context(), b)
			}
			old.dead = true
			return errors.New("it dies")
		}
		f.start(f.players)
		f.until("the node's death", func() bool { return old.dead })
		f.run(time.Second)
		require.False(t, f.ended(f.players[0]), "it was told before the directory")
		record := f.only(f.world, f.servers()...)
		for _, p := range f.players {
			assert.Equal(t, rollback.Result{Outcome: rollback.Agreed, Frame: lastFrame, Checksum: record.Checksum}, f.result(p), saved)
		}
	}
}

func TestADrainTakesNoReplayFromItsRecord(t *testing.T) {
	for _, at := range []rollback.Frame{lastFrame / 2, lastFrame} {
		f := newFleet(t, server.Limits{})
		f.toTheEnd(func(_ *peer, _ *tally, r request) {
			if r.Frame == at {
				f.nodes[0].drain()
			}
		})
		require.NoError(t, f.players[0].SetSettings(relay.Settings{Players: 3, Arbiter: true}))
		f.run(time.Second)
		f.start(f.players)
		record := f.only(f.world, f.servers()...)
		assert.Equal(t, "agreed: agreed agreed agreed", outcomes(record))
		assert.Equal(t, record.Checksum, replayed(t, record).Checksum)
		assert.Zero(t, f.rooms()[0])
	}
}

func TestALongArbitratedMatchHasAWholeReplay(t *testing.T) {
	const end = 3 * 60 * 60 // beyond the log that play needs
	b := new(backend)
	m := playIn(newWorld(t, server.Config{Record: b.take}))
	m.rule = func(_ *peer, _ *tally, r request) {
		if r.Frame == end {
			r.Finish()
		}
	}
	p := m.start(m.lobby(relay.Settings{Players: 2, Arbiter: true}))
	m.run(3 * time.Minute)
	assert.Equal(t, m.result(p[0]).Checksum, replayed(t, b.only(m.world, m.server)).Checksum)
}

func TestAnAbandonedMatchHasAWholeReplay(t *testing.T) {
	b := new(backend)
	m := playIn(newWorld(t, server.Config{Record: b.take}))
	p := m.start(m.lobby(relay.Settings{Players: 2, Arbiter: true}))
	m.run(3 * time.Second)
	p[0].Leave()
	p[1].Leave()
	info, err := rollback.ReadReplayInfo(bytes.NewReader(b.only(m.world, m.server).Replay))
	require.NoError(t, err)
	assert.False(t, info.Truncated)
	assert.GreaterOrEqual(t, info.EndFrame, m.games[p[0]].ConfirmedFrame())
}
