package play

import (
	"slices"

	"github.com/rollback/rollback"
)

// Event is something that has happened in the room.
type Event struct {
	Kind EventKind
	// Name is the player's or spectator's that it is about, if any. Handle is that player's, or -1.
	Name   string
	Handle rollback.PlayerHandle
	// Text is a message's, or else says in plain English what has happened.
	Text string
	// Err is the reason for an EventRefused, or for a save that has failed.
	Err error
}

// nobody is the handle of an event that is about a spectator, or about no one player.
const nobody rollback.PlayerHandle = -1

// EventKind says what an Event is about. Later releases may add kinds.
type EventKind uint8

// The kinds.
const (
	EventJoined         EventKind = iota // the room
	EventAway                            // out of touch with the room, which holds the seat
	EventBack                            // in touch again
	EventLeft                            // the room, for good
	EventMessage                         // a line of chat
	EventMessagesMissed                  // stands where some are lost for good
	EventSettings                        // the host has changed the room, and nobody is ready
	EventStarted                         // a match, or our return to one
	EventPaused                          // by the player that it names, or else see Players for whom
	EventResumed                         // after a pause
	EventOut                             // the match goes on without a player
	EventIn                              // and with one again, or with a latecomer
	EventDesync                          // one is found, named or repaired; Text is for a log
	EventSaved                           // or, with an Err, not; see Match.Save
	EventFinished                        // see Result
	EventRefused                         // the room has not done what this player asked
	EventBudget                          // this machine's input delay or saving has changed to keep the frame rate, or cannot; Text is for a log
)

// String describes the event for a log or a line of chat.
func (e Event) String() string {
	if e.Kind == EventMessage {
		return e.Name + ": " + e.Text
	}
	return e.Text
}

var messagesMissed = Event{Kind: EventMessagesMissed, Handle: nobody, Text: "Some messages are lost"}

// maxEvents bounds those that wait for a game that does not ask. Beyond it the older half makes way for an EventMessagesMissed.
const maxEvents = 4096

// news is the events that the game has yet to take.
type news []Event

func (n *news) tell(e Event) {
	if e.Name == "" {
		e.Handle = nobody
	}
	if len(*n) == maxEvents {
		*n = slices.Replace(*n, 0, maxEvents/2, messagesMissed)
	}
	*n = append(*n, e)
}

// drain starts a new slice, since the game may cause events as it goes through these.
func (n *news) drain() []Event {
	events := *n
	*n = nil
	return events
}
