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
)

// Event is a change in the room or the link.
type Event struct {
	Kind   EventKind
	Member relaywire.Member
	Cause  relaywire.Cause // of Refused, and of MemberLeft, where it is zero if it happened during an outage
	Text   string          // of Message, or the detail of Refused
}

const maxEvents = 256

// emit makes space by dropping the oldest event, but not the entry or the latest start.
func (m *Machine) emit(e Event) {
	if len(m.events) == maxEvents {
		i := 0
		for m.events[i].Kind == Entered || m.events[i].Kind == Started && !slices.ContainsFunc(m.events[i+1:], isStart) {
			i++
		}
		m.events = slices.Delete(m.events, i, i+1)
	}
	m.events = append(m.events, e)
}

func isStart(e Event) bool { return e.Kind == Started }

// TakeEvents drains the events. They are valid until the machine is next used.
func (m *Machine) TakeEvents() []Event {
	events := m.events
	m.events = m.events[:0]
	return events
}
