package session

import (
	"slices"

	"github.com/rollback/rollback/internal/core/contract"
)

// maxEvents is the length at which the queue starts to make room.
const maxEvents = 128

// maxMessages is how many MessageEvents it holds besides.
const maxMessages = 1024

// EventQueue holds events until the game asks. When it is full, the oldest
// routine event goes. If there is none, the oldest that a later event of the
// same kind about the same peer repeats does. So it is bounded, and each peer's
// newest disconnect and desync are always there.
type EventQueue struct {
	waiting  []contract.Event
	messages int // among waiting
}

func routine(e contract.Event) bool {
	switch e.Kind {
	case contract.Disconnected, contract.DesyncDetected, contract.DesyncDiagnosed, contract.ReportWritten, contract.Saved,
		contract.Joined, contract.SnapshotLoaded, contract.Message, contract.MessagesMissed, contract.MatchPaused, contract.MatchResumed:
		return false
	}
	return true
}

// Push adds an event.
func (q *EventQueue) Push(e contract.Event) {
	q.waiting = append(q.waiting, e)
	if e.Kind == contract.Message {
		q.countMessage()
		return
	}
	if len(q.waiting)-q.messages <= maxEvents {
		return
	}
	i := slices.IndexFunc(q.waiting, routine)
	if i < 0 {
		i = slices.IndexFunc(q.waiting[:len(q.waiting)-1], func(old contract.Event) bool {
			return old.Kind == e.Kind && slices.Equal(old.Handles, e.Handles)
		})
	}
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
}

func (q *EventQueue) countMessage() {
	if q.messages < maxMessages {
		q.messages++
		return
	}
	oldest := slices.IndexFunc(q.waiting, func(e contract.Event) bool { return e.Kind == contract.Message })
	q.waiting = slices.Delete(q.waiting, oldest, oldest+1)
}

// Take empties the queue. The result is valid until the next Push.
func (q *EventQueue) Take() []contract.Event {
	taken := q.waiting
	q.waiting = q.waiting[:0]
	q.messages = 0
	return taken
}
