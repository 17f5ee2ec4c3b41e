// Package contract holds the types that the public sessions and the machines
// under them share: the settings, the game, and what the game is told.
package contract

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// Addr is a peer's address, as the socket spells it.
type Addr string

// Pacing is how a peer that runs ahead is slowed.
type Pacing uint8

// The ways of pacing, in the order of the public ones.
const (
	BySkipping Pacing = iota
	ByInterval
	Manually
)

// SeatConfig is one remote peer that plays, or a seat kept for one.
type SeatConfig struct {
	Handles base.Set
	// Addr is empty for a reserved seat, which has a Key instead, and for a vacant one.
	Addr   Addr
	Key    base.SeatKey
	Vacant bool
}

// SpectatorConfig is one spectator that is known at the start.
type SpectatorConfig struct {
	Handles []int
	Addr    Addr
}

// DelayRange turns on automatic input delay.
type DelayRange struct{ Min, Max, Depth int }

// Config is a session's settings, which the builder has checked.
type Config struct {
	synclayer.Config
	Format     inputlog.Format
	InputShape string
	// Constants is a hash of the tables that are named as constant, or 0.
	Constants uint64
	// InPlace says that the state may come to hold what no snapshot can carry.
	InPlace bool
	// MustWait, if set, reports whether Decode cannot judge a snapshot until the game has carried out another call's requests.
	MustWait func(state []byte) bool

	Local      base.Set
	Remotes    []SeatConfig
	Spectators []SpectatorConfig

	FPS       int
	Delay     int
	AutoDelay *DelayRange
	Pacing    Pacing

	Timeout, Notify, SyncTimeout time.Duration
	ReconnectWindow              time.Duration
	PlayOn                       bool
	// RejoinPause is the longest that a mesh pauses for a player who is back, and catching up.
	RejoinPause time.Duration
	// SeatHold is how long an open world keeps a lost player's seat, or 0 if the world is not open.
	SeatHold time.Duration
	Pauses   pause.Rules

	GameVersion string
	MatchID     uint64
	// Secret is the session's randomness. Token, if set, is our seat's.
	Secret [32]byte
	Token  *[32]byte

	MaxBehind, CatchupSpeed int
	// OtherHosts is the players that a spectator may watch through once its host is gone.
	OtherHosts []Addr
	// Rewind is the frames that a spectator may stay behind on purpose.
	Rewind         int
	LateSpectators int
	BroadcastDelay time.Duration

	Diagnose, Repair bool
	// Build describes this program to a peer that it has desynced from.
	Build         string
	SnapshotLimit int
	// SnapshotRate is in bytes a second, or 0 for no limit.
	SnapshotRate int
	Recorder     Recorder
	// Parcel is the save or the content that this session brings, or nil. ParcelLimit bounds the size of another's.
	Parcel      []byte
	ParcelLimit int
	// First is the game's number for our frame 0: every session counts from the frame that its match began at.
	// It is that of Parcel until the match's is known, which is before the first frame.
	First base.Frame
	// Lobby is never nil.
	Lobby Lobby
}

// MaxStride is the most frames that a spectator plays in one call.
func (c *Config) MaxStride() int {
	const seeking = 64
	if c.Rewind > 0 {
		return max(c.CatchupSpeed, seeking)
	}
	return c.CatchupSpeed
}

// Shown is the game's number for a frame of ours.
func (c *Config) Shown(f base.Frame) base.Frame { return f.After(c.First) }

// Tick is the length of a frame.
func (c *Config) Tick() time.Duration { return time.Second / time.Duration(c.FPS) }

// Frames converts a duration, rounding up.
func (c *Config) Frames(d time.Duration) int {
	return int((d*time.Duration(c.FPS) + time.Second - 1) / time.Second)
}

// MaxTolerance bounds how late an arbiter lets an input be.
const MaxTolerance = 500 * time.Millisecond

// MaxBroadcastDelay bounds Config.BroadcastDelay.
const MaxBroadcastDelay = 10 * time.Minute
