package relayclient

import (
	"slices"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

// EventKind says what happened. Package relay describes each.
type EventKind uint8

// The kinds of event.
const (
	Entered EventKind = iota
	MemberJoined
	MemberReady
	MemberDisconnected
	MemberReconnected
	MemberLeft
	HostChanged
	Started
	Interrupted
	Resumed
	Closed
	MemberData
	SettingsChanged
	Lobby
	Message
	Refused
	Missed
	Decided
	Moved
)

// Event is a change in the room or the link.
type Event struct {
	Kind   EventKind
	Member relaywire.Member
	Cause  relaywire.Cause // of Refused, and of MemberLeft, where it is zero if it happened during an outage
	Text   string          // of Message, or the detail of Refused
}

const (
	// maxTexts bounds the waiting events of kind Message. It is more than a relay keeps for an outage.
	maxTexts = 4096
	// maxEvents bounds the others.
	maxEvents = 256
)

func (m *Machine) emit(e Event) {
	switch {
	case e.Kind == Message && m.texts == maxTexts:
		m.dropText()
	case e.Kind == Message:
		m.texts++
	}
	m.events = append(m.events, e)
	if len(m.events)-m.texts > maxEvents {
		m.dropEvent()
	}
}

// dropText puts a gap in the place of the oldest text, and of any gap before it.
func (m *Machine) dropText() {
	i := slices.IndexFunc(m.events, func(e Event) bool { return e.Kind == Message })
	m.events[i] = Event{Kind: Missed}
	if earlier := slices.IndexFunc(m.events[:i], isGap); earlier >= 0 {
		m.events = slices.Delete(m.events, earlier, earlier+1)
	}
}

// dropEvent drops the oldest, but not a text, the entry, the latest start or the latest gap.
func (m *Machine) dropEvent() {
	for i, e := range m.events {
		later := m.events[i+1:]
		kept := e.Kind == Message || e.Kind == Entered ||
			isStart(e) && !slices.ContainsFunc(later, isStart) || isGap(e) && !slices.ContainsFunc(later, isGap)
		if !kept {
			m.events = slices.Delete(m.events, i, i+1)
			return
		}
	}
}

func isGap(e Event) bool { return e.Kind == Missed }

func isStart(e Event) bool { return e.Kind == Started }

// TakeEvents drains the events. They are valid until the machine is next used.
func (m *Machine) TakeEvents() []Event {
	events := m.events
	m.events = m.events[:0]
	m.texts = 0
	return events
}
