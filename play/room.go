package play

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
)

// How a Match follows its room at the relay.

func (m *Match[I, S]) followRoom() {
	events := m.client.Events()
	var before []Player
	if len(events) > 0 {
		before = slices.Clone(m.cast.players)
		m.room, _ = m.client.Room()
		m.cast.fromRoom(&m.room, m.phase > Lobby, m.id)
	}
	for i := range events {
		m.cast.hearRoom(&events[i], before)
		m.hearRoom(&events[i])
	}
	if m.session == nil && m.phase != Closed && m.matchAwaitsUs() {
		m.closeIf(m.startSession())
	}
	if m.session == nil && m.again && m.phase == Loading && (!m.room.Started || m.room.MatchID != m.id) {
		m.result = rollback.Result{Outcome: rollback.Abandoned, Frame: rollback.NullFrame}
		m.conclude(nil) // the match has ended before we were back in it
	}
}

func (m *Match[I, S]) hearRoom(e *relay.Event) {
	switch e.Kind {
	case relay.EventEntered:
		m.entered()
	case relay.EventMoved:
		m.saveTicket()
	case relay.EventHostChanged:
		// A spectator who has yet to meet its host follows the new one.
		m.again = m.again || m.way == watching && m.session != nil && m.phase == Loading
	case relay.EventSettingsChanged:
		m.cast.tell(Event{Kind: EventSettings, Text: fmt.Sprintf("The room now has %d seats", m.room.Players)})
		m.beReady()
	case relay.EventInterrupted, relay.EventResumed:
		m.outOfTouch = e.Kind == relay.EventInterrupted
	case relay.EventClosed:
		m.roomClosed(e.Err)
	}
}

func (m *Match[I, S]) entered() {
	m.phase = Lobby
	m.saveTicket()
	if m.options.LAN && m.own != nil {
		m.warn(m.own.announce(m.game.Name, m.options.Name, m.Code()))
	}
	// One who was away at the end learns how it went, before any rematch.
	if m.returning && m.room.Result != nil {
		m.id = m.room.MatchID
		m.result = *m.room.Result
		m.result.Away = true
		m.phase = Finished
		m.autosaved = m.result.Outcome != rollback.Abandoned
		m.dropAutosave()
		m.cast.fromRoom(&m.room, m.room.Started, m.id)
		m.cast.tell(matchOver)
		return
	}
	if m.readyOnEntry && !m.returning {
		m.client.SetReady(true)
	}
	m.beReady()
}

func (m *Match[I, S]) saveTicket() {
	if ticket, ok := m.client.Ticket(); ok {
		m.wallet.save(ticket)
	}
}

func (m *Match[I, S]) beReady() {
	if !m.game.Choices && m.phase == Lobby {
		m.client.SetReady(true)
	}
}

// roomClosed keeps the ticket unless the seat is known to be gone.
func (m *Match[I, S]) roomClosed(cause error) {
	if errors.Is(cause, relay.ErrStaleTicket) {
		m.wallet.discard()
		if missed, ok := errors.AsType[*relay.MissedResultError](cause); ok {
			m.cast.tell(Event{Kind: EventRefused, Handle: nobody, Text: "Your last match has ended without you", Err: missed})
		}
		m.warn(m.client.Close())
		m.closeIf(m.askForSeat())
		return
	}
	for _, gone := range [...]error{relay.ErrKicked, relay.ErrSeatLost, relay.ErrRoomClosed, relay.ErrRoomLost} {
		if errors.Is(cause, gone) {
			m.wallet.discard()
		}
	}
	if m.heading == toExit {
		m.giveUpSeat()
	}
	// A result stays on the screen, and a spectator plays what it holds.
	if m.phase != Finished && (m.session == nil || m.way != watching || m.phase == Loading) {
		m.shut(cause)
	}
}

// matchAwaitsUs reports whether the room is in a match in which we have a part to play.
func (m *Match[I, S]) matchAwaitsUs() bool {
	if !m.room.Started || m.room.MatchID == m.id && !m.again || m.client.State() != relay.StateStarted {
		return false
	}
	self, _ := m.room.Member(m.room.Self)
	return m.way == watching || self.Ready && m.phase != Finished
}

func (m *Match[I, S]) toLobby() {
	if m.client.State() == relay.StateClosed {
		m.shut(m.client.Err())
		return
	}
	m.phase = Lobby
	m.err = nil
	m.heading = nowhere
	if room, _ := m.client.Room(); room.MatchID == m.id {
		m.warn(m.client.ReturnToLobby())
	}
	m.cast.fromRoom(&m.room, false, m.id)
	m.beReady()
}
