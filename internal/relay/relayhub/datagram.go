package relayhub

import (
	"errors"

	"github.com/rollback/rollback/internal/relay/relaywire"
	"github.com/rollback/rollback/internal/relay/secure"
)

// ipOverhead makes tiny packets cost a seat what they cost the network.
const ipOverhead = 28

// greeting names a handshake, so that a repeated Init makes no second link.
type greeting struct {
	from Endpoint
	id   secure.LinkID
}

func (h *Hub) handleInit(from Endpoint, id secure.LinkID, init []byte) {
	reply, proved := h.listener.Screen(h.now, h.bytesOf(from), init, h.buf[:0])
	switch known := h.greeting[greeting{from, id}]; {
	case !proved:
	case known == nil:
		reply = h.accept(from, id, init)
	case known.reply == nil:
		h.stats.Drops[DropReplayed]++
	default:
		reply = known.reply
	}
	if len(reply) > 0 {
		h.cfg.Send(reply, from)
	} else if !proved {
		h.stats.Drops[DropMalformed]++
	}
}

// accept makes a link if the limits allow it, and returns the reply.
func (h *Hub) accept(from Endpoint, id secure.LinkID, init []byte) []byte {
	o := h.trackSource(from)
	switch {
	case o == nil || len(h.links) >= h.cfg.Limits.Links:
		h.stats.Drops[DropHandshake]++
		return secure.AppendRefuse(h.buf[:0], id, secure.RefusedFull)
	case o.links >= h.cfg.Limits.LinksPerAddress:
		h.stats.Drops[DropHandshake]++
		return secure.AppendRefuse(h.buf[:0], id, secure.RefusedAddress)
	}
	local := secure.LinkID(h.cfg.Random.Uint64())
	if h.links[local] != nil || !o.handshakes.Take(h.now, h.handshakeRate(), 1) {
		h.stats.Drops[DropHandshake]++
		return nil // the client tries again
	}
	accepted, err := h.listener.Accept(init, local)
	if err != nil {
		h.stats.Drops[DropForged]++
		return nil
	}
	l := &link{
		Link: relaywire.NewLink(accepted.Session), hub: h, index: len(h.all), at: from, source: o,
		greeting: greeting{from, id}, reply: accepted.Reply,
		heardAt: h.now, deadline: h.now + relaywire.LinkTimeout + 2*relaywire.AdmitTimeout,
	}
	o.links++
	h.links[local], h.greeting[l.greeting], h.all = l, l, append(h.all, l)
	return l.reply
}

// drop forgets a link, and holds its seat.
func (h *Hub) drop(l *link) {
	if l.member != nil {
		l.member.Disconnect(h.now)
	}
	l.member, l.pending, l.gone = nil, nil, true
	l.source.links--
	delete(h.links, l.ID())
	delete(h.greeting, l.greeting)
	last := len(h.all) - 1
	h.all[l.index], h.all[last].index = h.all[last], l.index
	h.all[last] = nil
	h.all = h.all[:last]
}

func (h *Hub) handleData(from Endpoint, id secure.LinkID, datagram []byte) {
	l := h.links[id]
	if l == nil {
		h.stats.Drops[DropUnknownLink]++
		return
	}
	plain, newest, err := l.Open(datagram)
	switch {
	case errors.Is(err, secure.ErrReplayed):
		h.stats.Drops[DropReplayed]++
		return
	case err != nil:
		h.stats.Drops[DropForged]++
		return
	case len(plain) == 0:
		h.stats.Drops[DropMalformed]++
		return
	}
	l.reply = nil
	if from != l.at {
		h.follow(l, from, plain, newest)
	}
	// Otherwise a client could keep traffic flowing to an address that it has left.
	if from == l.at {
		l.heardAt = h.now
	}
	frame := relaywire.Frame(plain[0])
	switch to, isGame := frame.GameSeat(); {
	case !isGame:
		l.handleFrame(frame, plain)
	case to == relaywire.ArbiterSeat:
		l.arbitrate(plain[1:])
	default:
		h.forward(l, to, datagram[:secure.HeaderSize+len(plain)])
	}
}

// follow moves a link to the address that its client now sends from. A new port
// is taken at its word. A new host must first return a challenge, or a client
// could aim its room's traffic at a stranger.
func (h *Hub) follow(l *link, from Endpoint, plain []byte, newest bool) {
	if from.host() == l.at.host() {
		if newest {
			l.at = from
		}
		return
	}
	challenge := h.listener.Challenge(h.now, h.bytesOf(from), l.ID())
	if n, _ := relaywire.Number(plain); relaywire.Frame(plain[0]) != relaywire.FrameResponse || n != challenge {
		if newest && secure.Overhead+len(plain) >= relaywire.NumberSize {
			h.cfg.Send(l.SealNumber(&h.buf, relaywire.FrameChallenge, challenge), from)
		}
		return
	}
	if o := h.trackSource(from); o == l.source || o != nil && o.links < h.cfg.Limits.LinksPerAddress {
		l.source.links--
		o.links++
		l.at, l.source = from, o
	}
}

// forward stamps an opened datagram with its sender's seat, and seals it again
// where it lies.
func (h *Hub) forward(l *link, to relaywire.Seat, opened []byte) {
	var next *link
	if l.member != nil {
		next, _ = l.member.Route(to).(*link)
	}
	switch {
	case next == nil:
		h.stats.Drops[DropNoRoute]++
	case !l.member.Spend(h.now, len(opened)-secure.HeaderSize+secure.Overhead+ipOverhead):
		h.stats.Drops[DropSeatRate]++
	default:
		opened[secure.HeaderSize] = byte(relaywire.GameFrame(l.member.Seat()))
		datagram := next.Seal(opened)
		h.stats.Forwarded++
		h.stats.ForwardedBytes += uint64(len(datagram))
		h.cfg.Send(datagram, next.at)
	}
}
