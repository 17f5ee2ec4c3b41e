package relay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
)

func (m *match) ended(p *peer) bool {
	return m.games[p] != nil && m.games[p].CurrentState() == rollback.StateEnded
}

func TestAMatchThatNobodyHoldsIsGoneAndDoesNotBeginAgain(t *testing.T) {
	for name, trouble := range map[string]func(m *match, p []*peer) (back []*peer){
		"both restart at once": func(m *match, p []*peer) []*peer {
			p[0].frozen, p[1].frozen = true, true
			return []*peer{m.rejoin(m.ticket(p[0])), m.rejoin(m.ticket(p[1]))}
		},
		"one returns after the window": func(m *match, p []*peer) []*peer {
			p[1].frozen = true
			m.run(18 * time.Second)
			return []*peer{m.rejoin(m.ticket(p[1]))}
		},
		"and the other has started another session": func(m *match, p []*peer) []*peer {
			p[1].frozen = true
			m.run(18 * time.Second)
			delete(m.games, p[0])
			return []*peer{p[0], m.rejoin(m.ticket(p[1]))}
		},
		"and the other has left the room": func(m *match, p []*peer) []*peer {
			p[1].frozen = true
			back := m.rejoin(m.ticket(p[1]))
			p[0].Leave()
			return []*peer{back}
		},
	} {
		t.Run(name, func(t *testing.T) {
			// Who hears whom first depends on the moment.
			for ticks := time.Duration(0); ticks < 60; ticks += 3 {
				m := newMatch(t, relay.Rollback, 2)
				p := m.start(m.players)
				m.run(2*time.Second + ticks*time.Second/60)
				back := trouble(m, p)
				m.run(2 * time.Second)
				for _, p := range back {
					assert.ErrorIs(t, m.errs[p], rollback.ErrMatchGone)
					assert.Empty(t, m.games[p].sums)
				}
			}
		})
	}
}

func TestAPlayerWhoDiesAtTheStartIsWaitedForOnlyWhileItsSeatIsHeld(t *testing.T) {
	m := newMatch(t, relay.Rollback, 3)
	p := m.players
	p[2].SetReady(true)
	m.run(time.Second / 4)
	m.startWithout(p[2], p[:2])
	m.run(21 * time.Second)
	require.Positive(t, m.games[p[0]].ConfirmedFrame())
	m.agree(p[:2]...)
}

func TestAPlayerWhoLeavesTheRoomIsDroppedWithoutTheGamesHelp(t *testing.T) {
	for want, exit := range map[rollback.DisconnectReason]func(p []*peer){
		rollback.DisconnectLeft:   func(p []*peer) { p[2].Leave() },
		rollback.DisconnectKicked: func(p []*peer) { require.NoError(t, p[0].Kick(2)) },
	} {
		m := newMatch(t, relay.Rollback, 3)
		p := m.start(m.players)
		m.run(2 * time.Second)
		session := m.games[p[1]].Session.(*rollback.P2PSession[uint8, tally])
		session.Events()
		exit(p)
		m.run(time.Second)
		var reasons []rollback.DisconnectReason
		for _, event := range session.Events() {
			if e, ok := event.(rollback.DisconnectedEvent); ok {
				reasons = append(reasons, e.Reason)
			}
		}
		assert.Equal(t, []rollback.DisconnectReason{want}, reasons)
		assert.NoError(t, session.DisconnectPlayer(2), "a game that passes the news on is unharmed")
		m.agree(p[:2]...)
	}
}

func TestARelayThatDiesIsBlamedAndNotTheOtherPlayer(t *testing.T) {
	m := newMatch(t, relay.Rollback, 2)
	spectator := m.watch("ROOM")
	everyone := append(m.start(m.players), spectator)
	m.run(2 * time.Second)
	for _, p := range everyone {
		m.cut(p)
	}
	m.run(21 * time.Second)
	for _, p := range everyone {
		require.True(t, m.ended(p))
		assert.ErrorIs(t, m.errs[p], relay.ErrUnreachable)
		assert.NotErrorIs(t, m.errs[p], rollback.ErrReconnectTimeout)
		assert.ErrorIs(t, p.Err(), relay.ErrUnreachable)
	}
}

func TestARelayThatIsAwayForLongerThanTheWindowCostsNobodyTheirs(t *testing.T) {
	m := newMatch(t, relay.Rollback, 2)
	p := m.start(m.players)
	m.run(2 * time.Second)
	m.cut(p[0])
	m.cut(p[1])
	m.run(18 * time.Second)
	m.heal(p[0])
	m.heal(p[1])
	m.agree(p...)
}
