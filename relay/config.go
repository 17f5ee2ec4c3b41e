package relay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback/internal/core/bounds"
	"github.com/rollback/rollback/internal/relay/relaydial"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
	"github.com/rollback/rollback/socket"
)

// Config says how to reach a relay, and who is asking. Only Address is needed.
type Config struct {
	// Address is the relay's, as "host:port" for UDP. A name's IPv4 and IPv6 addresses
	// are tried in turn. A ws:// or wss:// URL selects
	// WebSocket, if the game imports package relay/websocket. For a fleet, give up
	// to 16 of its nodes, with commas: each has half a second before the next is
	// tried as well.
	Address string
	// Key pins the relay's public key. Without it the client trusts the first
	// key that it sees, which stops eavesdroppers but not an impostor.
	Key PublicKey
	// GameVersion must equal that of the room's creator. Put the game's name in
	// it if several games share a relay. At most 128 bytes of printable text.
	GameVersion string
	// Name is shown to the room. At most 64 bytes of printable text.
	Name string
	// Data is the first [Member.Data]. See [Client.SetData].
	Data string
	// LocalPlayers is how many people play at this client, each in a seat of their
	// own: see [Room.Handles]. 0 means 1. Watch and Rejoin do not use it.
	LocalPlayers int
	// Credential goes to the operator's admission check, and to nobody else.
	// At most 4,096 bytes. It needs Key, unless TLS vouches for the relay: every address
	// is wss://, or Socket is from package relay/websocket and checks a certificate.
	Credential []byte
	// Direct agrees to play past the relay over UDP, with each player who agrees too, in a room with
	// [Settings.Direct]. Those players learn our IP address. See [Client.DirectErr].
	Direct bool

	// Socket carries the client's datagrams, of up to 1,232 bytes, in place of
	// a UDP socket of its own. The client is its only reader until Close, and
	// does not close it. With a fleet it must reach every node.
	Socket socket.NonBlockingSocket
	// Clock replaces [time.Now]. The client then starts no goroutine, and works
	// only within calls to it: see [Client.Poll]. Names are resolved within those.
	Clock func() time.Time
}

// Create opens a room and takes its seat 0, as the host. Like [Join], [Watch]
// and [Rejoin] it does not wait: its error is about its arguments, and the
// relay's answer comes from [Client.WaitRoom] or [Client.Events].
func Create(cfg Config, s Settings) (*Client, error) {
	code, codeErr := "", error(nil)
	if strings.TrimSpace(s.Code) != "" {
		code, codeErr = ParseCode(s.Code)
	}
	enter := relaywire.Enter{Intent: relaywire.IntentCreate, Code: code, Settings: s.wire()}
	return start(cfg, newTicket(cfg), enter, errors.Join(codeErr, s.check(), cfg.checkFit(s)))
}

// Join takes the lowest free player's seat of a lobby, or one that [Client.Start]
// has left open in a match.
func Join(cfg Config, code string) (*Client, error) {
	code, err := ParseCode(code)
	return start(cfg, newTicket(cfg), relaywire.Enter{Intent: relaywire.IntentJoin, Code: code}, err)
}

// Watch takes a spectator's seat, before or during the match.
func Watch(cfg Config, code string) (*Client, error) {
	code, err := ParseCode(code)
	return start(cfg, newTicket(cfg), relaywire.Enter{Intent: relaywire.IntentWatch, Code: code}, err)
}

// Rejoin takes back the seat of a process that has died, from any address. The
// ticket supplies Address and Key where cfg has none. If the old process still
// runs, it ends with [ErrSeatReplaced]. If the seat is gone, the client ends
// with [ErrStaleTicket].
func Rejoin(cfg Config, t Ticket) (*Client, error) {
	if t.code == "" {
		return nil, invalid("the ticket is empty; get one from Client.Ticket or LoadTicket")
	}
	cfg.Address, cfg.Key = cmp.Or(strings.TrimSpace(cfg.Address), t.address), cmp.Or(cfg.Key, t.key)
	t.address = cfg.Address
	return start(cfg, t, relaywire.Enter{Intent: relaywire.IntentRejoin, Code: t.code}, nil)
}

