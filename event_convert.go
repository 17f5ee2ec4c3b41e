package rollback

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/tools/saves"
	"github.com/rollback/rollback/socket"
)

// eventQueue hands the game its events in their public form.
type eventQueue struct {
	session.EventQueue
	drained []Event
}

// drain also tells of the saves that have been written.
func (q *eventQueue) drain(writes *saves.Queue) []Event {
	for _, e := range writes.Take() {
		q.Push(e)
	}
	q.drained = q.drained[:0]
	waiting := q.Take()
	for i := range waiting {
		q.drained = append(q.drained, publicEvent(&waiting[i]))
	}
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
	case contract.Saved:
		return SavedEvent{File: e.Path, Frame: frame, Err: e.Err}
	case contract.DesyncResolved:
		return DesyncResolvedEvent{addr, handles, frame}
	case contract.WaitRecommendation:
		return WaitRecommendationEvent{e.Count}
	case contract.DelayChanged:
		return InputDelayChangedEvent{handles, e.Count}
	case contract.BudgetChanged:
		return budgetEvent(e.Budget)
	case contract.BacklogFull:
		return BacklogFullEvent{handles}
	case contract.InputReplaced:
		return InputReplacedEvent{handles, frame, e.Count}
	case contract.Stalled:
		return StalledEvent{addr, handles}
	case contract.StallEnded:
		return StallEndedEvent{addr, handles}
	case contract.Paused:
		return PausedEvent{addr, handles, e.Remaining}
	case contract.MatchPaused:
		return MatchPausedEvent{Addr: addr, Handles: handles, Frame: frame, Remaining: e.Remaining}
	case contract.MatchResumed:
		return resumedEvent(e)
	case contract.CatchingUp:
		return CatchingUpEvent{addr, handles, e.Received, e.Played, e.Remaining}
	case contract.Message:
		return MessageEvent{addr, handles, e.Text}
	case contract.MessagesMissed:
		return MessagesMissedEvent{addr, handles, e.Count}
	case contract.Joined:
		return JoinedEvent{addr, handles, frame}
	case contract.SnapshotLoaded:
		return SnapshotLoadedEvent{addr, handles, frame}
	default:
		return ResumedEvent{}
	}
}
