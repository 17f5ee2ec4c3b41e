package server

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/link/wire"
)

// How the players' texts get to everyone, whatever becomes of their links.

const (
	// chatLimit bounds the bytes of the texts that are kept for those who are away. Each counts chatOverhead besides.
	chatLimit    = 1 << 20
	chatOverhead = 32
	// A client is sent chatsPerTick, while it has less than chatBacklog unacknowledged.
	chatsPerTick = 16
	chatBacklog  = 64 << 10
	// firstChats is how many a seat may send at the start. It saves up for the backlog of an outage.
	firstChats = 32
)

// chatRate is a little more than that at which a session accepts texts.
var chatRate = ratelimit.Every(200*time.Millisecond, wire.MaxUnsentChat+wire.KeptChat+firstChats)

// chatLog is the newest texts, in the order that they came.
type chatLog struct {
	// messages starts at serial first.
	messages [][]byte
	first    int
	size     int
	// before is each seat's last text before those, and newest its last of all.
	before, newest []wire.ChatCount
}

func (l *chatLog) end() int { return l.first + len(l.messages) }

func (l *chatLog) add(chat *wire.Chat) {
	message := chat.Message()
	l.newest[chat.Seat] = chat.ChatCount
	l.messages = append(l.messages, message)
	l.size += len(message) + chatOverhead
	for l.size > chatLimit {
		oldest, _ := wire.ParseChat(l.messages[0][1:], base.MaxPlayers) // our own encoding
		l.before[oldest.Seat] = oldest.ChatCount
		l.size -= len(l.messages[0]) + chatOverhead
		l.messages[0] = nil
		l.messages = l.messages[1:]
		l.first++
	}
}

// chatter is one client's place in the texts.
type chatter struct {
	// nextChat is the serial of the next that it is sent.
	nextChat int
	// taken is the count of its own newest text, until it has been told that.
	taken int
	// here is set once its mark has come.
	here bool
}

// hearChat takes a text, unless an earlier link brought it. One beyond the rate is dropped, and its readers find a gap.
func (s *Server) hearChat(c *client, body []byte) error {
	chat, err := wire.ParseChat(body, s.cfg.Players)
	if err != nil || !c.plays() {
		return err
	}
	chat.Seat = c.Handles.First()
	if chat.Kind != wire.ChatText {
		if chat.Kind == wire.ChatHere && !c.here {
			c.here = true
			s.chats.add(&chat)
		}
		return nil
	}
	c.taken = chat.Count
	newest := s.chats.newest[chat.Seat]
	if (chat.Stream != newest.Stream || chat.Count > newest.Count) && c.seat().chats.Take(s.now, chatRate, 1) {
		s.chats.add(&chat)
	}
	return nil
}

// closeChat marks the end of the texts of a seat's session, if it has been here.
func (s *Server) closeChat(seat base.Handle) {
	if newest := s.chats.newest[seat]; newest.Stream != 0 && s.seats[seat].gone == base.Present {
		s.chats.add(&wire.Chat{Kind: wire.ChatGone, Seat: seat, ChatCount: newest})
	}
}

// openChat chooses where the texts of a client that has just been admitted begin. early says that it is
// the first in its seat, and in time for the start: it is owed what the others have said while they waited.
func (s *Server) openChat(c *client, early bool) {
	switch l := &s.chats; {
	case c.Chat.Known && c.Chat.Epoch == s.cfg.Epoch && c.Chat.Serial >= l.first && c.Chat.Serial <= l.end():
		c.chatFrom(c.Chat.Serial, l.before)
	case c.Chat.Known || early:
		c.chatFrom(l.first, l.before)
	default:
		c.chatFrom(l.end(), l.newest)
	}
}

func (c *client) chatFrom(serial int, before []wire.ChatCount) {
	c.nextChat = serial
	c.say(wire.ChatFrom{Serial: serial, Before: before}.Message())
}

// passChats sends a client its share of the texts that it lacks.
func (s *Server) passChats(c *client) {
	l := &s.chats
	if c.taken > 0 {
		c.say(wire.ChatTaken(c.taken))
		c.taken = 0
	}
	for i := 0; i < chatsPerTick && c.lacksChats() && c.Channel().Queued() < chatBacklog; i++ {
		if c.nextChat < l.first {
			c.chatFrom(l.first, l.before)
		}
		c.say(l.messages[c.nextChat-l.first])
		c.nextChat++
	}
}

func (c *client) lacksChats() bool { return c.inside() && c.nextChat < c.server.chats.end() }
