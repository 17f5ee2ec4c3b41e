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
	// Keys are exchanged for the first text, so a link without any pays nothing. peerKey is zero until then.
	peerKey  wire.TextKey
	keyAsked bool
	seal     Seal
	// waiting is those that came before the peer's key, of waitingBytes.
	waiting      []wire.Text
	waitingBytes int
	// missed counts, by seat, those that found no room since the last that did.
	missed [base.MaxSeats]int
	// said is set once one has been queued.
	said bool
}

// HasRoomForText reports whether SayText would queue one.
func (l *Link) HasRoomForText() bool {
	return l.waitingBytes < maxTextBacklog && (!l.Running() || !l.talking || l.Channel().Queued() < maxTextBacklog)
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

// SendTexts seals and sends those that wait, once we have the peer's key.
func (l *Link) SendTexts() {
	if len(l.waiting) == 0 || !l.Running() {
		return
	}
	if l.peerKey == (wire.TextKey{}) {
		if !l.keyAsked {
			l.Say(l.port.sealer.Public().Message(true))
		}
		l.keyAsked = true
		return
	}
	for _, text := range l.waiting {
		// A peer without a proper key has no way to read them.
		if sealed, err := l.port.sealer.Seal([]byte{byte(wire.MsgText)}, &l.seal, l.peerKey, text.Append(nil)); err == nil {
			l.Say(sealed)
		}
	}
	l.waiting = nil
	l.waitingBytes = 0
}

// HearTextKey takes the body of a MsgTextKey. An error means that the peer broke the protocol.
func (l *Link) HearTextKey(body []byte) error {
	key, asks, err := wire.ParseTextKey(body)
	if err != nil {
		return err
	}
	l.peerKey = key
	if asks {
		l.Say(l.port.sealer.Public().Message(false))
	}
	l.SendTexts()
	return nil
}

// OpenText reads the body of a MsgText. An error means that the peer broke the protocol.
func (l *Link) OpenText(body []byte) (wire.Text, error) {
	plain, err := l.port.sealer.Open(&l.seal, l.peerKey, body)
	if err != nil {
		return wire.Text{}, err
	}
	return wire.ParseText(plain)
}

// OwesText reports whether one may be under way, which a goodbye must not overtake.
func (l *Link) OwesText() bool { return l.said && (len(l.waiting) > 0 || l.Channel().Queued() > 0) }
