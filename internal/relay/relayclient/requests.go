package relayclient

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/relay/relaywire"
)

// maxOutbox is how many texts may wait for the relay.
const maxOutbox = 32

var (
	// sayRate is well within the rate at which the relay reads requests, so that
	// chat never holds another one up.
	sayRate = ratelimit.Rate{Count: 16, Period: 4 * time.Second}

	errStarted = relaywire.Refuse(relaywire.CauseMatchStarted, "it is too late to change that")
)

// requests are what the owner wants, which every new link is told again.
type requests struct {
	ready, readySet bool
	short           bool                // with ready: start with empty seats
	data            *string             // nil once a match has started
	settings        *relaywire.Settings // until the relay has taken or refused them
	credential      []byte
	returning       *relaywire.Return // until the round ends
	kicks           []relaywire.Kick
	leaving         bool
	leaveAt         time.Duration // at the latest
	votes           []*vote       // of the room's latest matches

	outbox []relaywire.Say // not yet heard back
	said   uint32
	says   ratelimit.Bucket

	unsent bool // some of it is still to be sent on this link
	sent   sent
}

// sent is what has been sent on the current link.
type sent struct {
	ready    *relaywire.Ready
	data     *string
	settings *relaywire.Settings
	returned *relaywire.Return
	leave    bool
	kicks    []relaywire.Kick
	said     uint32
}

// SetReady says whether the player wants to start. It may be called before
// there is a seat.
func (m *Machine) SetReady(ready bool) {
	m.ready, m.readySet, m.unsent = ready, true, true
	m.short = m.short && ready
}

// Returning reports whether the player is done with a match that the room is still in.
func (m *Machine) Returning() bool {
	r := m.room
	return r != nil && r.Started && !r.Self.IsSpectator() && (m.returning != nil || !m.self().Ready)
}

// inLobby returns why the lobby can be neither changed now nor prepared for, or nil.
func (m *Machine) inLobby() *relaywire.Error {
	if m.room != nil && m.room.Started && !m.Returning() {
		return errStarted
	}
	return nil
}

// StartShort is SetReady for a host who does not wait for empty seats.
func (m *Machine) StartShort() *relaywire.Error {
	why := m.inLobby()
	if why == nil {
		m.SetReady(true)
		m.short = true
	}
	return why
}

// SetData changes the member's data. It may be called before there is a seat.
func (m *Machine) SetData(data string) *relaywire.Error {
	why := m.inLobby()
	if why == nil {
		m.data, m.cfg.Enter.Data, m.unsent = &data, data, true
	}
	return why
}

// SetSettings asks for other settings, and takes readiness back.
func (m *Machine) SetSettings(s relaywire.Settings) *relaywire.Error {
	why := m.inLobby()
	if why == nil {
		m.SetReady(false)
		m.settings = &s
	}
	return why
}

// Return says that the player is done with the match, if one is on.
func (m *Machine) Return() {
	if m.room != nil && m.room.Started && !m.room.Self.IsSpectator() {
		if !m.Returning() {
			m.SetReady(false)
		}
		m.returning, m.unsent = &relaywire.Return{Round: m.room.Round, All: m.room.Self == m.room.Host}, true
	}
}

// Say sends a text to the room. It may be called before there is a seat.
func (m *Machine) Say(text string) *relaywire.Error {
	switch {
	case len(m.outbox) == maxOutbox:
		return relaywire.Refuse(relaywire.CauseRateLimited, "%d messages are waiting for the relay", maxOutbox)
	case !m.says.Take(m.now, sayRate, 1):
		return relaywire.Refuse(relaywire.CauseRateLimited, "a member may send %d messages in %v", sayRate.Count, sayRate.Period)
	}
	m.said++
	m.outbox, m.unsent = append(m.outbox, relaywire.Say{Count: m.said, Text: text}), true
	return nil
}

func (m *Machine) dropDelivered(count uint32) {
	m.outbox = slices.DeleteFunc(m.outbox, func(s relaywire.Say) bool { return s.Count <= count })
}

// Kick asks to remove a seat's holder, and reports whether there is one, or may be in the audience.
func (m *Machine) Kick(seat relaywire.Seat, ban bool) bool {
	kick := relaywire.Kick{Seat: seat, Ban: ban}
	switch member := m.member(seat); {
	case member != nil:
		kick.Serial = member.Serial
	case seat.InAudience() && seat.Valid():
		kick.Serial = m.lastSpeakerIn(seat)
	default:
		return false
	}
	if !slices.Contains(m.kicks, kick) {
		m.kicks, m.unsent = append(m.kicks, kick), true
	}
	return true
}

