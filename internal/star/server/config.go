package server

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/bounds"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/socket"
)

// The defaults and limits of a Config.
const (
	DefaultTolerance = 100 * time.Millisecond
	MaxSpectators    = 1000
	MinLogLimit      = 64 << 10
	// DefaultLogLimit holds an hour of 64 players whose inputs of 16 bytes all change in every frame.
	DefaultLogLimit = 256 << 20
	// recentLogLimit bounds a log that is not kept from its start, and one that a player hands over.
	recentLogLimit = 32 << 20
)

// Config is fixed for the life of a Server.
type Config struct {
	// Players is the number of player handles.
	Players int
	MatchID uint64
	// Tolerance is how late an input may be. Zero leaves it to the host. It is kept to between 3 and 64 frames.
	Tolerance time.Duration
	// BroadcastDelay holds back what spectators see. The host may ask for more.
	BroadcastDelay time.Duration
	Spectators     int
	// Pauses, unless zero, stands in place of the host's.
	Pauses pause.Rules
	// SnapshotLimit and LogLimit are in bytes.
	SnapshotLimit, LogLimit int
	// SnapshotRate, unless zero, bounds the bytes a second of a snapshot to any one client.
	SnapshotRate int

	// Secret is fresh randomness. Key tags the log, and is the same at every successor.
	Secret, Key [32]byte
	// Epoch is greater at each successor.
	Epoch uint32
	// Successor says that the match may have begun at another arbiter.
	Successor bool
	// Restartable has it find that out from the players, and makes up for the Result and the Quorum that nobody stores.
	Restartable bool

	// Result is what a predecessor decided, if it did. The match is then over from the start.
	Result *result.Result
	// Keep, if set, is asked each tick until it reports that a successor would be given this
	// result. Nobody is told it before that.
	Keep func(result.Result) bool
	// Quorum is the last that a predecessor gave KeepQuorum. That, if set, is asked each tick until it reports
	// that a successor would be given these seats. Without it any successor must be Restartable.
	Quorum     base.Set
	KeepQuorum func(seats base.Set) bool
	// KeepLog keeps the log from frame 0 on, as far as LogLimit allows, for Server.Replay.
	KeepLog bool
	// Hosted says that it may run inside a player's process, and so be cut off together with that player.
	Hosted bool

	// Host is the handle of the player whose settings stand, and who may remove others.
	Host base.Handle
	// Open is the handles that the start does not wait for.
	Open base.Set
	// Keys guards the handles that have one. Any other belongs to the first who claims it.
	Keys map[base.Handle]base.SeatKey
	// Vouch, if set, takes the place of all keys. It says which handles are played at an
	// address: none for a spectator.
	Vouch func(from socket.Addr) (handles base.Set, ok bool)

	// Send does not keep the packet.
	Send func(to socket.Addr, packet []byte)
	// OnChecksum, if set, is told each checksum that a player sends.
	OnChecksum func(handles base.Set, f base.Frame, sum uint64)
}

// applyDefaults applies the defaults, and reports every mistake.
func (c *Config) applyDefaults() error {
	c.SnapshotLimit = cmp.Or(c.SnapshotLimit, snapshot.DefaultLimit)
	c.LogLimit = cmp.Or(c.LogLimit, DefaultLogLimit)
	return errors.Join(
		c.Pauses.Check(base.ErrInvalidRequest),
		bounds.Check(base.ErrInvalidRequest, "the number of players", c.Players, 1, base.MaxPlayers),
		bounds.Check(base.ErrInvalidRequest, "the tolerance", cmp.Or(c.Tolerance, DefaultTolerance), time.Millisecond, contract.MaxTolerance),
		bounds.Check(base.ErrInvalidRequest, "the broadcast delay", c.BroadcastDelay, 0, contract.MaxBroadcastDelay),
		bounds.Check(base.ErrInvalidRequest, "the number of spectators", c.Spectators, 0, MaxSpectators),
		bounds.Check(base.ErrInvalidRequest, "the snapshot limit", c.SnapshotLimit, 1, math.MaxInt32),
		bounds.Check(base.ErrInvalidRequest, "the log limit", c.LogLimit, MinLogLimit, DefaultLogLimit),
	)
}

// Stats is how a match is going. The counters run from the server's start.
type Stats struct {
	// Running is set from the start of the clock to the end of the match.
	Running bool
	// Frame is the first whose row is not complete, counted from First, the one that the match began at.
	Frame, First base.Frame
	// Players counts the handles that are present.
	Players, Spectators int
	// Inputs counts those that players gave, Filled those filled at their deadline,
	// and Refused those past the horizon.
	Inputs, Filled, Refused uint64
	// Expelled counts the sessions that broke the protocol, Snapshots those taken from
	// players, and Desyncs the times that a player began to differ from the majority.
	Expelled, Snapshots, Desyncs uint64
	// Bytes is the log, the snapshots and the texts that are held.
	Bytes int
}
