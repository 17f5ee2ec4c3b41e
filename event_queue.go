package rollback

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/socket"
)

// maxEvents is the length at which the queue starts to make room.
const maxEvents = 128

// maxMessages is how many MessageEvents it holds besides.
const maxMessages = 1024

// eventQueue holds events until the game asks. When it is full, the oldest
// routine event goes. If there is none, the oldest that a later event of the
// same kind about the same peer repeats does. So it is bounded, and each peer's
// newest disconnect and desync are always there.
type eventQueue struct {
	waiting  []contract.Event
	messages int // among waiting
	drained  []Event
}

func routine(e contract.Event) bool {
	switch e.Kind {
	case contract.Disconnected, contract.DesyncDetected, contract.DesyncDiagnosed, contract.ReportWritten,
		contract.Joined, contract.SnapshotLoaded, contract.Message:
		return false
	}
	return true
}

func (q *eventQueue) push(e contract.Event) {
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

func (q *eventQueue) countMessage() {
	if q.messages < maxMessages {
		q.messages++
		return
	}
	oldest := slices.IndexFunc(q.waiting, func(e contract.Event) bool { return e.Kind == contract.Message })
	q.waiting = slices.Delete(q.waiting, oldest, oldest+1)
}

func (q *eventQueue) drain() []Event {
	q.messages = 0
	q.drained = q.drained[:0]
	for i := range q.waiting {
		q.drained = append(q.drained, publicEvent(&q.waiting[i]))
	}
	q.waiting = q.waiting[:0]
	return q.drained
}

var publicReasons = [base.NumReasons]DisconnectReason{
	base.Restarted: DisconnectRestarted, base.DroppedUs: DisconnectDroppedUs, base.Left: DisconnectLeft,
	base.Kicked: DisconnectKicked, base.Misbehaved: DisconnectProtocolViolation,
	base.TooFarBehind: DisconnectTooFarBehind, base.Incompatible: DisconnectIncompatible,
}

func publicEvent(e *contract.Event) Event {
	addr, handles, frame := socket.Addr(e.Addr), appendHandles(nil, e.Handles), Frame(e.Frame)
	switch e.Kind {
	case contract.Synchronizing:
		return SynchronizingEvent{addr, handles, e.Count, protocol.RoundTrips}
	case contract.Synchronized:
		return SynchronizedEvent{addr, handles}
	case contract.Interrupted:
		return NetworkInterruptedEvent{addr, handles, e.Remaining}
	case contract.NetworkResumed:
		return NetworkResumedEvent{addr, handles}
	case contract.Disconnected:
		return DisconnectedEvent{addr, handles, frame, publicReasons[e.Reason]}
	case contract.DesyncDetected:
		return DesyncDetectedEvent{addr, handles, frame, e.LocalSum, e.RemoteSum}
	case contract.DesyncDiagnosed:
		return DesyncDiagnosedEvent{addr, handles, frame, publicDifferences(e.Differences), exemptions(e.Differences)}
	case contract.ReportWritten:
		return DesyncReportEvent{Frame: frame, Path: e.Path, Err: e.Err}
	case contract.DesyncResolved:
		return DesyncResolvedEvent{addr, handles, frame}
	case contract.WaitRecommendation:
		return WaitRecommendationEvent{e.Count}
	case contract.DelayChanged:
		return InputDelayChangedEvent{handles, e.Count}
	case contract.InputReplaced:
		return InputReplacedEvent{handles, frame, e.Count}
	case contract.Stalled:
		return StalledEvent{addr, handles}
	case contract.StallEnded:
		return StallEndedEvent{addr, handles}
	case contract.Paused:
		return PausedEvent{addr, handles, e.Remaining}
	case contract.Message:
		return MessageEvent{addr, handles, e.Text}
	case contract.Joined:
		return JoinedEvent{addr, handles, frame}
	case contract.SnapshotLoaded:
		return SnapshotLoadedEvent{addr, handles, frame}
	default:
		return ResumedEvent{}
	}
}
