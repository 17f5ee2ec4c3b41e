package rollback

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/internal/session/desync"
)

// Stats counts what a session has done since it started.
type Stats struct {
	// Rollbacks counts the loads that were followed by ResimulatedFrames advances.
	Rollbacks, ResimulatedFrames uint64
	// MaxRollbackDepth is the most frames that one rollback simulated again.
	MaxRollbackDepth int
	// RollbackDepths counts rollbacks by depth. The last entry has all deeper ones too.
	RollbackDepths [17]uint64
	// Stalls counts the calls that waited for input, and Skips those that waited
	// for a slower peer.
	Stalls, Skips uint64
	// Dropped counts the packets that were not used.
	Dropped DroppedPackets
}

// DroppedPackets counts unused packets by reason.
type DroppedPackets struct {
	// UnknownSender came from an address that is not in the match.
	UnknownSender uint64
	// BadCheck was damaged, cut short, or belongs to another match.
	BadCheck uint64
	// Duplicate came before, or is very old.
	Duplicate uint64
	// Malformed had a valid check and impossible content. Its sender was dropped.
	Malformed uint64
	// Unexpected came before the handshake was finished, or after the link closed.
	Unexpected uint64
	// SocketError is a send or a receive that failed.
	SocketError uint64
}

func publicStats(s *session.Stats, d session.Drops, socketErrors uint64) Stats {
	return Stats{
		Rollbacks: s.Rollbacks, ResimulatedFrames: s.Resimulated,
		MaxRollbackDepth: s.MaxDepth, RollbackDepths: s.Depths,
		Stalls: s.Stalls, Skips: s.Skips,
		Dropped: DroppedPackets{d.UnknownSender, d.BadCheck, d.Duplicate, d.Malformed, d.Unexpected, socketErrors},
	}
}

// NetworkStats is the condition of one link over the last few seconds.
type NetworkStats struct {
	// Ping is the round-trip time, without the time that either game took to poll.
	Ping time.Duration
	// Jitter is the mean distance of one round trip from Ping.
	Jitter time.Duration
	// Loss is the share of the peer's packets that did not arrive, from 0 to 1.
	Loss float64
	// SendQueue is the number of frames that the peer has yet to acknowledge.
	SendQueue int
	// BytesSentPerSecond and BytesReceivedPerSecond count payload, without the
	// transport's headers.
	BytesSentPerSecond, BytesReceivedPerSecond int
	// LocalFramesBehind is how far we run behind the peer, and RemoteFramesBehind
	// how far it runs behind us. The one that is ahead has a negative number.
	LocalFramesBehind, RemoteFramesBehind int
	// LocalFPS and RemoteFPS are the frames a second that our game loop, and a remote
	// player's, could play if it never had to wait. Pacing slows everyone to the lowest
	// of these, so one that is below the match's FPS shows who sets the pace.
	LocalFPS, RemoteFPS float64
	// FilledInputs counts the player's inputs that came too late for the arbiter, which
	// filled them in. With an arbiter, Ping and RemoteFPS are those of that player's own link
	// to it, and the other figures are of ours.
	FilledInputs int
}

func publicNetworkStats(s session.LinkStats) NetworkStats {
	return NetworkStats{
		Ping: s.Ping, Jitter: s.Jitter, Loss: s.Loss, SendQueue: s.SendQueue,
		BytesSentPerSecond: s.BytesOut, BytesReceivedPerSecond: s.BytesIn,
		LocalFramesBehind: -s.Ahead, RemoteFramesBehind: s.Ahead, LocalFPS: s.LocalFPS, RemoteFPS: s.RemoteFPS,
		FilledInputs: s.Filled,
	}
}

// SyncStatus is the outcome of the newest comparison of checksums with a peer.
type SyncStatus uint8

// The outcomes.
const (
	SyncPending  SyncStatus = iota // nothing has been compared
	SyncInSync                     // the newest comparison matched
	SyncDesynced                   // it did not
)

// String returns the status in words.
func (s SyncStatus) String() string { return enumName(s, "pending", "in sync", "desynced") }

// SyncHealth is how our states compare with one peer's.
type SyncHealth struct {
	Status SyncStatus
	// Frame is the newest frame that matched or, when desynced, the first that did not.
	Frame Frame
	// LocalChecksum and RemoteChecksum are those of Frame.
	LocalChecksum, RemoteChecksum uint64
}

func publicHealth(h desync.Health, first base.Frame) SyncHealth {
	return SyncHealth{Status: SyncStatus(h.Status), Frame: Frame(h.Frame.After(first)), LocalChecksum: h.LocalSum, RemoteChecksum: h.RemoteSum}
}
