package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
)

// Step is what a player can do about a Trouble.
type Step string

// The steps.
const (
	NoStep    Step = ""
	TryAgain  Step = "again" // do the same once more, which also takes a held seat back
	WatchRoom Step = "watch"
	FindRoom  Step = "quick"
)

// Trouble is a failure in a player's words. The library's errors are for programmers.
type Trouble struct {
	Text string
	Next Step
}

// explanations are tried in order. ROOM and PLAYER stand for the code and for whom we awaited.
var explanations = []struct {
	cause error
	Trouble
}{
	{relay.ErrNoSuchRoom, Trouble{"There is no room ROOM. Check the code, or ask the host for a new link.", FindRoom}},
	{relay.ErrRoomFull, Trouble{"Room ROOM is full.", WatchRoom}},
	{relay.ErrMatchStarted, Trouble{"The match in room ROOM has begun without you.", WatchRoom}},
	{relay.ErrCodeTaken, Trouble{"Somebody has room ROOM already. Choose another code.", NoStep}},
	{relay.ErrKicked, Trouble{"The host has removed you from room ROOM.", FindRoom}},
	{relay.ErrSeatReplaced, Trouble{"Your seat is now played from another window.", NoStep}},
	{relay.ErrSeatLost, Trouble{"You were away for too long, and room ROOM gave your seat up.", TryAgain}},
	{relay.ErrRoomClosed, Trouble{"Room ROOM has closed.", FindRoom}},
	{relay.ErrRoomLost, Trouble{"The server was stopped or restarted, and room ROOM is gone.", FindRoom}},
	{relay.ErrUnreachable, Trouble{"The server does not answer. Check your connection.", TryAgain}},
	{relay.ErrWrongKey, Trouble{"That is not the server that you were told to expect.", NoStep}},
	{relay.ErrRelayFull, Trouble{"The server is full just now.", TryAgain}},
	{relay.ErrUnavailable, Trouble{"The server is busy just now.", TryAgain}},
	{relay.ErrRateLimited, Trouble{"That was too much at once. Wait a moment.", TryAgain}},
	{relay.ErrDenied, Trouble{"The server does not let you in.", NoStep}},
	{relay.ErrNotHost, Trouble{"Only the host can do that.", NoStep}},
	{relay.ErrOtherVersion, Trouble{"A player or the server has another version of the game. All need the latest.", NoStep}},
	{rollback.ErrIncompatiblePeer, Trouble{"Not everyone has the same version of the game. Get the latest.", NoStep}},
	{rollback.ErrReconnectTimeout, Trouble{"PLAYER did not come back, so the match is over.", FindRoom}},
	{rollback.ErrMatchGone, Trouble{"Everyone has left the match.", FindRoom}},
	{rollback.ErrSyncTimeout, Trouble{"The other players did not answer in time.", TryAgain}},
	{rollback.ErrRefused, Trouble{"The match has gone on without you.", WatchRoom}},
	{rollback.ErrSpectatorTooFarBehind, Trouble{"Your connection could not keep up with the match.", TryAgain}},
	{rollback.ErrMismatchedChecksum, Trouble{"Your game no longer agrees with the others'.", TryAgain}},
}

// Explain puts an error into a player's words, and reports whether it knows it.
func Explain(err error) (Trouble, bool) {
	for _, e := range explanations {
		if errors.Is(err, e.cause) {
			return e.Trouble, true
		}
	}
	return Trouble{"Something went wrong.", TryAgain}, false
}

// Trouble is Explain for Err, with the room's code and the players' names.
func (c *Client) Trouble() (Trouble, bool) {
	t, known := Explain(c.err)
	if errors.Is(c.err, relay.ErrRoomFull) && c.cfg.Role == Watch {
		t = Trouble{"Room ROOM has no space for another spectator.", TryAgain}
	}
	code := cmp.Or(c.room.Code, c.cfg.Code)
	t.Text = strings.NewReplacer("ROOM", code, "PLAYER", cmp.Or(c.names(c.hud.awaited), "A player")).Replace(t.Text)
	return t, known
}

var linkInText = regexp.MustCompile(`(?i)[?&]room=[\w%+-]*`)

// ParseInvite returns the room's code from what was typed or pasted: a code, or a
// link with whatever a messenger has put round it. Its error is for the player.
func ParseInvite(text string) (string, error) {
	if link := linkInText.FindString(text); link != "" {
		text, _ = url.QueryUnescape(link[len("?room="):]) // empty if it is damaged
	} else if strings.Contains(text, "/") {
		return "", errors.New("that link leads to no room; ask the host for the one that the lobby shows")
	}
	code, err := relay.ParseCode(strings.Trim(text, " \t\r\n.\"'“”"))
	if err != nil {
		return "", errors.New("type the room's code, which is 3 to 32 letters and digits, or paste its link")
	}
	return code, nil
}

// CleanText makes what was typed fit to send: one line of at most so many bytes.
func CleanText(text string, most int) string {
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return -1
		}
		return r
	}, text))
	return strings.ToValidUTF8(text[:min(len(text), most)], "")
}

const stopped = " has stopped playing"

// farewell says why a player is out of the match. One who is still in the room has not left.
func farewell(name string, reason rollback.DisconnectReason, inRoom bool) string {
	switch reason {
	case rollback.DisconnectRestarted:
		return name + " is reconnecting"
	case rollback.DisconnectLeft, rollback.DisconnectKicked:
		if inRoom {
			return name + stopped
		}
		return name + " left"
	}
	return name + " lost the connection"
}

// detour says why a rival's packets go through the relay.
func detour(name string, why error) string {
	reason, ok := strings.CutPrefix(why.Error(), "direct: ")
	if !ok {
		reason = "the direct link failed"
	}
	return fmt.Sprintf("%s is reached through the relay: %s", name, reason)
}
