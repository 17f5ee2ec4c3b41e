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
// language, the same facts are in Phase, Players, Code, Result, Stats, Unfinished, Err and Warning.
func (m *Match[I, S]) Status() string { return m.standing() + m.offer() }

func (m *Match[I, S]) standing() string {
	switch {
	case m.phase == Closed && m.err == nil:
		return "You have left"
	case m.phase == Closed:
		return m.inWords(m.err)
	case m.heading != nowhere:
		return "Leaving"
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
		return m.loading().words("Loading", "Catching up")
	}
	return m.matchStatus()
}

func (m *Match[I, S]) lobbyStatus() string {
	missing := m.room.Players - len(m.cast.players)
	switch unready := m.cast.others(func(p *Player) bool { return !p.Ready || p.Presence != Present }); {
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

const (
	lostConnection = " lost the connection"
	stoppedPlaying = " stopped playing"
	left           = " left"
	reconnecting   = " will be right back"
)

// matchStatus names those whom the match waits for, or else all who are missing or late.
func (m *Match[I, S]) matchStatus() string {
	for _, p := range m.cast.players {
		if p.Presence == Awaited && p.Loading != (Progress{}) && !m.cast.awaitsAbsent() {
			return p.Loading.words("Waiting for "+p.Name+" to load", "Waiting for "+p.Name+" to catch up")
		}
	}
	for _, holdsUp := range [...]Presence{Awaited, Idle} {
		if names := m.cast.others(func(p *Player) bool { return p.Presence == holdsUp }); names != "" {
			return "Waiting for " + names + m.countdown(holdsUp)
		}
	}
	var text string
	switch {
	case m.phase == Paused && m.pause != nil:
		text = m.pause.words(m.now())
	case m.phase == Paused:
		return "Paused"
	}
	say := func(names, what string) {
		if names != "" && text != "" {
			text += ". "
		}
		if names != "" {
			text += names + what
		}
	}
	for _, p := range m.cast.players {
		if p.Loading != (Progress{}) && p.Presence != Left {
			say(p.Name, p.Loading.words(" is loading", " is catching up"))
		}
	}
	for _, why := range [...]string{reconnecting, lostConnection, stoppedPlaying, left} {
		say(m.cast.others(func(p *Player) bool { return m.cast.whyMissing(p) == why }), why)
	}
	if i := slices.IndexFunc(m.cast.players, isLagging); i >= 0 && slices.ContainsFunc(m.cast.players[i+1:], isLagging) {
		say(m.cast.names(func(p *Player) bool { return isLagging(*p) }), " have bad lines")
	} else if i >= 0 {
		say(m.cast.players[i].Name, " has a bad line")
	}
	return text
}

// whyMissing is empty for a player who is there.
func (c *cast) whyMissing(p *Player) string {
	switch why := c.out(p); {
	case p.Presence != Left && p.Loading != Progress{}:
	case p.Presence == Left && why != lostConnection:
		return left
	case p.Presence == Left || p.Presence == Away:
		return cmp.Or(why, lostConnection)
	}
	return ""
}

// awaitsAbsent reports whether the match is paused for somebody who is not on the way back.
func (c *cast) awaitsAbsent() bool {
	return slices.ContainsFunc(c.players, func(p Player) bool { return p.Presence == Awaited && p.Loading == Progress{} })
}

// words puts the figures after the phrase for the stage.
func (p Progress) words(receiving, playing string) string {
	switch {
	case p == Progress{}:
		return receiving
	case p.Played == 0:
		return fmt.Sprintf("%s: %d%%", receiving, int(100*p.Received))
	case p.Remaining == 0:
		return fmt.Sprintf("%s: %d%%", playing, int(100*p.Played))
	case p.Remaining < 100*time.Second:
		return fmt.Sprintf("%s: %d%%, about %.0f s", playing, int(100*p.Played), math.Ceil(p.Remaining.Seconds()))
	}
	return fmt.Sprintf("%s: %d%%, about %.0f min", playing, int(100*p.Played), p.Remaining.Minutes())
}

func isLagging(p Player) bool { return p.Lagging && p.Presence == Present }

// countdown is empty once an Idle player's time is up, since it is that player who steps out.
func (m *Match[I, S]) countdown(of Presence) string {
	var most time.Duration
	for _, p := range m.cast.players {
		if p.Presence == of && p.Loading == (Progress{}) {
			most = max(most, p.Until.Sub(m.now()))
		}
	}
	if most == 0 && of == Idle {
		return ""
	}
	return fmt.Sprintf(", %.0f s", math.Ceil(most.Seconds()))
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
	if gone := m.cast.others(func(p *Player) bool { return p.Presence == Left }); gone != "" {
		return text + ". " + gone + left
	}
	if ready := m.cast.others(func(p *Player) bool { return p.Ready }); ready != "" {
		return text + ". " + ready + " would play again"
	}
	return text
}

// troubles are tried in order.
var troubles = []struct {
	cause error
	words string
}{
	{errNoCode, "Type the room's code, which is 3 to 32 letters and digits, or paste its link"},
	{errBadLink, "That link leads to no room; ask the host for another"},
	{errBadInvitation, "That invitation is cut short or mistyped"},
	{errTooManyForSave, "The room has more seats than the saved match had"},
	{rollback.ErrIncompatibleReplay, "That file is of another version of the game"},
	{rollback.ErrReplayDamaged, "That file is damaged, or is no save or replay"},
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
	{relay.ErrStaleTicket, "You have no seat to go back to"},
	{relay.ErrUnreachable, "The server does not answer"},
	{relay.ErrWrongKey, "That is not the server that was expected"},
	{relay.ErrRelayFull, "The server is full"},
	{relay.ErrUnavailable, "The server is busy"},
	{relay.ErrRateLimited, "That was too much at once; wait a minute"},
	{relay.ErrDenied, "The server does not let you in"},
	{relay.ErrOtherVersion, "The room or the server has another version of the game"},
	{rollback.ErrIncompatiblePeer, "Another player has another version of the game, or has brought another save"},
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
