package server

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/link/protocol"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/session"
	"github.com/rollback/rollback/socket"
)

// How a session gets a link, and then its seat.

const (
	// spareLinks is how many there may be besides one for each player and spectator.
	spareLinks = 64
	// displaceAfter is the silence after which another session may have a link's address.
	// Before that, its hello may be an old one that was delayed.
	displaceAfter = 300 * time.Millisecond
)

// responder answers the hellos that have no link. It keeps nothing of them.
type responder struct {
	to   socket.Addr
	send func(to socket.Addr, packet []byte)
}

func (d *responder) Send(packet []byte) { d.send(d.to, packet) }

func (s *Server) answer(to socket.Addr, h *wire.Hello, nonce wire.Nonce, status wire.Status) {
	s.responder = responder{to: to, send: s.cfg.Send}
	s.local.Answer(&s.responder, h, nonce, status, base.Set{})
}

// greet takes a hello. incumbent is the link at its address, or nil.
func (s *Server) greet(incumbent *client, from socket.Addr, packet []byte) {
	h, ok := wire.ParseHello(packet, s.cfg.MatchID)
	if !ok || !h.Request || h.Settings.Epoch > s.cfg.Epoch || !s.vouched(from) {
		return
	}
	if incumbent != nil && incumbent.PeerNonce() == h.Nonce {
		_, _ = incumbent.Hello(s.now, &h, false) // a link that is running only answers
		return
	}
	// A challenge lasts for one or two periods, so that an old hello cannot make a link again.
	const period = 8 * time.Second
	challenge := func(at time.Duration) wire.Nonce {
		return session.Derive(&s.cfg.Secret, contract.Addr(from), uint64(h.Nonce), uint64((at+period)/period))
	}
	switch met := h.Echo == challenge(s.now) || h.Echo == challenge(s.now-period); {
	case s.phase == over && !s.answersLatecomers():
		s.answer(from, &h, challenge(s.now)+2, wire.StatusGone)
	case h.Probe == wire.LinkProbe:
		s.answer(from, &h, challenge(s.now)+2, wire.StatusChallenge)
	case !met || !h.Settings.Arbitrated:
		s.answer(from, &h, challenge(s.now), wire.StatusChallenge)
	case incumbent != nil && incumbent.open() && incumbent.silence() < displaceAfter:
	default:
		s.accept(incumbent, from, &h)
	}
}

func (s *Server) vouched(addr socket.Addr) bool {
	if s.cfg.Vouch == nil {
		return true
	}
	_, ok := s.cfg.Vouch(addr)
	return ok
}

func (s *Server) accept(incumbent *client, from socket.Addr, h *wire.Hello) {
	if incumbent != nil {
		s.drop(incumbent)
	}
	s.clients = slices.DeleteFunc(s.clients, func(c *client) bool { return c.stage == dropped })
	if len(s.clients) >= s.cfg.Players+s.cfg.Spectators+spareLinks {
		// Fewer than that can be inside, so there is one that is not.
		i := slices.IndexFunc(s.clients, func(c *client) bool { return !c.inside() && c.stage != waiting })
		if i < 0 {
			i = slices.IndexFunc(s.clients, func(c *client) bool { return !c.inside() })
		}
		s.drop(s.clients[i])
		s.clients = slices.Delete(s.clients, i, i+1)
	}
	c := &client{server: s, addr: from, since: s.now}
	c.UdpProtocol = protocol.Accept(&s.local, c, h, wire.StatusJoining, s.now)
	c.SetPiggyback(c)
	s.clients = append(s.clients, c)
	s.byAddr[from] = c
}

// enter takes a link's first message.
func (s *Server) enter(c *client, body []byte) error {
	e, err := wire.ParseEnterRequest(body)
	if err != nil {
		return err
	}
	proved := session.Entitled(s.cfg.MatchID, e.Key, protocol.ForSeat, c.PeerNonce(), c.Nonce(), e.Proof)
	e.Proof = nil
	c.EnterRequest = e
	c.enterStage(waiting)
	switch objection := s.objection(c); {
	case !proved:
		s.refuse(c, wire.NotAllowed, "our proof was not made with the seat token")
	case e.Terms.Players != s.cfg.Players:
		s.refuse(c, wire.OtherTerms, "number of players is %d here and %d there", e.Terms.Players, s.cfg.Players)
	case objection != "":
		s.refuse(c, wire.NotAllowed, "%s", objection)
	default:
		s.supersede(c)
	}
	return nil
}

// supersede forgets the links that a session had before this one.
func (s *Server) supersede(c *client) {
	for _, old := range s.clients {
		if old != c && old.stage != greeting && old.Session == c.Session && old.Handles == c.Handles {
			s.drop(old)
		}
	}
}

// admitWaiting gives those who have entered their places, once the match's settings are known.
func (s *Server) admitWaiting() {
	for _, c := range s.clients {
		if c.stage == waiting {
			s.admit(c)
		}
	}
}

func (s *Server) admit(c *client) {
	if err := protocol.CompareTerms(&c.Terms, &s.settings.Terms); err != nil {
		s.refuse(c, wire.OtherTerms, "%v", err)
		return
	}
	lapsed := c.Tip.Position < s.oldestFor(c)
	switch objection := s.objection(c); {
	case objection != "":
		s.refuse(c, wire.NotAllowed, "%s", objection)
	case c.Handles.Empty() && s.spectators() >= s.cfg.Spectators:
		s.refuse(c, wire.NotAllowed, "it takes %d spectators, and has no room for another", s.cfg.Spectators)
	case c.Holds && s.phase == gathering && c.Tip.Position > 0:
		s.refuse(c, wire.MatchGone, "it does not have the match that we were in")
	case c.Holds && c.Tip.Position >= s.log.First() && !s.log.Has(c.Tip):
		s.vouch(c)
		s.refuse(c, wire.Diverged, "it took the match over without us, and decided some of our last frames otherwise; start a new session to rejoin")
	case c.Holds && s.mayBackfill(c.Tip.Position):
	case s.phase == running && !c.opened():
		c.held = true
	default:
		if s.phase == gathering {
			s.expectParcel(c)
		}
		known := s.take(c)
		c.enterStage(admitted)
		s.vouch(c)
		c.Announce(s.news.encoded)
		s.choose(c, known, lapsed)
	}
}

// choose decides which state an admitted client starts from. known says that its seat was taken before.
func (s *Server) choose(c *client, known, lapsed bool) {
	const young = 10 * time.Second
	fresh := !known && c.Standing == base.Fresh && s.log.First() == 0 && s.visible(c) < s.frames(young)
	switch {
	case c.Holds && !lapsed:
		s.start(c, wire.FromHeld, c.Tip.Position)
	case !c.Holds && (fresh || s.phase == gathering):
		s.start(c, wire.FromZero, 0)
	default:
		s.requestStart(c, 0)
	}
}

func (s *Server) spectators() (count int) {
	for _, c := range s.clients {
		if c.watches() {
			count++
		}
	}
	return count
}
