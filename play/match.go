package play

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/socket"
)

// Phase is where a Match stands.
type Phase uint8

// The phases.
const (
	Connecting Phase = iota // to the relay
	Lobby                   // waiting for players, or for them to be ready
	Loading                 // meeting them, or catching up with a match that is running
	Playing
	Paused   // by a player, for a player to return, or for the relay
	Finished // see Result; Rematch leads to the lobby
	Closed   // see Err
)

func (p Phase) String() string {
	if names := [...]string{"connecting", "lobby", "loading", "playing", "paused", "finished", "closed"}; int(p) < len(names) {
		return names[p]
	}
	return fmt.Sprintf("Phase(%d)", p)
}

// Match is a seat in a room, from the lobby through any number of matches. Use it from one goroutine at a
// time. Step and the input function may call the methods that only read, and no others.
type Match[I, S any] struct {
	game    Game[I, S]
	options Options
	way     way
	now     func() time.Time

	phase Phase
	err   error
	// warning is what has gone wrong beside the match.
	warning error
	cast    cast

	// client is nil offline, and own unless the relay is in this process.
	client *relay.Client
	config relay.Config
	own    *ownRelay
	wallet *wallet
	room   relay.Room
	// sock is the sessions', from the first one on.
	sock      socket.NonBlockingSocket
	relayPing time.Duration
	// invitation is the room that was asked for. It has an address if the relay is in a player's process.
	invitation invitation
	// returning is set if the seat was asked for by a ticket.
	returning bool
	// readyOnEntry is what SetReady has said while Connecting.
	readyOnEntry bool
	// measureAt is when the figures are due.
	measureAt time.Time
	// outOfTouch is set while the relay does not answer.
	outOfTouch bool

	// next is what we would begin a match with. nextChanged says that it was set during this one, for the one after.
	next        start
	nextChanged bool
	saver       *saver
	// autosavedAt is when the autosave was made, or zero without one. autosaved says that it is of this room's last match.
	autosavedAt time.Time
	autosaved   bool
	// unsaved and notAutosaved are why the last of each kind of save has failed.
	unsaved, notAutosaved error

	// busy is held while the session is used, since a goroutine polls it while the game does not.
	busy sync.Mutex
	round[I, S]
	// writing is the replays that are being closed, and unwritten the error of one that is not whole.
	writing   sync.WaitGroup
	unwritten atomic.Pointer[error]
}

// Update plays the frames that are due by the clock, so it may be called at any rate. It calls input once for
// each frame and local player; a spectator needs none. An input with once fields is read once in each call
// instead, so it can say which keys have just been pressed. It never waits.
func (m *Match[I, S]) Update(input func(rollback.PlayerHandle) I) {
	m.busy.Lock()
	defer m.busy.Unlock()
	if m.phase == Connecting && m.client == nil {
		m.closeIf(m.enter())
	}
	if m.phase != Closed && m.client != nil {
		m.followRoom()
	}
	now := m.now()
	if m.session != nil {
		input = m.readPads(input)
	}
	if m.session != nil {
		m.playDue(now, input)
	}
	m.measure(now)
	m.hearWrites(now)
	m.autosave(now)
}

// Phase returns where the match stands.
func (m *Match[I, S]) Phase() Phase { return m.phase }

// State is the game's state, to be drawn and not changed. It is nil until a match has one, and stays while that is Finished.
func (m *Match[I, S]) State() *S {
	if m.phase < Playing || m.phase == Closed || m.result.Away {
		return nil
	}
	return m.state
}

// Code is what the others give to Join or Watch, or empty until there is a room. With a relay in the host's
// process it is a long invitation, which holds its address and key.
func (m *Match[I, S]) Code() string {
	v := m.invitation
	v.code = m.room.Code
	return v.String()
}

// Rejoined reports whether the seat is one that a ticket has taken back.
func (m *Match[I, S]) Rejoined() bool { return m.returning }

// OutOfTouch reports whether the relay has stopped answering, and is still being tried.
func (m *Match[I, S]) OutOfTouch() bool { return m.outOfTouch && m.phase != Closed }

// Result is that of the match, while it is Finished.
func (m *Match[I, S]) Result() (rollback.Result, bool) { return m.result, m.phase == Finished }