func (m *Machine) dropKicks(done func(relaywire.Kick) bool) {
	m.kicks = slices.DeleteFunc(m.kicks, done)
	m.sent.kicks = slices.DeleteFunc(m.sent.kicks, done)
}

// Leave gives up the seat, once a vote for an end has its answer. The machine ends when the relay confirms it.
func (m *Machine) Leave() {
	if !m.leaving {
		m.leaveAt = m.now + leaveWait
	}
	m.leaving, m.unsent = true, true
	if m.cfg.Enter.Attempt == 0 && m.cfg.Enter.Intent != relaywire.IntentRejoin {
		m.Close() // the relay has not heard of us
	}
}

// roundEnded keeps readiness only if it was declared for the round that begins:
// after our own return to the lobby, or our own change of the settings.
func (m *Machine) roundEnded(next relaywire.Settings) {
	expected := m.Returning() && next.Equal(m.room.Settings) || m.settings != nil
	if m.settings != nil && m.settings == m.sent.settings && next.Equal(*m.settings) {
		m.settings = nil
	}
	if !expected {
		m.SetReady(false)
	}
	m.returning, m.sent.returned, m.sent.settings, m.sent.ready, m.unsent = nil, nil, nil, nil, true
}

// matchStarted drops, and reports, the changes that the start has overtaken.
func (m *Machine) matchStarted() {
	if m.settings != nil || m.data != nil && *m.data != m.self().Data {
		m.emitRefusal(errStarted)
	}
	m.settings, m.data, m.ready, m.readySet, m.short = nil, nil, false, false, false
}

func (m *Machine) refused(why *relaywire.Error) {
	switch why.About {
	case relaywire.RequestSettings:
		if m.settings == m.sent.settings {
			m.settings = nil
			m.SetReady(false) // it was meant for the other settings
		}
	case relaywire.RequestKick:
	default:
		return
	}
	m.emitRefusal(why)
}

func (m *Machine) emitRefusal(why *relaywire.Error) {
	m.emit(Event{Kind: Refused, Cause: why.Cause, Text: why.Detail})
}

// tell sends what the owner wants, and reports whether all of it was queued. Kicks
// make space for settings, and data must be there before readiness starts the match.
func (m *Machine) tell() bool {
	return m.tellBallots() && m.tellKicks() && m.tellTexts() && m.tellReturn() && m.tellLobby() && m.tellLeave() && !m.ballotsWait()
}

func (m *Machine) tellKicks() bool {
	for _, kick := range m.kicks {
		if !slices.Contains(m.sent.kicks, kick) {
			if !m.queue(&kick) {
				return false
			}
			m.sent.kicks = append(m.sent.kicks, kick)
		}
	}
	return true
}

func (m *Machine) tellTexts() bool {
	for _, say := range m.outbox {
		if say.Count > m.sent.said {
			if !m.queue(&say) {
				return false
			}
			m.sent.said = say.Count
		}
	}
	return true
}

func (m *Machine) tellReturn() bool {
	if m.returning != m.sent.returned && m.queue(m.returning) {
		m.sent.returned = m.returning
	}
	return m.returning == m.sent.returned
}

func (m *Machine) tellLobby() bool {
	if m.room.Started {
		return true
	}
	t := &m.sent
	if m.data != nil && m.data != t.data {
		if !m.queue(&relaywire.SetData{Data: *m.data}) {
			return false
		}
		t.data = m.data
	}
	settled := m.settings == nil
	ready := relaywire.Ready{Ready: m.ready && settled, Short: m.short && settled, Round: m.room.Round}
	if m.readySet && (t.ready == nil || *t.ready != ready) {
		if !m.queue(&ready) {
			return false
		}
		t.ready = &ready
	}
	if !settled && m.settings != t.settings {
		if !m.queue(&relaywire.SetSettings{Round: m.room.Round, Settings: *m.settings, Credential: m.credential}) {
			return false
		}
		t.settings = m.settings
	}
	return true
}

func (m *Machine) tellLeave() bool {
	if m.leaving && !m.sent.leave && (m.now >= m.leaveAt || !m.awaitsVerdict()) {
		m.sent.leave = m.queue(&relaywire.Leave{})
	}
	return m.sent.leave == m.leaving
}
