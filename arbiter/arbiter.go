// Package arbiter is a server for one match that knows nothing of the game. It alone
// decides each player's input for each frame, on its own clock, and fills in an input that is
// late. So a player's bad line or slow machine is that player's problem, and each of up to
// 256 players has one link.
//
// One that is restarted at its address, with the same [Config], takes the match over from its players.
//
// It runs on any socket, in a dedicated server or in one player's process. Sessions reach
// it with [rollback.SessionBuilder.WithArbiter]. A game that uses a relay does not need this
// package: it sets relay.Settings.Arbiter.
package arbiter

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/star/server"
	"github.com/rollback/rollback/socket"
)

// Config describes a match. Players must be set, and Keys or Open. The rest of the match's
// settings, such as its FPS and timeouts, are those of the host: the session that plays handle 0.
type Config struct {
	// Players is the number of player handles, 1 to 256.
	Players int
	// MatchID is that of [rollback.SessionBuilder.WithMatchID].
	MatchID uint64
	// Tolerance is how late an input may be before it is replaced, at most 500 ms. If it is
	// set, it stands in place of the host's [rollback.SessionBuilder.WithInputTolerance].
	Tolerance time.Duration
	// Pauses, unless it is all zero, stands in place of the host's [rollback.SessionBuilder.WithPauses].
	Pauses rollback.PauseRules
	// Keys guards the seats: only a session with the matching [rollback.SessionBuilder.WithSeatToken]
	// gets that handle. Every handle needs one, unless Open is set.
	Keys map[rollback.PlayerHandle]rollback.SeatKey
	// Open gives a handle that has no key, here or in a reservation of the host's, to the first
	// who claims it, and that session's token then guards it. Whoever gets handle 0 is the host,
	// and can remove the others. It suits a socket that only the players can reach, such as an encrypted one.
	Open bool

	// Secret keeps a player from forging the inputs that a restarted arbiter takes over: any random bytes that
	// the backend gives to each arbiter of this match, and to no player. Without it only Keys do that, and only while no
	// player knows them all.
	Secret []byte

	// Dedicated says that the arbiter stands apart from every player, so that a player whom it cannot hear has
	// forfeited. Leave it unset if the arbiter shares a process, a machine or a line with one: that player
	// could win by pulling the cable. Silence then counts only while most of the players are still heard.
	Dedicated bool

	// Spectators is how many may watch at once, at most 1,000. Anyone who knows the match ID
	// can, so unless Open is set it needs a MatchID: a random one, which only they and the players get.
	Spectators int
	// BroadcastDelay holds back what they see, by up to 10 minutes. The host may ask for more.
	BroadcastDelay time.Duration
	// SnapshotLimit is the size of the largest encoded state that is passed on. The default is 64 MiB.
	SnapshotLimit int

	// NoReplay gives up [Arbiter.WriteReplay], so that the arbiter's memory does not grow with the match's age.
	NoReplay bool

	// OnChecksum is told each checksum that a player sends, of the state at the start of a
	// frame. A referee compares them with its own. It is called by Poll.
	OnChecksum func(player rollback.PlayerHandle, frame rollback.Frame, checksum uint64)
	// Clock is the only source of time. The default is time.Now.
	Clock func() time.Time
}

// checkAccess reports bad keys, and any way in for strangers that Open has not asked for.
func (c *Config) checkAccess() error {
	var mistakes []error
	add := func(format string, args ...any) {
		mistakes = append(mistakes, fmt.Errorf("%w: %s", rollback.ErrInvalidRequest, fmt.Sprintf(format, args...)))
	}
	for handle, key := range c.Keys {
		if !handle.IsValidPlayerFor(min(c.Players, base.MaxPlayers)) || key == (rollback.SeatKey{}) {
			add("the key for handle %d is all zeros, or the handle is not 0 to %d", handle, c.Players-1)
		}
	}
	if missing := c.unguarded(); !c.Open && !missing.Empty() {
		add("Config.Keys has no key for the handles %v; give each the Key of its player's SeatToken, "+
			"or set Config.Open to let anyone who reaches the socket take them", missing)
	}
	if !c.Open && c.Spectators > 0 && c.MatchID == 0 {
		add("with Config.Spectators and no Config.MatchID, anyone who reaches the socket could watch; " +
			"give the arbiter and every session a random match ID, or set Config.Open")
	}
	return errors.Join(mistakes...)
}

// unguarded returns the handles that have no key.
func (c *Config) unguarded() (handles base.Set) {
	for handle := range min(c.Players, base.MaxPlayers) {
		if _, ok := c.Keys[rollback.PlayerHandle(handle)]; !ok {
			handles = handles.With(base.Handle(handle))
		}
	}
	return handles
}

// logKey is the same for each arbiter of a match.
func (c *Config) logKey() [32]byte {
	mac := hmac.New(sha256.New, c.Secret)
	for handle := range min(c.Players, base.MaxPlayers) {
		key := c.Keys[rollback.PlayerHandle(handle)]
		mac.Write(key[:])
	}
	return [32]byte(mac.Sum(nil))
}

// Arbiter serves one match. It is for one goroutine at a time.
type Arbiter struct {
	server *server.Server
	sock   socket.NonBlockingSocket
	clock  func() time.Time
	// err is set once the socket has been closed under it.
	err    error
	closed bool
	buf    [socket.MaxPacketSize]byte
}

