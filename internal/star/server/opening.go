package server

import (
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/link/parcel"
	"github.com/rollback/rollback/internal/link/wire"
)

// How the save or the content that a match begins with gets from a player to everyone. The arbiter passes
// it on unopened, as it comes, and sends nobody the log until it has said that it is ready.

// keepParcel is how long the arbiter holds one that nobody needs, unless a replay does. A player gives it again.
const keepParcel = 30 * time.Second

// opening is the match's parcel.
type opening struct {
	parcel.Parcel
	// expected is set, at expectedAt, once the match is known to have one. neededAt is when somebody last lacked it.
	expected             bool
	expectedAt, neededAt time.Duration
	// source is the player whom it is being fetched from, or nil.
	source *client
}

// opener is one client's part in that.
type opener struct {
	peer parcel.Peer
	// held is set while it would be admitted to a running match, if it had the parcel.
	held bool
	// progressAt is when it last got further.
	progressAt time.Duration
}

// Say implements parcel.Line.
func (c *client) Say(message []byte) { c.say(message) }

// opened reports whether it has what the match began with. One that has played has.
func (c *client) opened() bool {
	return !c.server.opening.expected || c.peer.Progress == parcel.Ready || c.Holds && c.Tip.Position > 0
}

func (c *client) shares() bool { return c.inside() || c.held && c.stage == waiting }

// expectParcel takes a player who starts the match, or has played in it.
func (s *Server) expectParcel(c *client) {
	if o := &s.opening; c.Opens && !c.Handles.Empty() && !o.expected {
		o.expected = true
		o.expectedAt = s.now
	}
}

// hearParcel takes a message that concerns it. An error means that the client broke the protocol.
func (s *Server) hearParcel(c *client, kind wire.MessageKind, body []byte) error {
	if kind == wire.MsgPiece && c != s.opening.source {
		return nil
	}
	moved, err := s.opening.Hear(&c.peer, kind, body)
	if moved {
		c.progressAt = s.now
		if s.phase == gathering {
			s.clock.awaitedAt = s.now + 1
		}
	}
	return err
}

// shareParcel moves it along on every link.
func (s *Server) shareParcel() {
	o := &s.opening
	if !o.expected {
		return
	}
	needed := s.cfg.KeepLog && !s.short && s.log.First() == 0
	for _, c := range s.clients {
		if c.plays() && c.peer.HasOffered && c.Opens {
			s.weighOffer(c)
		}
		if c.shares() && o.Known() && o.Serve(&c.peer, c) {
			c.progressAt = s.now
		}
		if c.shares() && !c.opened() {
			needed = needed || c.peer.Progress < parcel.Fetched
			s.watchOpener(c)
		}
	}
	switch {
	case needed:
		o.neededAt = s.now
		s.fetchParcel()
	case o.Whole() && (s.short || s.now-o.neededAt >= keepParcel):
		o.Forget()
		o.source = nil
	}
}

// weighOffer takes the first that a player makes as the match's. Before the start, it refuses one who brings another.
func (s *Server) weighOffer(c *client) {
	switch o := &s.opening; {
	case o.Known() && s.phase == gathering && !o.Matches(&c.peer):
		s.refuse(c, wire.OtherTerms, "another player begins the match with another save or other content than we do; give WithStartFrom or WithContent to one player, or the same to all")
	case !o.Known() && (s.phase == gathering || c.opened()):
		if err := o.Begin(c.peer.Offer, replay.ParcelLimit(s.cfg.SnapshotLimit)); err != nil {
			s.refuse(c, wire.NoState, "it cannot take our save or content: %v", err)
		}
	}
}

// watchOpener gives up on a client that has got no further for its own sync timeout.
func (s *Server) watchOpener(c *client) {
	if c.SyncTimeout > 0 && s.now-max(c.since, c.progressAt, s.opening.expectedAt) >= c.SyncTimeout {
		cause := "no player is there to give it"
		if s.opening.Whole() || c.peer.Progress >= parcel.Fetched {
			cause = "call Tick or AdvanceFrame once Opening reports it"
		}
		s.refuse(c, wire.MatchGone, "for %v we have got no further with the match's save or content: %s", c.SyncTimeout, cause)
	}
}

// fetchParcel asks a player for the rest, unless one is sending it.
func (s *Server) fetchParcel() {
	o := &s.opening
	if !o.Known() || o.Whole() || o.source != nil && o.source.plays() && o.source.there() {
		return
	}
	i := slices.IndexFunc(s.clients, func(c *client) bool { return c.plays() && c.there() && o.Continues(&c.peer) })
	if i < 0 {
		return
	}
	if o.source != nil && o.source.open() {
		parcel.Cancel(o.source)
	}
	o.source = s.clients[i]
	o.Fetch(o.source)
}

// size is the bytes that are held of it.
func (o *opening) size() int {
	if !o.Known() {
		return 0
	}
	return o.Copy().Size()
}
