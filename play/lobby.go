package play

import (
	"errors"
	"strings"
	"unicode"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/relay"
)

// What a player asks of its room. Whatever is refused, at once or by the relay, comes as an EventRefused.

var errNoRoom = invalid("there is no room")

// Room is the room as last known, with its settings and its host. It is zero until there is one, and must not be changed.
func (m *Match[I, S]) Room() relay.Room { return m.room }

// Send gives a line of chat, of at most 512 bytes, to the whole room. It reports false if that is refused,
// so that the game can keep the line. An empty one is not sent.
func (m *Match[I, S]) Send(text string) bool {
	text = oneLine(text)
	return text == "" || m.ask(func(c *relay.Client) error { return c.Send(text) })
}

// Choose sets this player's choice for the next match, such as a character: at most 128 bytes of printable text.
func (m *Match[I, S]) Choose(choice string) {
	m.ask(func(c *relay.Client) error { return c.SetData(choice) })
}

// SetReady says whether this player wants the next match to start, in a game with Choices. While Connecting it
// counts for a new seat only, so that a restart is no consent to a rematch.
func (m *Match[I, S]) SetReady(ready bool) {
	switch m.phase {
	case Connecting:
		m.readyOnEntry = ready
	case Lobby:
		m.client.SetReady(ready)
	}
}

// Start is the host's. The match starts once those who are there are ready, and others may join it in the Vacant seats.
func (m *Match[I, S]) Start() { m.ask((*relay.Client).Start) }

// Resize is the host's, and changes the number of players in the lobby.
func (m *Match[I, S]) Resize(players int) {
	settings := m.room.Settings
	settings.Players = players
	settings.Arbiter = settings.Arbiter || players > largestMesh
	m.ask(func(c *relay.Client) error { return c.SetSettings(settings) })
}

// Kick is the host's, and takes a player's seat away. With ban, the room refuses that player's address from then on.
func (m *Match[I, S]) Kick(player rollback.PlayerHandle, ban bool) {
	m.ask(func(c *relay.Client) error {
		if ban {
			return c.Ban(relay.Seat(player))
		}
		return c.Kick(relay.Seat(player))
	})
}

func (m *Match[I, S]) ask(request func(*relay.Client) error) (taken bool) {
	err := errNoRoom
	if m.client != nil {
		err = request(m.client)
	}
	if err != nil {
		m.cast.tell(Event{Kind: EventRefused, Text: refusal(err), Err: err})
	}
	return err == nil
}

// refusal is Explain for a request from within the room.
func refusal(err error) string {
	switch words := wordsFor(err); {
	case errors.Is(err, relay.ErrRoomFull):
		return "There would be no seat for somebody who is here"
	case errors.Is(err, relay.ErrMatchStarted):
		return "That can be changed only between matches"
	case words != "":
		return words
	}
	text := err.Error()
	if _, particulars, ok := strings.Cut(text, "invalid request: "); ok {
		text = particulars
	}
	return "That cannot be done: " + text
}

// oneLine makes what was typed or pasted fit to show to others.
func oneLine(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case base.UnsafeRune(r):
			return -1
		}
		return r
	}, text))
}

func fitName(name string) string {
	name = oneLine(name)
	return strings.ToValidUTF8(name[:min(len(name), relaywire.MaxName)], "")
}