// maxPacketsAPoll bounds the work of one poll. It is several frames of a full room's packets.
const maxPacketsAPoll = 8192

// New returns an arbiter that waits for its players. It borrows sock, and never closes it.
func New(sock socket.NonBlockingSocket, cfg Config) (*Arbiter, error) {
	a := &Arbiter{sock: sock, clock: cfg.Clock}
	if a.clock == nil {
		a.clock = time.Now
	}
	inner := server.Config{
		Players: cfg.Players, MatchID: cfg.MatchID, Tolerance: cfg.Tolerance, Spectators: cfg.Spectators,
		BroadcastDelay: cfg.BroadcastDelay, SnapshotLimit: cfg.SnapshotLimit, Send: a.send, Hosted: !cfg.Dedicated, KeepLog: !cfg.NoReplay,
		// The time tells an arbiter from those before it, and needs no store.
		Restartable: true, Epoch: uint32(a.clock().Unix()), Key: cfg.logKey(),
		Pauses: pause.Rules{Who: pause.Who(cfg.Pauses.Who), Count: cfg.Pauses.Count, Every: cfg.Pauses.Every, Longest: cfg.Pauses.Longest},
	}
	_, _ = rand.Read(inner.Secret[:]) // documented never to fail
	if cfg.OnChecksum != nil {
		inner.OnChecksum = func(handles base.Set, f base.Frame, sum uint64) {
			for handle := range handles.All() {
				cfg.OnChecksum(rollback.PlayerHandle(handle), rollback.Frame(f), sum)
			}
		}
	}
	var noSocket, err error
	if sock == nil {
		noSocket = fmt.Errorf("%w: the socket is nil; pass one such as socket.ListenUDP returns", rollback.ErrInvalidRequest)
	}
	inner.Keys = map[base.Handle]base.SeatKey{}
	for handle := range min(cfg.Players, base.MaxPlayers) {
		inner.Keys[base.Handle(handle)] = base.SeatKey(cfg.Keys[rollback.PlayerHandle(handle)])
	}
	a.server, err = server.New(inner, a.clock())
	if err = errors.Join(noSocket, cfg.checkAccess(), err); err != nil {
		return nil, err
	}
	return a, nil
}

func (a *Arbiter) send(to socket.Addr, packet []byte) { a.noteFailure(a.sock.SendTo(packet, to)) }

// noteFailure counts any error but a closed socket as a lost packet.
func (a *Arbiter) noteFailure(err error) {
	if err != nil && errors.Is(err, net.ErrClosed) {
		a.err = fmt.Errorf("%w: %w", rollback.ErrSocket, err)
	}
}

// Poll reads the socket, fills in the inputs that are late, and sends what is due. It never
// waits. Call it at least once a frame; every millisecond or two keeps the added latency lowest.
func (a *Arbiter) Poll() {
	if a.closed || a.err != nil {
		return
	}
	now := a.clock()
	for i := 0; i < maxPacketsAPoll && a.err == nil; i++ {
		size, from, err := a.sock.ReceiveFrom(a.buf[:])
		if errors.Is(err, socket.ErrNoPacket) {
			break
		}
		a.noteFailure(err)
		if err == nil && size >= 0 && size <= len(a.buf) {
			a.server.Handle(from, a.buf[:size], now)
		}
	}
	a.server.Tick(now)
}

// Done reports whether the match is over and everyone has been told: it has a result, the players have left,
// or none has been heard for a minute. A player who was away for the result has a minute, or the
// host's reconnect window, to come back for it. Done is also true after Close, or with an Err.
func (a *Arbiter) Done() bool { return a.closed || a.err != nil || a.server.Done() }

// Err is nil unless the socket was closed during the match.
func (a *Arbiter) Err() error { return a.err }

// Close ends the match now, with a best-effort goodbye. The socket stays open. Do not call it on one that is to be restarted.
func (a *Arbiter) Close() error {
	if !a.closed {
		a.closed = true
		a.server.Close(a.clock())
	}
	return nil
}

// DisconnectPlayer removes a player, with all who share its session. The seat cannot be taken again.
func (a *Arbiter) DisconnectPlayer(handle rollback.PlayerHandle) error {
	if !handle.IsValidPlayerFor(a.server.Players()) {
		return fmt.Errorf("%w: %d is not 0 to %d", rollback.ErrInvalidPlayerHandle, handle, a.server.Players()-1)
	}
	a.server.Kick(base.Handle(handle))
	return nil
}

// Stats is how a match is going.
type Stats struct {
	// ConfirmedFrame is the last frame for which every input is decided, or [rollback.NullFrame].
	ConfirmedFrame rollback.Frame
	// Players counts the handles that are being played, and Spectators those who watch.
	Players, Spectators int
	// Inputs counts those that came in time, and FilledInputs those that did not.
	Inputs, FilledInputs uint64
	// Bytes is the memory that its log, snapshots and messages take.
	Bytes int
}

// Stats returns how the match is going.
func (a *Arbiter) Stats() Stats {
	s := a.server.Stats()
	return Stats{
		ConfirmedFrame: rollback.Frame((s.Frame - 1).After(s.First)), Players: s.Players, Spectators: s.Spectators,
		Inputs: s.Inputs, FilledInputs: s.Filled, Bytes: s.Bytes,
	}
}
