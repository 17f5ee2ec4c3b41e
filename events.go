package rollback

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/socket"
)

// Event is something that happened to a session. Tell the kinds apart with a
// type switch, and ignore those that you do not know. Events about a peer carry
// its address, as the socket spells it, and the handles at that address.
type Event interface {
	fmt.Stringer
	event()
}

func peerName(addr socket.Addr, handles []PlayerHandle) string {
	if addr == "" {
		return fmt.Sprintf("handles %v", handles)
	}
	if len(handles) == 0 {
		return string(addr)
	}
	return fmt.Sprintf("%s (handles %v)", addr, handles)
}

func countFrames(n int) string {
	if n == 1 {
		return "1 frame"
	}
	return fmt.Sprintf("%d frames", n)
}

// SynchronizingEvent reports that Count of a handshake's Total round trips are done.
type SynchronizingEvent struct {
	Addr         socket.Addr
	Handles      []PlayerHandle
	Count, Total int
}

func (e SynchronizingEvent) String() string {
	return fmt.Sprintf("synchronizing with %s: %d of %d", peerName(e.Addr, e.Handles), e.Count, e.Total)
}

// SynchronizedEvent reports that the handshake with a peer is finished.
type SynchronizedEvent struct {
	Addr    socket.Addr
	Handles []PlayerHandle
}

func (e SynchronizedEvent) String() string { return "synchronized with " + peerName(e.Addr, e.Handles) }

// NetworkInterruptedEvent reports that a peer has gone quiet, and times out
// after DisconnectIn unless it is heard again.
type NetworkInterruptedEvent struct {
	Addr         socket.Addr
	Handles      []PlayerHandle
	DisconnectIn time.Duration
}

func (e NetworkInterruptedEvent) String() string {
	return fmt.Sprintf("%s is silent, and times out in %v", peerName(e.Addr, e.Handles), e.DisconnectIn.Round(time.Millisecond))
}

// NetworkResumedEvent reports that a quiet peer is heard again.
type NetworkResumedEvent struct {
	Addr    socket.Addr
	Handles []PlayerHandle
}

func (e NetworkResumedEvent) String() string { return peerName(e.Addr, e.Handles) + " is heard again" }

// DisconnectReason says why a peer is gone. Peers always agree on the frame of
// a loss, but each reports the reason as it learnt it.
type DisconnectReason uint8

// The reasons for a disconnection.
const (
	DisconnectTimedOut          DisconnectReason = iota // it was silent for too long
	DisconnectLeft                                      // it called Leave or Close
	DisconnectKicked                                    // a player called DisconnectPlayer
	DisconnectDroppedUs                                 // it went on without us
	DisconnectRestarted                                 // its process started again, and is rejoining
	DisconnectProtocolViolation                         // it sent what no correct peer sends
	DisconnectTooFarBehind                              // a spectator fell out of the host's backlog
	DisconnectIncompatible                              // a spectator has other settings
)

// String returns the reason in words.
func (r DisconnectReason) String() string {
	return enumName(r, "timed out", "left", "kicked", "dropped us", "restarted", "protocol violation", "too far behind", "incompatible")
}

// DisconnectedEvent reports that a peer is gone. For a player it comes once the
// survivors agree on LastFrame, after which its inputs are InputDisconnected.
// For a spectator, LastFrame is the last that it is known to have received.
type DisconnectedEvent struct {
	Addr      socket.Addr
	Handles   []PlayerHandle
	LastFrame Frame
	Reason    DisconnectReason
}

func (e DisconnectedEvent) String() string {
	return fmt.Sprintf("%s is disconnected after frame %d: %v", peerName(e.Addr, e.Handles), e.LastFrame, e.Reason)
}

// DesyncDetectedEvent reports that a peer's state of a frame is not ours. It
// comes once for a peer, until a DesyncResolvedEvent. From a replay it has no Addr.
type DesyncDetectedEvent struct {
	Addr                          socket.Addr
	Handles                       []PlayerHandle
	Frame                         Frame
	LocalChecksum, RemoteChecksum uint64
}

func (e DesyncDetectedEvent) String() string {
	return fmt.Sprintf("desync with %s at frame %d: checksum %016x here, %016x there", peerName(e.Addr, e.Handles), e.Frame, e.LocalChecksum, e.RemoteChecksum)
}

// DesyncDiagnosedEvent follows a DesyncDetectedEvent if both peers were built
// WithDesyncDiagnosis, and names the first fields that differ.
type DesyncDiagnosedEvent struct {
	Addr        socket.Addr
	Handles     []PlayerHandle
	Frame       Frame
	Differences []Difference

	exemptions string
}

func (e DesyncDiagnosedEvent) String() string {
	return fmt.Sprintf("frame %d differs from %s: %s%s", e.Frame, peerName(e.Addr, e.Handles), listDifferences(e.Differences), e.exemptions)
}

// DesyncResolvedEvent reports that a desynced peer's checksum matches ours again.
type DesyncResolvedEvent struct {
	Addr    socket.Addr
	Handles []PlayerHandle
	Frame   Frame
}

func (e DesyncResolvedEvent) String() string {
	return fmt.Sprintf("in sync with %s again at frame %d", peerName(e.Addr, e.Handles), e.Frame)
}

// WaitRecommendationEvent asks a game that paces manually to let so many ticks
// pass without calling AdvanceFrame, because it runs ahead of a peer.
type WaitRecommendationEvent struct{ SkipFrames int }