// Err is why the Match has closed, or why the last match was abandoned. It is nil after Leave or Close.
func (m *Match[I, S]) Err() error { return m.err }

// Warning is what has gone wrong beside the match, with the ticket, a save, a replay or the announcement, or nil.
func (m *Match[I, S]) Warning() error {
	return errors.Join(m.wallet.trouble(), m.warning, m.unsaved, m.notAutosaved, *cmp.Or(m.unwritten.Load(), new(error)))
}

// Players lists those in the lobby, or those of the match, by handle. The slice is valid until the next Update.
func (m *Match[I, S]) Players() []Player { return m.cast.players }

// Events returns what has happened since the last call.
func (m *Match[I, S]) Events() []Event { return m.cast.drain() }

// Rematch goes from Finished to the lobby, for another match in the same room. It also ends a match that
// every other player has left, and otherwise does nothing.
func (m *Match[I, S]) Rematch() {
	m.busy.Lock()
	defer m.busy.Unlock()
	switch {
	case (m.phase == Playing || m.phase == Paused && m.pause != nil) && m.cast.alone():
		m.sayGoodbye(toLobby)
	case m.phase != Finished || m.way == replaying:
	case m.way == offline:
		m.closeIf(m.startOffline())
	default:
		m.toLobby()
	}
}

// Use calls a function with the session, unless there is none, and the relay's client, which is nil offline.
// They are for effects.Queue.Update, and whatever has no method here. The function must not keep them, nor drain their events.
func (m *Match[I, S]) Use(do func(rollback.Session[I, S], *relay.Client)) {
	m.busy.Lock()
	defer m.busy.Unlock()
	do(m.session, m.client)
}

// Leave gives up the seat, also in a match, so that the others play on at once. There it says goodbye first: the
// phase is Closed after a round trip of Updates, or 5 s at most. Close may follow at once, and sends that without a resend.
func (m *Match[I, S]) Leave() {
	m.busy.Lock()
	defer m.busy.Unlock()
	if m.phase != Closed && !m.sayGoodbye(toExit) {
		m.giveUpSeat()
	}
}

// Close frees everything, and finishes any replay or save. In a match, unless Leave came first, it keeps the seat for a
// while as a crash would, since it also runs on a panic.
func (m *Match[I, S]) Close() {
	m.busy.Lock()
	if m.phase != Closed && (m.heading != nowhere || m.phase == Lobby || m.phase == Finished) {
		m.giveUpSeat()
	}
	m.shut(nil)
	m.busy.Unlock()
	m.writing.Wait()
	m.saver.wait()
	m.hearWrites(m.now())
	m.wallet.wait()
}

// sayGoodbye starts the session's orderly exit, if it plays with others.
func (m *Match[I, S]) sayGoodbye(then heading) bool {
	player, plays := m.session.(*rollback.P2PSession[I, S])
	if !plays || m.client == nil || m.phase < Playing {
		return false
	}
	m.heading = max(m.heading, then)
	player.Leave()
	return true
}

func (m *Match[I, S]) giveUpSeat() {
	if m.session != nil || m.heading != nowhere {
		m.dropAutosave()
	}
	m.dropSession(true)
	if m.client != nil {
		m.client.Leave()
		if m.room.Code != "" || m.returning { // or the ticket is another room's
			m.wallet.discard()
		}
	}
	m.shut(nil)
}

func (m *Match[I, S]) closeIf(err error) {
	if err != nil {
		m.shut(err)
	}
}

// shut goes to Closed. A session says no goodbye, so the others wait for its player.
func (m *Match[I, S]) shut(cause error) {
	if m.phase == Closed {
		return
	}
	m.phase = Closed
	m.err = m.game.explain(cause)
	if !errors.Is(cause, rollback.ErrSerialization) { // or the state is not to be trusted
		m.autosaveNow()
	}
	m.dropSession(false)
	if m.client != nil {
		m.warn(m.client.Close())
	}
	m.wallet.close(m.saver.pending(autosaveFile))
	if m.own != nil {
		m.warn(m.own.close())
	}
}

func (m *Match[I, S]) warn(err error) {
	if err != nil {
		m.warning = err
	}
}
