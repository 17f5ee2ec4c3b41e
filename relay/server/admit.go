package server

import (
	"context"
	"sync"

	"github.com/rollback/rollback/internal/relay/relayhub"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/room"
	"github.com/rollback/rollback/relay"
)

// answer is what an admission check has added to its request.
type answer struct {
	mu       sync.Mutex
	identity *string
	seated   func(code string, seat relay.Seat)
}

// Identify says who is asking, as the credential has shown: an account's id, of 1 to 64 bytes
// of printable text. If [Config.Admit] then returns nil, that is the seat's [relay.Member.Identity],
// and is in the match's [Record]. Any other text is refused with the request, never cut short.
//
// A room seats an identity once: a second request is refused, and a quick match takes another room.
func (r Request) Identify(identity string) {
	r.update(func(a *answer) { a.identity = &identity })
}

// OnSeat has a function called once the request has its seat, with the room's code as the client
// is shown it. That is how [Config.Admit] learns which room a quick match took, or which code the
// relay picked. It is called as Admit is, not at all if the request is refused or sent on, and again
// if this relay moves a waiting player to a fuller room.
func (r Request) OnSeat(seated func(code string, seat relay.Seat)) {
	r.update(func(a *answer) { a.seated = seated })
}

// update does nothing for a Request that a test of the check has made.
func (r Request) update(change func(*answer)) {
	if r.answer != nil {
		r.answer.mu.Lock()
		defer r.answer.mu.Unlock()
		change(r.answer)
	}
}

// maxChecks bounds the goroutines of an admission check that hangs.
const maxChecks = 1024

// ask is called by the hub, with the lock held.
func (s *Server) ask(a relayhub.Admission) *relaywire.Error {
	if s.checking >= maxChecks {
		return relaywire.Refuse(relaywire.CauseRelayFull, "its admission check is busy; try again")
	}
	s.callOperator(func() { s.admit(a) })
	return nil
}

// callOperator has the operator's code run without the lock, which the caller holds.
func (s *Server) callOperator(call func()) {
	s.checking++
	counted := func() {
		call()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.checking--
	}
	if s.polled != nil {
		s.polled.calls = append(s.polled.calls, counted)
	} else {
		s.work.Go(counted)
	}
}

func (s *Server) admit(a relayhub.Admission) {
	var added answer
	refusal := s.check(a, &added)
	var grant room.Grant
	if refusal == nil {
		grant, refusal = s.grant(&added)
	}
	s.ifOpen(func() { s.hub.Admitted(s.elapsed(), a, grant, refusal) })
}

var checkFailed = relaywire.Refuse(relaywire.CauseDenied, "the relay's admission check failed")

func (s *Server) grant(a *answer) (grant room.Grant, refusal *relaywire.Error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if id := a.identity; id != nil {
		if *id == "" || len(*id) > relaywire.MaxIdentity || !relaywire.IsText(*id) {
			s.cfg.Logger.Error("the admission check gave an identity that is not 1 to 64 bytes of printable text", "bytes", len(*id))
			return grant, checkFailed
		}
		grant.Identity = *id
	}
	if seated := a.seated; seated != nil {
		grant.Seated = func(code string, seat relaywire.Seat) {
			s.callOperator(func() { s.tellSeat(seated, code, relay.Seat(seat)) })
		}
	}
	return grant, nil
}

func (s *Server) tellSeat(seated func(string, relay.Seat), code string, seat relay.Seat) {
	defer func() {
		if r := recover(); r != nil {
			s.cfg.Logger.Error("the function given to OnSeat panicked", "panic", r)
		}
	}()
	seated(code, seat)
}

// check runs the operator's code on a stranger's bytes, so a panic in it costs
// that stranger a seat and not everyone their match.
func (s *Server) check(a relayhub.Admission, added *answer) (refusal *relaywire.Error) {
	e := a.Enter
	code, err := relaywire.ParseCode(e.Code)
	if err != nil && e.Code != "" {
		return relaywire.Refuse(relaywire.CauseBadRequest, "%v", err)
	}
	defer func() {
		if r := recover(); r != nil {
			s.cfg.Logger.Error("the admission check panicked", "panic", r)
			refusal = checkFailed
		}
	}()
	ctx, cancel := context.WithTimeout(s.ctx, relaywire.AdmitTimeout)
	defer cancel()
	request := requestOf(a, code)
	request.answer = added
	err = s.cfg.Admit(ctx, request)
	if err != nil {
		return relaywire.Refuse(relaywire.CauseDenied, "%v", err)
	}
	return nil
}

func requestOf(a relayhub.Admission, code string) Request {
	e := a.Enter
	r := Request{
		Addr: unmapped(a.From.IP), Code: string(relaywire.KeyOf(code)), GameVersion: e.GameVersion, Name: e.Name, Credential: e.Credential,
		Players: int(e.Settings.Players), Spectators: int(e.Settings.Spectators), Public: e.Settings.Public, LocalPlayers: 1 + int(e.Guests),
		Arbiter: e.Settings.Arbiter,
	}
	switch e.Intent {
	case relaywire.IntentJoin:
		r.Action = Join
	case relaywire.IntentWatch:
		r.Action = Watch
	case relaywire.IntentList:
		r.Action, r.Code = List, ""
	case relaywire.IntentQuick:
		r.Public, r.QuickMatch = true, true
	}
	return r
}
