package rollback

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/match"
	"github.com/rollback/rollback/socket"
)

// maxEvents is the length at which the queue starts to make room.
const maxEvents = 128

// eventQueue holds events until the game asks. When it is full, the oldest
// routine event goes. If there is none, the oldest that a later event of the
// same kind about the same peer repeats does. So it is bounded, and each peer's
// newest disconnect and desync are always there.
type eventQueue struct {
	waiting []match.Event
	drained []Event
}

func routine(e match.Event) bool {
	switch e.Kind {
	case match.Disconnected, match.DesyncDetected, match.DesyncDiagnosed, match.Joined, match.SnapshotLoaded:
		return false
	}
	return true
}

func (q *eventQueue) push(e match.Event) {
	if q.waiting = append(q.waiting, e); len(q.waiting) <= maxEvents {
		return
	}
	i := slices.IndexFunc(q.waiting, routine)
	if i < 0 {
		i = slices.IndexFunc(q.waiting[:len(q.waiting)-1], func(old match.Event) bool {
			return old.Kind == e.Kind && slices.Equal(old.Handles, e.Handles)
		})
	}
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
}

func (q *eventQueue) drain() []Event {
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

func publicEvent(e *match.Event) Event {
	addr, handles, frame := socket.Addr(e.Addr), appendHandles(nil, e.Handles), Frame(e.Frame)
	switch e.Kind {
	case match.Synchronizing:
		return SynchronizingEvent{addr, handles, e.Count, protocol.RoundTrips}
	case match.Synchronized:
		return SynchronizedEvent{addr, handles}
	case match.Interrupted:
		return NetworkInterruptedEvent{addr, handles, e.Remaining}
	case match.NetworkResumed:
		return NetworkResumedEvent{addr, handles}
	case match.Disconnected:
		return DisconnectedEvent{addr, handles, frame, publicReasons[e.Reason]}
	case match.DesyncDetected:
		return DesyncDetectedEvent{addr, handles, frame, e.LocalSum, e.RemoteSum}
	case match.DesyncDiagnosed:
		return DesyncDiagnosedEvent{addr, handles, frame, publicDifferences(e.Differences)}
	case match.DesyncResolved:
		return DesyncResolvedEvent{addr, handles, frame}
	case match.WaitRecommendation:
		return WaitRecommendationEvent{e.Count}
	case match.DelayChanged:
		return InputDelayChangedEvent{handles, e.Count}
	case match.Paused:
		return PausedEvent{addr, handles, e.Remaining}
	case match.Joined:
		return JoinedEvent{addr, handles, frame}
	case match.SnapshotLoaded:
		return SnapshotLoadedEvent{addr, handles, frame}
	default:
		return ResumedEvent{}
	}
}
