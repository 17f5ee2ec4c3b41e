package relayhub

import (
	"strings"

	"github.com/rollback/rollback/internal/relay/directory"
	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/room"
)

// list answers with a page of public rooms. It asks for one more, to know if any follow.
func (l *link) list(e *relaywire.Enter) {
	h := l.hub
	search := directory.Search{Index: room.GameIndex(e.GameVersion), Most: relaywire.PageSize + 1}
	switch after := relaywire.KeyOf(e.Code); {
	case h.fleet == nil:
		l.sendPage(h.table.Entries(search.Index, after, search.Most))
	case !h.leased():
		l.unavailable(directoryDown)
	default:
		(&lookup{Lookup: directory.Lookup{Code: after, Search: search}, link: l, enter: e}).send()
	}
}

func (l *link) sendPage(entries []string) {
	for _, entry := range entries[:min(len(entries), relaywire.PageSize)] {
		if message, ok := room.ListedMessage(entry); ok {
			l.Send(message)
		}
	}
	l.refund()
	l.dismiss(&relaywire.ListEnd{More: len(entries) > relaywire.PageSize})
}

// quickMatch seats a link in a room here if one fits. Otherwise a fleet's directory
// says which node has one, or is to open one.
func (l *link) quickMatch(e *relaywire.Enter) {
	switch h := l.hub; {
	case e.Code != "":
		l.refuse(relaywire.Refuse(relaywire.CauseBadRequest, "a quick match takes no code"))
	case !h.leased():
		l.unavailable(directoryDown)
	case h.table.Fits(l.Address(), e):
		l.enter(e)
	case h.fleet != nil:
		search := directory.Search{Index: room.PoolIndex(e.GameVersion, e.Settings), Seats: 1 + int(e.Guests)}
		(&lookup{Lookup: directory.Lookup{Search: search}, link: l, enter: e}).send()
	case !l.passOn():
		l.enter(e)
	}
}

// found takes the directory's answer to a search.
func (q *lookup) found(a directory.Answer) {
	if q.stale() {
		return
	}
	l, h := q.link, q.link.hub
	l.pending = nil
	l.touch()
	switch {
	case q.Search.Seats == 0:
		l.sendPage(strings.Fields(a.State))
	case h.table.Fits(l.Address(), q.enter): // opened meanwhile
		l.enter(q.enter)
	case a.Outcome == directory.Elsewhere:
		l.Redirect(h.fleet.addressOf(a.Owner))
	case !l.passOn():
		// By the time the code is reserved a room may fit, and then the code goes unused.
		code := relaywire.NewCode(h.cfg.Random)
		(&lookup{Lookup: directory.Lookup{Code: relaywire.KeyOf(code), Create: true, Random: true}, link: l, enter: q.enter, code: code}).send()
	}
}

// merge brings those who wait for a quick match together, here and across a fleet.
func (h *Hub) merge() {
	if h.now < h.mergeAt || h.draining || !h.leased() {
		return
	}
	h.mergeAt = h.now + mergeInterval
	searches := h.table.Merge(h.now)
	// The last searches may still wait, and clients' lookups come first.
	if f := h.fleet; f != nil && len(f.peers) > 0 && len(f.asking) < maxBatch {
		for _, search := range searches {
			f.asking = append(f.asking, &lookup{Lookup: directory.Lookup{Search: search}})
			h.searchAbroad(search.Index)
		}
	}
}

// foundCompany takes the answer to such a search. Every node is given the node of the same room, and its
// players go there.
func (h *Hub) foundCompany(pool directory.Index, a directory.Answer) {
	if to := h.fleet.addressOf(a.Owner); a.Outcome == directory.Elsewhere && to != (relaywire.Address{}) {
		h.table.SendOn(h.now, pool, to)
	}
}
