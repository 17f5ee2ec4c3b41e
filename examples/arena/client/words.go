package client

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/play"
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

// steps say what can be done about a failure. For any other, nothing can.
var steps = map[Step][]error{
	FindRoom:  {relay.ErrNoSuchRoom, relay.ErrKicked, relay.ErrRoomClosed, relay.ErrRoomLost},
	WatchRoom: {relay.ErrRoomFull, relay.ErrMatchStarted, rollback.ErrRefused},
	TryAgain: {
		relay.ErrSeatLost, relay.ErrUnreachable, relay.ErrRelayFull, relay.ErrUnavailable, relay.ErrRateLimited,
		rollback.ErrSyncTimeout, rollback.ErrSpectatorTooFarBehind, rollback.ErrMismatchedChecksum,
	},
}

// Trouble is Err for a player.
func (c *Client) Trouble() Trouble { return c.hud.trouble }

func (c *Client) troubleOf(err error) Trouble {
	t := Trouble{Text: play.Explain(err) + "."}
	for _, step := range []Step{TryAgain, WatchRoom, FindRoom} {
		if slices.ContainsFunc(steps[step], func(cause error) bool { return errors.Is(err, cause) }) {
			t.Next = step
		}
	}
	if t.Next == WatchRoom && c.cfg.Role == Watch {
		t.Next = TryAgain
	}
	return t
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

// detour says why a rival's packets go through the relay.
func detour(name string, why error) string {
	reason, ok := strings.CutPrefix(why.Error(), "direct: ")
	if !ok {
		reason = "the direct link failed"
	}
	return fmt.Sprintf("%s is reached through the relay: %s", name, reason)
}
