package client

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/socket"
	"github.com/rollback/rollback/socket/webrtc"
)

// Role is how a client enters a room.
type Role uint8

// The roles.
const (
	Host Role = iota
	Join
	Watch
)

// Limits of a Config.
const (
	MaxFrames = 24 * 60 * 60 * rules.FPS // a relay closes a room after a day
	MaxDelay  = time.Second

	spectators = 8
)

// Pilot gives a seat's input, from a keyboard or a bot. It is called only when
// the input will be played, and must not change the world.
type Pilot func(w *rules.World, seat int) rules.Input

// Config says which match to enter, and how.
type Config struct {
	// Relay needs an Address. Its GameVersion is set by Open.
	Relay relay.Config
	Role  Role
	// Code is the room's. A host may leave it empty, for a random one.
	Code string
	// Players and Netcode are for the host to choose.
	Players int
	Netcode relay.Netcode
	// Frames is the frame to verify and leave at. A host's is the length of the
	// match. 0 stays to the end, if there is one.
	Frames rollback.Frame
	// Pilot is needed by all but a spectator.
	Pilot Pilot
	Lag   Lag
	// Direct, if set, plays past the relay with those who also set it, and shows
	// them our address. It does nothing unless the host has set it.
	Direct *webrtc.Config

	// Tickets, if set, lets a player come back after a crash or a reload.
	Tickets TicketStore
	// Record, if set, is asked for a replay's destination when a session starts.
	// resumed says that the client has played or watched this match before. If
	// recording fails the match goes on, and Close reports it.
	Record func(resumed bool) (io.WriteCloser, error)
	// Log, if set, gets a line for each thing that happens. The first is "room CODE".
	Log func(line string)
}

// TicketStore keeps a ticket where the next process will find it.
type TicketStore interface {
	// Load returns the ticket, or false if there is none.
	Load() (relay.Ticket, bool, error)
	Save(relay.Ticket) error
	Delete() error
}

// Lag is a simulated bad connection, on top of the real one.
type Lag struct {
	// Delay is added to the round trip with each peer.
	Delay time.Duration
	// Loss is the share of our packets that is dropped, from 0 to 1.
	Loss float64
}

func (l Lag) conditions() (socket.Conditions, error) {
	if l.Delay < 0 || l.Delay > MaxDelay {
		return socket.Conditions{}, fmt.Errorf("the lag is %v; it must be from 0 to %v", l.Delay, MaxDelay)
	}
	if !(l.Loss >= 0 && l.Loss <= 1) {
		return socket.Conditions{}, fmt.Errorf("the loss is %v; it must be from 0 to 1", l.Loss)
	}
	return socket.Conditions{Delay: l.Delay * 9 / 10, Jitter: l.Delay / 5, Loss: l.Loss}, nil
}

func (cfg *Config) check() error {
	_, err := cfg.Lag.conditions()
	errs := []error{err, checkFrames(cfg.Frames)}
	if cfg.Role == Host {
		errs = append(errs, checkPlayers(cfg.Players))
	}
	if cfg.Role != Watch && cfg.Pilot == nil {
		errs = append(errs, errors.New("a player needs a pilot"))
	}
	return errors.Join(errs...)
}

func checkPlayers(n int) error {
	if n < 1 || n > rules.MaxPlayers {
		return fmt.Errorf("the arena takes 1 to %d players, not %d", rules.MaxPlayers, n)
	}
	return nil
}

func checkFrames(n rollback.Frame) error {
	if n < 0 || n > MaxFrames {
		return fmt.Errorf("the number of frames is %d; it must be from 0 to %d", n, MaxFrames)
	}
	return nil
}

// settings are the room's, with the length of the match as its data.
func (cfg *Config) settings() relay.Settings {
	return relay.Settings{
		Players: cfg.Players, Spectators: spectators, Netcode: cfg.Netcode, Code: cfg.Code, Direct: cfg.Direct != nil,
		Data: binary.BigEndian.AppendUint32(nil, uint32(cfg.Frames)),
	}
}

// matchLength reads what settings wrote. The host may be anybody, so it checks.
func matchLength(s relay.Settings) (rollback.Frame, error) {
	if len(s.Data) != 4 {
		return 0, errors.New("the room's settings are not an arena's")
	}
	length := rollback.Frame(binary.BigEndian.Uint32(s.Data))
	return length, errors.Join(checkPlayers(s.Players), checkFrames(length))
}
