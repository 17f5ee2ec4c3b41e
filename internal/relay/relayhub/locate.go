package relayhub

import (
	"cmp"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/room"
)

const directoryDown = "it cannot reach its room directory; try again soon"

// lookup is a request for a seat that waits for the directory, or without a link a search of the hub's own.
type lookup struct {
	directory.Lookup
	link  *link
	enter *relaywire.Enter
	code  string // the request's, or a random one
	// abroad is set if the search is of another region's pool.
	abroad relaywire.Region
}

func (q *lookup) stale() bool { return q.link != nil && q.link.pending != q.enter }

// trace finds the room of a ticket, whose player a merge may have moved since it was saved.
func (l *link) trace(e *relaywire.Enter) {
	if e.Intent != relaywire.IntentRejoin || !l.hub.leased() {
		l.locate(e)
		return
	}
	(&lookup{Lookup: directory.Lookup{Code: room.AliasOf(e.Token), Alias: true}, link: l, enter: e}).send()
}

func (q *lookup) traced(a directory.Answer) {
	if q.stale() {
		return
	}
	l := q.link
	l.pending = nil
	l.touch()
	q.enter.Code = cmp.Or(a.State, q.enter.Code)
	l.locate(q.enter)
}

// locate seats a link whose token is not known here, or sends it on.
func (l *link) locate(e *relaywire.Enter) {
	h := l.hub
	code, err := relaywire.ParseCode(e.Code)
	create := e.Intent == relaywire.IntentCreate
	random := create && e.Code == ""
	switch {
	case h.table.Knows(e.Token), h.table.Missed(e) != nil: // an earlier link was admitted meanwhile, or the seat has expired here
		l.enter(e)
		return
	case e.Intent == relaywire.IntentList:
		l.list(e)
		return
	case e.Intent == relaywire.IntentQuick:
		l.quickMatch(e)
		return
	case create && l.passOn():
		return
	case h.fleet == nil || err != nil && !random:
		l.enter(e)
		return
	case !h.leased():
		l.unavailable(directoryDown)
		return
	case random:
		code = relaywire.NewCode(h.cfg.Random)
	case h.table.Has(relaywire.KeyOf(code)):
		l.enter(e)
		return
	}
	q := &lookup{Lookup: directory.Lookup{Code: relaywire.KeyOf(code), Create: create, Random: random}, link: l, enter: e, code: code}
	if e.Intent.Reclaims() {
		q.Proof = room.Proof(e.Token)
	}
	q.send()
}

func (q *lookup) send() {
	l, h := q.link, q.link.hub
	l.pending, l.askedAt, l.locating = q.enter, h.now, true
	h.fleet.asking = append(h.fleet.asking, q)
}

// passOn reports whether it has sent a creator away from a hub without space.
func (l *link) passOn() bool {
	h := l.hub
	if h.space() > 0 {
		return false
	}
	if h.fleet != nil && h.leased() {
		if successor := h.reservePeer(); successor.ID != "" {
			l.Redirect(successor.Address)
			return true
		}
	}
	if h.draining {
		l.unavailable("it is shutting down, and takes no new rooms")
	}
	return h.draining
}

func (h *Hub) answer(q *lookup, a directory.Answer) {
	switch {
	case q.abroad != "":
		h.foundAbroad(q, a)
	case q.link == nil:
		h.foundCompany(q.Search.Index, a)
	case q.Alias:
		q.traced(a)
	case q.Search.Index != "":
		q.found(a)
	default:
		q.located(a)
	}
}

func (q *lookup) located(a directory.Answer) {
	l, h := q.link, q.link.hub
	if a.Outcome == directory.Wait || h.table.Closing(q.Code) {
		h.fleet.waiting = append(h.fleet.waiting, q)
		return
	}
	// Others may be on their way to a room that was taken over, whoever asked.
	if a.Outcome == directory.Mine && a.State != "" && !h.table.Has(q.Code) {
		if err := h.table.Restore(h.now, q.Code, a.Epoch, a.State); err != nil {
			h.cfg.Logger.Error("cannot take a room over from its record", "error", err)
			if !q.stale() {
				l.refuse(relaywire.Refuse(relaywire.CauseRoomLost, "its record in the directory is damaged"))
			}
			return
		}
		h.stats.RoomsIn++
	}
	if q.stale() {
		return
	}
	l.pending = nil
	l.touch()
	q.conclude(a)
}

func (q *lookup) conclude(a directory.Answer) {
	l, h := q.link, q.link.hub
	switch free := a.Outcome == directory.Mine && !h.table.Has(q.Code); {
	case q.Create && free:
		e := *q.enter
		e.Code = q.code
		l.enter(&e)
		if l.member != nil {
			l.member.Register(a.Epoch)
		}
	case q.Random: // the random code is in use
		l.locate(q.enter)
	case a.Outcome == directory.Elsewhere:
		l.Redirect(h.fleet.addressOf(a.Owner))
	case a.Outcome == directory.NoSpace:
		if successor := h.reservePeer(); successor.ID != "" {
			l.Redirect(successor.Address)
		} else {
			l.unavailable("the room's node is gone, and no other has space for it")
		}
	case a.Outcome == directory.NoSeat:
		l.refuse(room.NoSeat(q.code))
	case q.Create && a.Outcome != directory.Mine:
		l.unavailable(directoryDown) // no store answers so, and the code is not ours
	default:
		l.enter(q.enter)
	}
}

// Redirect implements room.Link.
func (l *link) Redirect(to relaywire.Address) {
	l.refund()
	h := l.hub
	h.stats.Redirects++
	if l.member != nil {
		if unsaved, _ := l.member.Unsaved(); unsaved { // a Redirect would have to follow what was held back
			for range 2 {
				h.cfg.Send(l.SealNumber(&h.buf, relaywire.FrameClose, uint64(relaywire.CauseUnavailable)), l.at)
			}
			l.member, l.broken = nil, true
			l.touch()
			return
		}
	}
	l.dismiss(&relaywire.Redirect{To: to})
}

// Requeue implements room.Link.
func (l *link) Requeue(at relaywire.Address) {
	l.hub.stats.Requeued++
	l.dismiss(&relaywire.Requeue{At: at})
}

// Wake implements room.Link.
func (l *link) Wake() { l.touch() }

// unavailable refuses a request through no fault of the client's.
func (l *link) unavailable(why string) {
	l.refund()
	l.refuse(relaywire.Refuse(relaywire.CauseUnavailable, "%s", why))
}

func (l *link) refund() {
	if l.charged != nil {
		l.charged.joins.Refund(l.hub.joinRate(), 1)
	}
	l.charged, l.onCredit = nil, false
}
