package relayhub

import (
	"time"

	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/room"
	"github.com/rollback/rollback/internal/relay/secure"
)

// Admission is a request for a new seat or a list, or, as an IntentCreate, for a larger room.
type Admission struct {
	Link  secure.LinkID
	From  Endpoint
	Enter *relaywire.Enter
}

// request charges an attempt before anything is looked up, and enter returns it
// on success, but for a room opened under a chosen code: that has tested the code. So a guesser
// learns nothing once it has run out, and no limit or check stands between a token and its seat.
func (l *link) request(e *relaywire.Enter) {
	h := l.hub
	if h.table.Knows(e.Token) {
		l.enter(e)
		return
	}
	l.onCredit = h.fleet != nil && e.Intent.Reclaims()
	if l.onCredit { // only the directory knows its token
		l.trace(e)
		return
	}
	l.choseCode = e.Intent == relaywire.IntentCreate && e.Code != ""
	if refusal := l.charge(e.Intent); refusal != nil {
		l.refuse(refusal)
		return
	}
	if grant, ok := h.table.Pass(e); ok {
		e.Identity = grant.Identity
		l.grant = grant
		l.locate(e)
		return
	}
	if h.cfg.Admit == nil || e.Intent < relaywire.IntentCreate || e.Intent > relaywire.IntentQuick || e.Intent.Reclaims() {
		l.locate(e)
		return
	}
	if e.Intent == relaywire.IntentCreate && l.passOn() {
		return
	}
	l.ask(e)
}

func (l *link) charge(intent relaywire.Intent) *relaywire.Error {
	h, o := l.hub, l.source
	switch {
	case !o.joins.Has(h.now, h.joinRate(), 1):
		return tooManyAttempts
	case intent == relaywire.IntentList && !o.lists.Take(h.now, h.joinRate(), 1):
		return relaywire.Refuse(relaywire.CauseRateLimited, "this address has asked for too many lists; wait a moment")
	case intent == relaywire.IntentList || intent == relaywire.IntentQuick: // these guess nothing
		l.onCredit = true
	default:
		o.joins.Take(h.now, h.joinRate(), 1)
		l.charged = o
	}
	return nil
}

// requestChange has the admission check judge settings that ask for more than it has allowed.
func (l *link) requestChange(change *relaywire.SetSettings) {
	creation := l.member.AsCreation(change)
	if creation == nil || l.hub.cfg.Admit == nil {
		l.member.SetSettings(change)
		return
	}
	l.change = change
	l.ask(creation)
}

func (l *link) ask(e *relaywire.Enter) {
	l.pending, l.askedAt, l.locating = e, l.hub.now, false
	if refusal := l.hub.cfg.Admit(Admission{Link: l.ID(), From: l.at, Enter: e}); refusal != nil {
		l.admitted(refusal)
	}
}

func (l *link) admitted(refusal *relaywire.Error) {
	e := l.pending
	l.pending = nil
	switch {
	case l.member != nil && refusal != nil:
		l.Send(relaywire.Encode(&relaywire.Error{Cause: refusal.Cause, Detail: refusal.Detail, About: relaywire.RequestSettings}))
	case l.member != nil:
		l.member.SetSettings(l.change)
	case refusal != nil:
		l.refuse(refusal)
	default:
		l.locate(e)
	}
	l.touch()
}

// Admitted gives the answer to an Admission: a grant, unless there is a refusal.
func (h *Hub) Admitted(now time.Duration, a Admission, grant room.Grant, refusal *relaywire.Error) {
	h.now = max(h.now, now)
	l := h.links[a.Link]
	if l == nil || l.pending != a.Enter {
		return
	}
	a.Enter.Identity = grant.Identity
	l.grant = grant
	l.admitted(refusal)
	h.settle()
}

func (l *link) enter(e *relaywire.Enter) {
	h := l.hub
	known := h.table.Knows(e.Token)
	member, refusal := h.table.Enter(h.now, l, e, &l.source.rooms)
	if !l.choseCode && (refusal == nil || refusal.Cause == relaywire.CauseRelayFull) {
		l.refund()
	}
	l.member, l.seatedAt = member, h.now
	switch {
	case refusal != nil:
		l.refuse(refusal)
	case !known:
		member.Admit(l.grant)
	}
}