// ParseCode returns a typed room code as it is shown: in capitals, without
// spaces and dashes. Codes that differ only in O for 0, or in I or L for 1,
// name the same room: see [SameCode]. The error matches [ErrInvalidRequest].
func ParseCode(typed string) (string, error) {
	code, err := relaywire.ParseCode(typed)
	if err != nil {
		return "", invalid("the room code %v", err)
	}
	return code, nil
}

// SameCode reports whether two typed codes are valid, and name the same room.
func SameCode(a, b string) bool {
	a, errA := relaywire.ParseCode(a)
	b, errB := relaywire.ParseCode(b)
	return errA == nil && errB == nil && relaywire.KeyOf(a) == relaywire.KeyOf(b)
}

func newTicket(cfg Config) Ticket {
	return Ticket{address: strings.TrimSpace(cfg.Address), token: secure.System.Key(), seatToken: secure.System.Key()}
}

const maxAddress = 1024

func (cfg Config) check() error {
	var address error
	if strings.TrimSpace(cfg.Address) == "" {
		address = invalid(`Config.Address is empty; give the relay's, as "host:port"`)
	}
	return errors.Join(
		address,
		checkText("Config.Address", strings.TrimSpace(cfg.Address), maxAddress),
		checkText("Config.GameVersion", cfg.GameVersion, relaywire.MaxGameVersion),
		checkText("Config.Name", cfg.Name, relaywire.MaxName),
		checkText("Config.Data", cfg.Data, relaywire.MaxMemberData),
		checkRange("Config.LocalPlayers", cfg.LocalPlayers, 0, relaywire.MaxPlayers),
		checkRange("the length of Config.Credential", len(cfg.Credential), 0, relaywire.MaxCredential),
		cfg.checkCredential(),
	)
}

func (cfg Config) checkCredential() error {
	if len(cfg.Credential) == 0 || cfg.Key != (PublicKey{}) || cfg.overTLS() {
		return nil
	}
	return invalid("Config.Credential would go to whichever relay answers; set Config.Key to the public key that yours prints, or use only wss:// addresses")
}

// overTLS reports whether every way to the relay checks its certificate. The client
// then pins the key that it finds there, also for the fleet's other nodes.
func (cfg Config) overTLS() bool {
	if cfg.Socket != nil {
		sock, ok := cfg.Socket.(interface{ Authenticated() bool })
		return ok && sock.Authenticated()
	}
	return !slices.ContainsFunc(splitAddresses(cfg.Address), func(address string) bool { return !relaydial.IsTLS(address) })
}

func (cfg Config) checkFit(s Settings) error {
	if s.Players > 0 && cfg.LocalPlayers > s.Players {
		return invalid("Config.LocalPlayers is %d, and Settings.Players only %d", cfg.LocalPlayers, s.Players)
	}
	return nil
}

func (s Settings) check() error {
	var netcode error
	if s.Netcode > Lockstep {
		netcode = invalid("Settings.Netcode is %d; it must be Rollback or Lockstep", s.Netcode)
	}
	players, spectators := s.wire().Bounds()
	size := errors.Join(checkRange("Settings.Players", s.Players, 1, players), checkRange("Settings.Spectators", s.Spectators, 0, spectators))
	if !s.Arbiter && (s.Players > players || s.Spectators > spectators) {
		size = fmt.Errorf("%w; Settings.Arbiter allows %d players and %d spectators", size, relaywire.MaxPlayers, relaywire.MaxSpectators)
	}
	return errors.Join(
		size,
		checkRange("the length of Settings.Data", len(s.Data), 0, relaywire.MaxData),
		netcode,
		s.wire().Pauses.Check(ErrInvalidRequest),
	)
}

func checkRange(what string, n, least, most int) error {
	return bounds.Check(ErrInvalidRequest, what, n, least, most)
}

func checkText(what, text string, most int) error {
	if !relaywire.IsText(text) {
		return invalid("%s is %.80q; it must be UTF-8 without control characters", what, text)
	}
	return checkRange("the length in bytes of "+what, len(text), 0, most)
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalidRequest, fmt.Sprintf(format, args...))
}
