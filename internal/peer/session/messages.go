package session

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

// Send queues a text for the other players and the spectators. It leaves with the next poll.
func (s *Player) Send(text string) error {
	s.serviceAt = peer.AtOnce
	return s.chat.Send(text)
}

// hearText takes a player's text from the host.
func (s *Spectator) hearText(body []byte) {
	seat, text, err := wire.ParseText(body, base.MaxSeats)
	if err != nil {
		s.expelHost(err)
		return
	}
	s.tell(seat, contract.Event{Kind: contract.Message, Text: text})
}
