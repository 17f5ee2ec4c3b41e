package session

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// maxTextBacklog stops texts from filling a channel whose peer takes nothing. One
// that is merely out of touch gets minutes of the longest, at the highest rate.
const maxTextBacklog = 1 << 20

// texts is the players' texts on a link between peers.
type texts struct {
	seal Seal
	// waiting is those that came before the handshake gave us the peer's key, of waitingBytes.
	waiting      []wire.Text
	waitingBytes int
	// missed counts, by seat, those that found no room since the last that did.
	missed [base.MaxSeats]int
	// said is set once one has been queued.
	said bool
}

// HasRoomForText reports whether SayText would queue one.
func (l *Link) HasRoomForText() bool {
	if l.Running() {
		return l.Channel().Queued() < maxTextBacklog
	}
	return l.waitingBytes < maxTextBacklog
}

// SayText queues a seat's text, sealed, unless the link is closed. If there is no room, the peer
// is told of the gap with that seat's next text.
func (l *Link) SayText(from base.Handle, text string) {
	switch {
	case l.Closed():
	case !l.HasRoomForText():
		l.missed[from]++
	default:
		l.waiting = append(l.waiting, wire.Text{Seat: from, Missed: l.missed[from], Text: text})
		l.waitingBytes += len(text) + 64
		l.missed[from] = 0
		l.said = true
		l.talking = true
		l.SendTexts()
	}
}

// SendTexts seals and sends those that wait, once the handshake is finished.
func (l *Link) SendTexts() {
	if len(l.waiting) == 0 || !l.Running() {
		return
	}
	for _, text := range l.waiting {
		// A peer without a proper key has no way to read them.
		if sealed, err := l.port.sealer.Seal([]byte{byte(wire.MsgText)}, &l.seal, l.Peer.TextKey, text.Append(nil)); err == nil {
			l.Say(sealed)
		}
	}
	l.waiting = nil
	l.waitingBytes = 0
}

// OpenText reads the body of a MsgText. An error means that the peer broke the protocol.
func (l *Link) OpenText(body []byte) (wire.Text, error) {
	plain, err := l.port.sealer.Open(&l.seal, l.Peer.TextKey, body)
	if err != nil {
		return wire.Text{}, err
	}
	return wire.ParseText(plain)
}

// OwesText reports whether one may be under way, which a goodbye must not overtake.
func (l *Link) OwesText() bool { return l.said && (len(l.waiting) > 0 || l.Channel().Queued() > 0) }
