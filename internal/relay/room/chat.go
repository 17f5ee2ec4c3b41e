package room

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/relay/relaywire"
)

const (
	// A text is kept for members who are out of touch: until their seats would have
	// expired, or keptTextBytes have followed it.
	textLife      = relaywire.ResultHold + 10*time.Second
	keptTextBytes = 128 << 10
	// savedTextBytes bounds the texts in a room's record.
	savedTextBytes = 32 << 10
	// chatBacklog stops texts from being queued for a link that is slow, so that
	// they never cost it the space for the room's changes.
	chatBacklog = 8 << 10
	// epochShift makes a node's first text number of its epoch.
	epochShift = 20
)

// chat holds a room's latest texts.
//
// A node without its directory passes on texts that a successor may never have. So a
// successor's numbers begin far above its predecessor's, and a member who comes with
// one from between the two shows that texts were lost.
type chat struct {
	last  relaywire.TextNumber
	texts []text
	bytes int // of their messages

	// first is the least number that this node gives, if it has taken the room over.
	first relaywire.TextNumber
	// restored is the last number in the record, and lost the highest after it that a member had.
	restored, lost relaywire.TextNumber
}

type text struct {
	at      time.Duration
	after   relaywire.TextNumber // that of the text before it
	said    *relaywire.Said
	message []byte // said, encoded once for all members
}

// reader is a member's place in the chat.
type reader struct {
	said uint32 // the Count of its process's last Say
	// heard is the last text sent on its link, acked the last that is known to have
	// arrived, and firstHeard the last that is not for its process.
	heard, acked, firstHeard relaywire.TextNumber
	// brought is the last text that it has from the room's earlier nodes, or was told it lacks.
	brought relaywire.TextNumber
}

func (c *chat) newReader() reader {
	return reader{heard: c.last, acked: c.last, firstHeard: c.last, brought: c.first}
}

// resume takes the number of the last text that a member's process has.
func (c *chat) resume(r *reader, heard relaywire.TextNumber) {
	heard = max(heard, r.firstHeard)
	if heard < c.first {
		r.brought = heard
		if heard > c.restored {
			c.lost = max(c.lost, heard)
		}
	}
	r.heard = min(heard, c.last)
	r.acked = max(r.acked, r.heard)
}

func (c *chat) add(now time.Duration, said *relaywire.Said) {
	t := text{at: now, after: c.last, said: said, message: relaywire.Encode(said)}
	c.texts = append(c.texts, t)
	c.bytes += len(t.message)
	c.last = said.Number
	c.expire(now)
}

func (c *chat) expire(now time.Duration) {
	for len(c.texts) > 0 && (c.bytes > keptTextBytes || now-c.texts[0].at >= textLife) {
		c.bytes -= len(c.texts[0].message)
		c.texts[0] = text{}
		c.texts = c.texts[1:]
	}
}

// following returns the kept texts after a number.
func (c *chat) following(n relaywire.TextNumber) []text {
	i, _ := slices.BinarySearchFunc(c.texts, n+1, func(t text, n relaywire.TextNumber) int { return cmp.Compare(t.said.Number, n) })
	return c.texts[i:]
}

// unacknowledged returns the texts that some member may lack, as far as a record has space,
// and the number of the one before them.
func (r *room) unacknowledged() (messages []*relaywire.Said, after relaywire.TextNumber) {
	acked := r.chat.last
	for _, m := range r.members {
		acked = min(acked, m.acked)
	}
	bytes := 0
	for _, t := range slices.Backward(r.chat.following(acked)) {
		bytes += len(t.message)
		if bytes > savedTextBytes {
			break
		}
		messages = append(messages, t.said)
		after = t.after
	}
	slices.Reverse(messages)
	return messages, after
}

// Say passes a text on to every member, unless it is a repeat, or over the audience's limit.
func (m *Member) Say(now time.Duration, say *relaywire.Say) {
	if say.Count <= m.said {
		return
	}
	if !m.maySay(now) {
		tell([]*Member{m}, &relaywire.Unsaid{Count: say.Count})
		return
	}
	r, c := m.room, &m.room.chat
	m.said = say.Count
	c.add(now, &relaywire.Said{Number: max(c.last+1, c.first), From: m.state, Process: uint32(m.process), Say: *say})
	r.changed()
	r.deliver()
}

// deliverTexts sends the texts that the member lacks, as far as its link has space, and
// says where some are no longer kept.
func (m *Member) deliverTexts() {
	c := &m.room.chat
	if m.link.Backlog() == 0 {
		m.acked = max(m.acked, m.heard)
	}
	if m.brought < c.lost {
		m.brought = c.lost
		m.link.Send(relaywire.Encode(&relaywire.Missed{}))
	}
	for m.heard < c.last && m.link.Backlog() < chatBacklog {
		switch next := c.following(m.heard); {
		case len(next) == 0:
			m.skipTo(c.last)
		case next[0].after > m.heard:
			m.skipTo(next[0].after)
		default:
			m.link.Send(next[0].message)
			m.heard = next[0].said.Number
		}
	}
}

func (m *Member) skipTo(n relaywire.TextNumber) {
	m.heard = n
	m.link.Send(relaywire.Encode(&relaywire.Missed{Through: n}))
}
