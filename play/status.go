package play

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
)

// Status says in plain English how things stand, or is empty while a match simply goes on. For another
// language, the same facts are in Phase, Players, Code, Result, Err and Warning.
func (m *Match[I, S]) Status() string {
	switch {
	case m.phase == Closed && m.err == nil:
		return "You have left"
	case m.phase == Closed:
		return m.inWords(m.err)
	case m.phase == Connecting:
		return "Connecting"
	case m.phase == Finished:
		return m.resultStatus()
	case m.outOfTouch:
		return "The server does not answer; still trying"
	case m.phase == Lobby && m.wallet.trouble() != nil:
		return m.lobbyStatus() + " (" + m.wallet.trouble().Error() + ")"
	case m.phase == Lobby:
		return m.lobbyStatus()
	case m.phase == Loading:
		return "Loading"
	}
	return m.matchStatus()
}

func (m *Match[I, S]) lobbyStatus() string {
	missing := m.room.Players - len(m.cast.players)
	switch unready := m.cast.names(func(p *Player) bool { return !p.Ready || p.Presence != Present }); {
	case missing > 0 && m.room.Public:
		return fmt.Sprintf("Looking for players: %d of %d", len(m.cast.players), m.room.Players)
	case missing > 0:
		return "Tell a friend: " + m.Code()
	case slices.ContainsFunc(m.cast.players, func(p Player) bool { return p.Local && !p.Ready }) && m.game.Choices:
		return "Get ready"
	case unready != "":
		return "Waiting for " + unready
	}
	return "Starting"
}

func (m *Match[I, S]) matchStatus() string {
	worst := Present
	for i := range m.cast.players {
		if p := &m.cast.players[i]; !p.Local && p.Presence != Vacant && worst != Awaited && (p.Presence == Awaited || worst != Idle && p.Presence != Present) {
			worst = p.Presence
		}
	}
	if worst == Present && m.phase == Playing {
		return ""
	}
	names := m.cast.names(func(p *Player) bool { return p.Presence == worst })
	switch worst {
	case Awaited:
		until := slices.MaxFunc(m.cast.players, func(a, b Player) int { return a.Until.Compare(b.Until) }).Until
		return fmt.Sprintf("Waiting for %s, %.0f s", names, math.Ceil(max(until.Sub(m.now()), time.Duration(0)).Seconds()))
	case Idle:
		return "Waiting for " + names
	case Away:
		return names + " lost the connection"
	case Left:
		return names + " left"
	}
	return "Paused"
}

var outcomeWords = map[rollback.Outcome]string{
	rollback.Agreed:      "The match is over",
	rollback.Forfeited:   "The match is over, by forfeit",
	rollback.Disputed:    "The match is over, but the players' games disagree on how",
	rollback.Unconfirmed: "The match is over, but the result could not be confirmed",
	rollback.Abandoned:   "The match was abandoned",
}

func (m *Match[I, S]) resultStatus() string {
	text := outcomeWords[m.result.Outcome]
	switch {
	case m.err != nil:
		return text + ". " + m.inWords(m.err)
	case m.way == replaying:
		return "The replay is over"
	case m.result.Away && m.result.Outcome.Trusted():
		text = "The match ended while you were away"
	}
	if left := m.cast.names(func(p *Player) bool { return p.Presence == Left }); left != "" {
		return text + ". " + left + " left"
	}
	if ready := m.cast.names(func(p *Player) bool { return p.Ready }); ready != "" {
		return text + ". " + ready + " would play again"
	}
	return text
}

// troubles are tried in order.
var troubles = []struct {
	cause error
	words string
}{
	{relay.ErrNoSuchRoom, "There is no room with that code"},
	{relay.ErrRoomFull, "That room is full"},
	{relay.ErrMatchStarted, "That match has begun without you"},
	{relay.ErrCodeTaken, "Somebody has a room with that code already"},
	{relay.ErrNotHost, "Only the host can do that"},
	{relay.ErrKicked, "The host has removed you"},
	{relay.ErrSeatReplaced, "Your seat is now played from another window"},
	{relay.ErrSeatLost, "You were away for too long, and your seat was given up"},
	{relay.ErrRoomClosed, "The room has closed"},
	{relay.ErrRoomLost, "The server has stopped, and the room is gone"},
	{relay.ErrUnreachable, "The server does not answer"},
	{relay.ErrWrongKey, "That is not the server that was expected"},
	{relay.ErrRelayFull, "The server is full"},
	{relay.ErrUnavailable, "The server is busy"},
	{relay.ErrRateLimited, "That was too much at once; wait a minute"},
	{relay.ErrDenied, "The server does not let you in"},
	{relay.ErrOtherVersion, "The room or the server has another version of the game"},
	{rollback.ErrIncompatiblePeer, "Another player has another version of the game"},
	{rollback.ErrMismatchedChecksum, "Your game does not agree with the others'"},
	{rollback.ErrMatchGone, "Nobody was left to go on with it"},
	{rollback.ErrRefused, "It has gone on without you"},
	{rollback.ErrSyncTimeout, "The other players did not answer in time"},
	{rollback.ErrHostLost, "The connection to the players is lost"},
	{rollback.ErrSpectatorTooFarBehind, "Your connection could not keep up"},
}

// Explain puts an error into a player's words, as Status does. Any that has none is the programmer's, and is shown as it is.
func Explain(err error) string { return cmp.Or(wordsFor(err), fmt.Sprint(err)) }

func wordsFor(err error) string {
	for _, t := range troubles {
		if errors.Is(err, t.cause) {
			return t.words
		}
	}
	return ""
}

func (m *Match[I, S]) inWords(err error) string {
	if m.invitation.address != "" {
		return strings.Replace(Explain(err), "The server", "The host's game", 1)
	}
	return Explain(err)
}

// refusal is Explain for a request from within the room.
func refusal(err error) string {
	switch {
	case errors.Is(err, relay.ErrRoomFull):
		return "There would be no seat for somebody who is here"
	case errors.Is(err, relay.ErrMatchStarted):
		return "That can be changed only between matches"
	}
	return cmp.Or(wordsFor(err), "That cannot be done now")
}
