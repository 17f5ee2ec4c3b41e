package rollbacktest

import (
	"fmt"
	"slices"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/socket"
)

// In a Match of an open world the last player leaves at firstVisit, and then in every
// visitEvery frames. Each time a stranger takes its handle.
const (
	firstVisit = 200
	visitEvery = 1000
)

// presence is how far a peer's place has got with that.
type presence uint8

const (
	present presence = iota
	leaving
	vacated // its departure has been checked
	arriving
)

// visitIfDue moves the last player's place along, once in each of its ticks.
func (m *match[I, S]) visitIfDue(p *peer[I, S]) error {
	last := m.Players - 1
	if !m.guests.Open || m.recorded != nil || last == 0 || p != m.peers[last] {
		return nil
	}
	switch {
	case p.presence == present && m.checked >= firstVisit+m.visits*visitEvery && p.session.CurrentState() == rollback.StateRunning:
		p.presence = leaving
		if player, plays := p.session.(*rollback.P2PSession[I, S]); plays {
			player.Leave()
		}
	case p.presence == vacated && p.session.CurrentState() == rollback.StateEnded:
		m.visits++
		_ = p.session.Close() // only a sync test's can fail
		stranger, err := m.newPeer(last, socket.Addr(fmt.Sprint("visitor ", m.visits)))
		if err != nil {
			return err
		}
		stranger.presence = arriving
		stranger.due = p.due
		m.peers[last] = stranger
	}
	return nil
}

// noteTurns takes a checked frame's inputs.
func (m *match[I, S]) noteTurns(inputs row) {
	if last := m.Players - 1; inputs[last].departs && m.peers[last].presence == leaving {
		m.peers[last].presence = vacated
	}
}

// introduce gives a stranger a profile of its own.
func (m *match[I, S]) introduce(builder *rollback.SessionBuilder[I, S], handle int) {
	profile := cast.VisitAt(base.Handle(handle), base.Frame(m.checked)).Profile(m.guests.Profiles[handle])
	builder.WithProfile(rollback.PlayerHandle(handle), profile.Name, []byte(profile.Data))
}

// allPresent reports whether something holds for every peer that is neither coming nor going.
func (m *match[I, S]) allPresent(holds func(*peer[I, S]) bool) bool {
	return !slices.ContainsFunc(m.peers, func(p *peer[I, S]) bool { return p.presence == present && !holds(p) })
}