func (e WaitRecommendationEvent) String() string {
	return fmt.Sprintf("wait %s for a slower peer", countFrames(e.SkipFrames))
}

// InputDelayChangedEvent reports the new automatic delay of the local players.
type InputDelayChangedEvent struct {
	Handles []PlayerHandle
	Delay   int
}

func (e InputDelayChangedEvent) String() string {
	return fmt.Sprintf("the input delay of handles %v is now %s", e.Handles, countFrames(e.Delay))
}

// StalledEvent reports that the match has stood still for the notify time, for
// want of the input of a peer that is not silent. Its game may be in a menu, or
// loading. The wait has no limit; DisconnectPlayer ends it.
type StalledEvent struct {
	Addr    socket.Addr
	Handles []PlayerHandle
}

func (e StalledEvent) String() string {
	return fmt.Sprintf("waiting for %s, which is connected and does not play", peerName(e.Addr, e.Handles))
}

// StallEndedEvent follows each StalledEvent, when the match no longer waits for that peer.
type StallEndedEvent struct {
	Addr    socket.Addr
	Handles []PlayerHandle
}

func (e StallEndedEvent) String() string {
	return "no longer waiting for " + peerName(e.Addr, e.Handles)
}

// PausedEvent reports that the match waits for a peer, for at most Remaining.
// It comes again each second, for each peer that is awaited. Handles is empty if it is
// the relay or the arbiter that is out of reach.
type PausedEvent struct {
	Addr      socket.Addr
	Handles   []PlayerHandle
	Remaining time.Duration
}

func (e PausedEvent) String() string {
	return fmt.Sprintf("paused: %s has %v to return", peerName(e.Addr, e.Handles), e.Remaining.Round(100*time.Millisecond))
}

// CatchingUpEvent comes each second in which a join gets further, once it has taken a second. It comes to the one who
// joins, with its own handles if it plays, and about a player to the other players and a mesh's live spectators.
// A [PausedEvent] about that player does not count down meanwhile.
type CatchingUpEvent struct {
	Addr    socket.Addr
	Handles []PlayerHandle
	// Received and Played are as from [P2PSession.Progress].
	Received, Played float64
	// Remaining is how long the frames will yet take at the present pace. It is 0 until they are being played, and
	// while the match runs faster than they are.
	Remaining time.Duration
}

func (e CatchingUpEvent) String() string {
	return fmt.Sprintf("%s is catching up: %.0f%% received, %.0f%% played, %v to go",
		peerName(e.Addr, e.Handles), 100*e.Received, 100*e.Played, e.Remaining.Round(time.Second))
}

// ResumedEvent reports that the match no longer waits for anyone.
type ResumedEvent struct{}

func (ResumedEvent) String() string { return "resumed" }

// JoinedEvent reports that an empty seat is played from Frame on. The peer that
// took it gets one too, with its own handles and no address.
type JoinedEvent struct {
	Addr    socket.Addr
	Handles []PlayerHandle
	Frame   Frame
}

func (e JoinedEvent) String() string {
	return fmt.Sprintf("%s plays from frame %d", peerName(e.Addr, e.Handles), e.Frame)
}

// SnapshotLoadedEvent comes with the request to load another peer's state or,
// with no Addr, a replay's. The game may attach its `rollback:"shared"` fields
// again before the next tick; otherwise they keep their values.
type SnapshotLoadedEvent struct {
	Addr    socket.Addr
	Handles []PlayerHandle
	Frame   Frame
}

func (e SnapshotLoadedEvent) String() string {
	return fmt.Sprintf("loaded a snapshot of frame %d", e.Frame)
}

// InputReplacedEvent reports that Count inputs of a local player, the first for Frame, came
// too late for the arbiter, which filled their frames otherwise. The session rolls back.
// One that the guess after it would change, such as a press, is not lost, but played in a later frame.
type InputReplacedEvent struct {
	Handles []PlayerHandle
	Frame   Frame
	Count   int
}

func (e InputReplacedEvent) String() string {
	return fmt.Sprintf("the input of handles %v was replaced in %s, from frame %d", e.Handles, countFrames(e.Count), e.Frame)
}

// BacklogFullEvent reports that 64 presses of a local player wait for their frames. Its input is not
// taken until one has been played.
type BacklogFullEvent struct{ Handles []PlayerHandle }

func (e BacklogFullEvent) String() string {
	return fmt.Sprintf("%d presses of handles %v are waiting, and no more are taken", maxPresses, e.Handles)
}

func (BacklogFullEvent) event()        {}
func (InputReplacedEvent) event()      {}
func (SynchronizingEvent) event()      {}
func (SynchronizedEvent) event()       {}
func (NetworkInterruptedEvent) event() {}
func (NetworkResumedEvent) event()     {}
func (DisconnectedEvent) event()       {}
func (DesyncDetectedEvent) event()     {}
func (DesyncDiagnosedEvent) event()    {}
func (DesyncResolvedEvent) event()     {}
func (WaitRecommendationEvent) event() {}
func (InputDelayChangedEvent) event()  {}
func (StalledEvent) event()            {}
func (StallEndedEvent) event()         {}
func (PausedEvent) event()             {}
func (CatchingUpEvent) event()         {}
func (ResumedEvent) event()            {}
func (JoinedEvent) event()             {}
func (SnapshotLoadedEvent) event()     {}
