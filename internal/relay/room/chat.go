package room

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

const (
	// A text is kept for members who are out of touch: until their seats would have
	// expired, or keptTexts have followed it.
	textLife  = relaywire.LinkTimeout + relaywire.SeatHold + 10*time.Second
	keptTexts = 128
	// savedTexts go into a room's record, for those that are in flight when a node dies.
	savedTexts = 16
	// chatBacklog stops texts from being queued for a link that is slow, so that
	// they never cost it the space for the room's changes.
	chatBacklog = 8 << 10
)

// chat holds a room's latest texts.
type chat struct {
	count uint32 // the Number of the last
	texts []text
}

type text struct {
	at      time.Duration
	said    *relaywire.Said
	message []byte // said, encoded once for all members
}

func (c *chat) add(now time.Duration, said *relaywire.Said) {
	if len(c.texts) == keptTexts {
		c.texts = slices.Delete(c.texts, 0, 1)
	}
	c.texts = append(c.texts, text{now, said, relaywire.Encode(said)})
}

func (c *chat) expire(now time.Duration) {
	c.texts = slices.DeleteFunc(c.texts, func(t text) bool { return now-t.at >= textLife })
}

func (c *chat) last(most int) (messages []*relaywire.Said) {
	for _, t := range c.texts[max(len(c.texts)-most, 0):] {
		messages = append(messages, t.said)
	}
	return messages
}

// Say passes a text on to every member, unless it is a repeat or from the audience.
func (m *Member) Say(now time.Duration, say *relaywire.Say) {
	if say.Count <= m.said || m.state.Seat.InAudience() {
		return
	}
	r, c := m.room, &m.room.chat
	m.said = say.Count
	c.count++
	c.add(now, &relaywire.Said{Number: c.count, From: m.state, Say: *say})
	r.changed()
	for _, other := range r.members {
		other.Deliver()
	}
}

// Deliver sends the texts that the member lacks, as far as its link has space.
// The link calls it again as that frees up.
func (m *Member) Deliver() {
	c := &m.room.chat
	for m.link != nil && m.heard != c.count && m.link.Backlog() < chatBacklog {
		behind := min(c.count-m.heard, uint32(len(c.texts)))
		if behind == 0 {
			m.heard = c.count
			return
		}
		m.link.Send(c.texts[len(c.texts)-int(behind)].message)
		m.heard = c.count - behind + 1
	}
}
