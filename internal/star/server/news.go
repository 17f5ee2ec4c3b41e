package server

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/wire"
)

// news is what the sessions are told of each other.
type news struct {
	wire.ArbiterNews
	encoded []byte
	// regrouped is set when Seats has changed.
	regrouped bool

	// page is the newest of the players' lines, which ends before the handle pageEnd. pages counts them, and the next is due at pageAt.
	page           wire.Lines
	pageEnd, pages int
	pageAt         time.Duration
}

// sendNews renews the news whenever somebody comes, goes or falls silent, and each player's line once a second.
func (s *Server) sendNews() {
	b := &s.news
	if s.now >= b.pageAt {
		s.turnPage()
	}
	var silent base.Set
	present := s.writer.Present()
	for handle := range present.Minus(s.verdict.finished).All() {
		// The match's clock leaves out a time in which we heard nobody.
		if seat := &s.seats[handle]; s.clock.time-seat.lastInput >= s.settings.Notify {
			silent = silent.With(handle)
		}
	}
	s.updateHost()
	claimed := s.verdict.witness.Claimed()
	if b.encoded != nil && !b.regrouped && silent == b.Silent && present == b.Present && s.cfg.Host == b.Host && claimed == b.Claimed {
		return
	}
	b.regrouped = false
	b.ArbiterNews = wire.ArbiterNews{Host: s.cfg.Host, Present: present, Silent: silent, Claimed: claimed, Seats: b.Seats[:0]}
	for handle := range s.everyone().All() {
		b.Seats = append(b.Seats, s.seats[handle].group.First())
	}
	b.encoded = b.Append(b.encoded[:0])
	for _, c := range s.clients {
		if c.inside() {
			c.Announce(b.encoded)
		}
	}
}

func (s *Server) turnPage() {
	b, first := &s.news, s.news.pageEnd%s.cfg.Players
	var room [wire.LinesAPage]wire.Line
	lines := room[:min(len(room), s.cfg.Players-first)]
	for i := range lines {
		seat := &s.seats[first+i]
		lines[i].Filled = seat.filled
		if seat.owner != nil {
			lines[i].Ping = seat.owner.RTT.Mean
			lines[i].Shortfall = seat.owner.PeerReport.Shortfall
		}
	}
	b.page = wire.AppendLines(b.page[:0], base.Handle(first), lines)
	b.pageEnd = first + len(lines)
	b.pages++
	b.pageAt = s.now + time.Second*time.Duration(len(lines))/time.Duration(s.cfg.Players)
}
