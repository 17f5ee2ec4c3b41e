package client

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/examples/arena/rules"
	"github.com/rollback/rollback/examples/arena/scene"
	"github.com/rollback/rollback/play"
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
	Quick // join a public room with the settings that a host would choose, or open one
)

// Limits of a Config.
const (
	MaxFrames = 24 * 60 * 60 * rules.FPS // a relay closes a room after a day
	MaxDelay  = time.Second
	MaxRounds = 9
	MaxName   = 64  // in bytes
	MaxChat   = 512 // likewise
)

// DefaultRounds is the same in a terminal and a browser, so that their quick matches meet.
const DefaultRounds = 2

// Pilot gives a seat's input, from a keyboard or a bot. It is called only when
// the input will be played, and must not change the world.
type Pilot func(w *rules.World, seat int) rules.Input

// Config says which match to enter, and how.
type Config struct {
	// Relay needs an Address. Its Key, Name, Socket and Clock count too.
	Relay relay.Config
	Role  Role
	// Code is the room's. A host may leave it empty, for a random one.
	Code string
	// Players, Netcode, Arbiter, Rounds and Public are for the host to choose. Who wins
	// so many rounds wins the match, and the room is a lobby again; with 0 nobody does.
	Players int
	Netcode relay.Netcode
	Arbiter bool
	Rounds  int
	Public  bool
	Hull    scene.Hull
	// AlwaysReady is for a bot. A person is ready on entering, and is asked again
	// after a match or a change of the settings.
	AlwaysReady bool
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
	Tickets play.Tickets
	// Past is shown again if the ticket takes its seat back.
	Past Past
	// Record, if set, is asked for a replay's destination when a session starts.
	// resumed says that the client has played or watched in this room before. If
	// recording fails the match goes on, and Close reports it.
	Record func(resumed bool) (io.WriteCloser, error)
	// Log, if set, gets a line for each thing that happens. The first is "room CODE".
	Log func(line string)
}

// Past is what a [View] showed that the relay does not tell a returning player.
type Past struct {
	Chat    []Line
	Outcome string
}

// noTickets is for a bot or a practice, whose seat nobody comes back for.
type noTickets struct{}

func (noTickets) Load() (relay.Ticket, bool, error) { return relay.Ticket{}, false, nil }
func (noTickets) Save(relay.Ticket) error           { return nil }
func (noTickets) Delete() error                     { return nil }

// Lag is a simulated bad connection, on top of the real one.
type Lag struct {
	// Delay is added to the round trip with each peer.
	Delay time.Duration
	// Loss is the share of our packets that is dropped, from 0 to 1.
	Loss float64
	// Dropouts cuts the line, both ways, for half a second in every two.
	Dropouts bool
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
	_, _, unreadable := cfg.Tickets.Load() // and so not to be written over
	errs := []error{err, unreadable, checkFrames(cfg.Frames)}
	if cfg.Role == Host || cfg.Role == Quick {
		errs = append(errs, checkPlayers(cfg.Players))
	}
	if cfg.Rounds < 0 || cfg.Rounds > MaxRounds {
		errs = append(errs, fmt.Errorf("the number of rounds is %d; it must be from 0 to %d", cfg.Rounds, MaxRounds))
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

// terms say when a match ends. They are the room's data.
type terms struct {
	length rollback.Frame
	rounds int
}

func (cfg *Config) choose(s *relay.Settings) {
	s.Data = append(binary.BigEndian.AppendUint32(nil, uint32(cfg.Frames)), byte(cfg.Rounds))
	s.Code, s.Public = cfg.Code, cfg.Public
	s.Netcode, s.Arbiter, s.Direct = cfg.Netcode, cfg.Arbiter, cfg.Direct != nil
}

// termsOf reads what choose wrote. The host may be anybody, so it checks.
func termsOf(s relay.Settings) (t terms, err error) {
	if len(s.Data) != 5 {
		return t, fmt.Errorf("%w: the room's settings are not an arena's", relay.ErrOtherVersion)
	}
	t.rounds = int(s.Data[4])
	t.length = rollback.Frame(binary.BigEndian.Uint32(s.Data))
	return t, errors.Join(checkPlayers(s.Players), checkFrames(t.length))
}
