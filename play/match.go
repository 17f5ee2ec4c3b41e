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
)

// Phase is where a Match stands.
type Phase uint8

// The phases.
const (
	Connecting Phase = iota // to the relay
	Lobby                   // waiting for players, or for them to be ready
	Loading                 // meeting them, or catching up with a match that is running
	Playing
	Paused   // for a player to return, or for the relay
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
	code   string
	// invitation is zero unless the relay is in a player's process.
	invitation invitation
	// returning is set if the seat was asked for by a ticket.
	returning bool
	// outOfTouch is set while the relay does not answer.
	outOfTouch bool

	// busy is held while the session is used, since a goroutine polls it while the game does not.
	busy sync.Mutex
	round[I, S]
	// writing is the replays that are being closed, and unwritten the error of one that is not whole.
	writing   sync.WaitGroup
	unwritten atomic.Pointer[error]
}

// Update plays the frames that are due by the clock, so it may be called at any rate. It calls input once for
// each frame and local player; a spectator needs none. It never waits.
func (m *Match[I, S]) Update(input func(rollback.PlayerHandle) I) {
	m.busy.Lock()
	defer m.busy.Unlock()
	if m.phase != Closed && m.client != nil {
		m.followRoom()
	}
	if m.session != nil {
		m.playDue(input)
	}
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
	if m.room.Code == "" || m.invitation.address == "" {
		return m.room.Code
	}
	return m.invitation.to(m.room.Code).String()
}

// Rejoined reports whether the seat is one that a ticket has taken back.
func (m *Match[I, S]) Rejoined() bool { return m.returning }

// OutOfTouch reports whether the relay has stopped answering, and is still being tried.
func (m *Match[I, S]) OutOfTouch() bool { return m.outOfTouch && m.phase != Closed }

// Result is that of the match, while it is Finished.
func (m *Match[I, S]) Result() (rollback.Result, bool) { return m.result, m.phase == Finished }

// Err is why the Match has closed, or why the last match was abandoned. It is nil after Leave or Close.
func (m *Match[I, S]) Err() error { return m.err }

// Warning is what has gone wrong beside the match, with the ticket, a replay or the announcement, or nil.
func (m *Match[I, S]) Warning() error {
	return errors.Join(m.wallet.trouble(), m.warning, *cmp.Or(m.unwritten.Load(), new(error)))
}

// Players lists those in the lobby, or those of the match, by handle. The slice is valid until the next Update.
func (m *Match[I, S]) Players() []Player { return m.cast.players }

// Events returns what has happened since the last call. The slice is valid until the next Update.
func (m *Match[I, S]) Events() []Event { return m.cast.drain() }

// Send gives a line of chat to the whole room, as [relay.Client.Send] does.
func (m *Match[I, S]) Send(text string) error {
	if m.client == nil {
		return invalid("there is no room to chat in")
	}
	return m.client.Send(text)
}

// Choose sets this player's choice for the next match, such as a character: at most 128 bytes of printable text.
func (m *Match[I, S]) Choose(choice string) error {
	if m.client == nil {
		return invalid("there is no lobby to choose in")
	}
	return m.client.SetData(choice)
}

// SetReady says whether this player wants the next match to start, in a game with Choices.
func (m *Match[I, S]) SetReady(ready bool) {
	if m.client != nil && m.phase <= Lobby {
		m.client.SetReady(ready)
	}
}

// Rematch goes from Finished to the lobby, for another match in the same room.
func (m *Match[I, S]) Rematch() {
	m.busy.Lock()
	defer m.busy.Unlock()
	switch {
	case m.phase != Finished || m.way == replaying:
	case m.way == offline:
		m.closeIf(m.startOffline())
	default:
		m.toLobby()
	}
}

// Use calls a function with the session, unless there is none, and the relay's client, which is nil offline.
// They are for what this package has no method for. The function must not keep them, nor drain their events.
func (m *Match[I, S]) Use(do func(rollback.Session[I, S], *relay.Client)) {
	m.busy.Lock()
	defer m.busy.Unlock()
	do(m.session, m.client)
}

// Leave is Close that gives up the seat also in a match, so that the others play on at once.
func (m *Match[I, S]) Leave() { m.end(true) }

// Close frees everything, and finishes any replay. In a match it keeps the seat for a while, as a crash would,
// since it also runs on a panic.
func (m *Match[I, S]) Close() { m.end(false) }

func (m *Match[I, S]) end(leave bool) {
	m.busy.Lock()
	if m.phase != Closed && (leave || m.phase == Lobby || m.phase == Finished) {
		m.giveUpSeat()
	}
	m.shut(nil)
	m.busy.Unlock()
	m.writing.Wait()
	m.wallet.wait()
}

func (m *Match[I, S]) giveUpSeat() {
	m.dropSession(true)
	if m.client != nil {
		m.client.Leave()
		if m.room.Code != "" || m.returning { // or the ticket is another room's
			m.wallet.discard()
		}
	}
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
	m.dropSession(false)
	if m.client != nil {
		m.warn(m.client.Close())
	}
	m.wallet.close()
	if m.own != nil {
		m.warn(m.own.close())
	}
}

func (m *Match[I, S]) warn(err error) {
	if err != nil {
		m.warning = err
	}
}
