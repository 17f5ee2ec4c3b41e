package client

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
	"github.com/rollback/rollback/socket/webrtc"
)

// Role is how a client enters a room, by the function of that name in package play.
type Role uint8

// The roles.
const (
	Host Role = iota
	Quick
	Join
	Rejoin
	Watch
	Replay
)

// Limits and defaults of a Config.
const (
	MaxFrames = 24 * 60 * 60 * rules.FPS // a relay closes a room after a day
	MaxRounds = 9
	// DefaultRounds is the same in a terminal and a browser, so that their quick matches meet.
	DefaultRounds = 2
)

// Config says which match to enter, and how.
type Config struct {
	play.Options
	Role Role
	// Code is the room's. A host may leave it empty, for a random one.
	Code   string
	Replay io.Reader
	// Rounds is the host's choice of how many win the match. With 0 nobody does.
	Rounds int
	// Frames is the frame to verify and leave at. A host's is the length of the match. 0 stays to the end.
	Frames rollback.Frame
	Hull   scene.Hull
	// AlwaysReady is for a bot. A person is ready on entering, and is asked again after a match.
	AlwaysReady bool
	// Pilot gives a seat's input, from a keyboard or a bot. It must not change the world.
	Pilot func(w *rules.World, seat int) rules.Input
	Lag   Lag
	// WebRTC, if set, is as Direct, for browsers.
	WebRTC *webrtc.Config
	// Past is shown again if a ticket takes its seat back, and to a spectator.
	Past Past
	// Log, if set, gets a line for each thing that happens. The first is "room CODE".
	Log func(line string)
}

func (cfg *Config) check() error {
	switch {
	case cfg.Frames < 0 || cfg.Frames > MaxFrames:
		return fmt.Errorf("the number of frames is %d; it must be from 0 to %d", cfg.Frames, MaxFrames)
	case cfg.Rounds < 0 || cfg.Rounds > MaxRounds:
		return fmt.Errorf("the number of rounds is %d; it must be from 0 to %d", cfg.Rounds, MaxRounds)
	case cfg.Role < Watch && cfg.Pilot == nil:
		return errors.New("a player needs a pilot")
	case cfg.Role <= Quick:
		return checkPlayers(cfg.Room.Players)
	}
	return nil
}

// terms say when a match ends, and whether its world is open. They are the room's data.
type terms struct {
	length rollback.Frame
	rounds int
	open   bool
}

func (t terms) data() []byte {
	data := append(binary.BigEndian.AppendUint32(nil, uint32(t.length)), byte(t.rounds))
	if t.open {
		return append(data, 1)
	}
	return data
}

// termsOf takes any other data for a match with no end.
func termsOf(data []byte) terms {
	open := len(data) == 6 && data[5] == 1
	if len(data) != 5 && !open {
		return terms{}
	}
	return terms{rollback.Frame(min(binary.BigEndian.Uint32(data), MaxFrames)), int(data[4]), open}
}
