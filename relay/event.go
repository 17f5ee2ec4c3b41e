package relay

import "fmt"

// State is where a client stands.
type State uint8

const (
	// StateConnecting lasts until the client has a seat.
	StateConnecting State = iota
	// StateLobby lasts until the match starts.
	StateLobby
	// StateStarted lasts until the room is a lobby again.
	StateStarted
	// StateReconnecting means that the client has a seat, and is out of touch.
	StateReconnecting
	// StateClosed is final. [Client.Err] says why.
	StateClosed
)

// String returns a word such as "lobby".
func (s State) String() string {
	return nameOf(s, "connecting", "lobby", "started", "reconnecting", "closed")
}

// EventKind says what an [Event] is about. Later releases may add kinds.
type EventKind uint8

const (
	// EventEntered comes once, when the client has its seat. Member is itself.
	EventEntered EventKind = iota
	// EventMemberJoined comes for each other member, also those who came first.
	EventMemberJoined
	// EventMemberReady means that Member.Ready has changed. During a match, the
	// player has called ReturnToLobby.
	EventMemberReady
	// EventMemberDisconnected means that the relay now holds Member's seat.
	EventMemberDisconnected
	// EventMemberReconnected means that Member is back.
	EventMemberReconnected
	// EventMemberLeft means that Member is gone for good. Err is [ErrKicked],
	// [ErrSeatLost], or nil if it left by choice or the cause is not known.
	EventMemberLeft
	// EventHostChanged means that Member is the host now.
	EventHostChanged
	// EventStarted comes once for each match, when the client learns of its start.
	EventStarted
	// EventInterrupted means that the relay has not answered for about a second.
	EventInterrupted
	// EventResumed ends an interruption.
	EventResumed
	// EventClosed is the last event. Err is that of [Client.Err].
	EventClosed
	// EventMemberData means that Member.Data has changed.
	EventMemberData
	// EventSettingsChanged means that the host has set the settings. Nobody is
	// ready, and players may have other seats.
	EventSettingsChanged
	// EventLobby means that the match is over, and the room a lobby again.
	EventLobby
	// EventMessage has the Text that Member has sent. It may be this client's own.
	EventMessage
	// EventRefused means that something which this client asked for has not
	// happened. Err says why, and the seat stays.
	EventRefused
	// EventMessagesMissed stands where this client lacks some of the room's messages, and will
	// never get them. See [Client.Send].
	EventMessagesMissed
	// EventResult means that the relay has decided the match, and [Room.Result] has the result.
	EventResult
	// EventMoved means that [QuickMatch] has taken a seat in another room, with another code and
	// other members. Member is this client's own.
	EventMoved
)

// String returns a phrase such as "member joined".
func (k EventKind) String() string {
	return nameOf(k, "entered", "member joined", "member ready", "member disconnected", "member reconnected",
		"member left", "host changed", "started", "interrupted", "resumed", "closed",
		"member data", "settings changed", "lobby", "message", "refused", "messages missed", "result", "moved")
}

// Event is a change in the room or in the link to the relay. Its kind says
// which other fields are set.
type Event struct {
	Kind   EventKind
	Member Member
	Err    error
	// Text is another person's: printable and on one line, but escape it in a page.
	Text string
}

// String describes the event for a log.
func (e Event) String() string {
	text := e.Kind.String()
	if e.Kind == EventMemberReady && !e.Member.Ready {
		text = "member not ready"
	}
	if e.Kind <= EventHostChanged || e.Kind == EventMemberData || e.Kind == EventMessage {
		text += fmt.Sprintf(": seat %d %q", e.Member.Seat, e.Member.Name)
	}
	switch e.Kind {
	case EventMemberData:
		text += fmt.Sprintf(": %q", e.Member.Data)
	case EventMessage:
		text += fmt.Sprintf(": %q", e.Text)
	}
	if e.Err != nil {
		text += ": " + e.Err.Error()
	}
	return text
}
