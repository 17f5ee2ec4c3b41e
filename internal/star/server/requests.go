package server

import (
	"errors"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/internal/link/wire"
)

// Who needs a snapshot, and what they get.

const (
	// A newcomer is given a snapshot up to this old, rather than ask a player for another.
	freshForPlayer    = 10 * time.Second
	freshForSpectator = time.Minute
	// In an open world, one who has waited for impatientAfter takes one up to staleForPlayer old. Its donor may be slow, or gone.
	impatientAfter = 300 * time.Millisecond
	staleForPlayer = 30 * time.Second
	// Spectators together cause one snapshot in spectatorGap.
	spectatorGap = 30 * time.Second
	// awaitDonor is how long a request waits while there is nobody to ask.
	awaitDonor = 3 * time.Second
)

var (
	// uploadRate bounds the snapshots that other players make for one player.
	uploadRate = ratelimit.Every(10*time.Second, 4)
	// grantRate bounds those that one client is sent.
	grantRate = ratelimit.Every(2*time.Second, 4)
)

type requestKind uint8

const (
	noRequest requestKind = iota
	toStart               // it has no state that the log goes on from
	toRepair              // it has a wrong one, and its own rows to replay
	toReplay              // it can load no snapshot, and waits for the start of the log
)

// request is a client's need of a snapshot.
type request struct {
	kind requestKind
	// from is the earliest frame that is of use, and fresh the earliest that is preferred.
	from, fresh base.Frame
	// since is when it was made, or a donor was last in sight.
	since time.Duration
	// approved says that a player may be asked for its sake.
	approved bool
}

func (s *Server) requestStart(c *client, from base.Frame) {
	fresh := s.visible(c) - s.frames(freshForPlayer)
	if c.Handles.Empty() {
		fresh = s.visible(c) - s.frames(freshForSpectator+2*s.cfg.BroadcastDelay)
	}
	c.enterStage(admitted)
	c.request = request{kind: toStart, from: from, fresh: max(from, fresh), since: s.now}
}

// startByLog starts a client again that can load none of the players' snapshots.
func (s *Server) startByLog(c *client) {
	switch {
	case c.stage != following && c.request.kind != toReplay || s.phase != running || c.byLog:
	case s.mayBackfill(0):
		c.enterStage(admitted)
		c.request = request{kind: toReplay}
		s.backfill.whole = true
	case s.log.First() > 0:
		s.refuse(c, wire.NoState, "the first inputs are no longer kept, and our frame 0 differs from the players' in the objects or funcs that it holds")
	default:
		c.byLog = true
		c.enterStage(admitted)
		s.start(c, wire.FromZero, 0)
	}
}

// serveRequests grants the requests that it can, and asks a player for what is lacking.
func (s *Server) serveRequests() {
	need, requested := max(s.broadcastNeed(), s.anchorNeed()), false
	var requester *client
	for _, c := range s.clients {
		if c.request.kind == toReplay {
			s.startByLog(c)
		}
		if c.request.kind == noRequest || c.request.kind == toReplay {
			c.preview = nil
			continue
		}
		requested = true
		held, coming := s.pick(c, s.oldestWanted(c))
		switch {
		case s.voting.contested:
			c.request.since = s.now // no state is given until we know whose is right
		case held != nil:
			if c.grants.Take(s.now, grantRate, 1) {
				s.grant(c, held)
			}
		case coming && (c.request.kind == toRepair || s.recent > 0):
		case coming, s.logSuffices(c):
			s.fallBack(c)
		case s.uploading() || s.nextDonor(c) != nil:
			c.request.since = s.now
			s.choosePreview(c)
			s.approve(c)
			if c.request.approved && s.nextDonor(c) != nil {
				requester = c
				need = max(need, c.request.fresh, 0)
			}
		case !s.cache.declined.Empty() || s.now-c.request.since >= awaitDonor:
			s.fallBack(c)
		default:
			s.approve(c)
		}
	}
	if need != base.NullFrame {
		s.askDonor(need, requester)
	} else if !requested {
		s.cache.clearDeclined()
	}
}

// oldestWanted is the earliest frame of a snapshot that a client would take now.
func (s *Server) oldestWanted(c *client) base.Frame {
	r := &c.request
	if !s.openWorld() || r.kind != toStart || s.now-c.since < impatientAfter {
		return r.fresh
	}
	return max(r.from, min(r.fresh, s.visible(c)-s.frames(staleForPlayer)))
}

// pick returns the newest snapshot from a frame on that a client can use. If there is none,
// coming says that the broadcast delay will release one.
func (s *Server) pick(c *client, from base.Frame) (best *snapshot.Copy, coming bool) {
	for held := range s.cache.all {
		switch f := base.Frame(held.Frame()); {
		case f < from || c.request.kind == toStart && !s.log.Covers(f):
		case f > s.visible(c):
			coming = true
		default:
			best = held
		}
	}
	return best, coming
}

// approve lets a player be asked for a snapshot for this client, if the limits allow one now.
func (s *Server) approve(c *client) {
	switch {
	case c.request.approved:
	case c.Handles.Empty():
		c.request.approved = len(s.cache.copies) == 0 || s.now-s.cache.cameAt >= spectatorGap
	default:
		c.request.approved = c.seat().uploads.Take(s.now, uploadRate, 1)
	}
}

// logSuffices reports whether a client can do without the snapshot that a player has declined to make.
func (s *Server) logSuffices(c *client) bool {
	anchored := s.cache.anchor.Copy != nil && base.Frame(s.cache.anchor.Frame()) >= c.request.from
	return !s.cache.declined.Empty() && s.settings.InPlace && c.request.kind == toStart && (s.log.First() == 0 || s.mayBackfill(0) || anchored)
}

func (s *Server) grant(c *client, held *snapshot.Copy) {
	if c.request.kind == toStart {
		s.startAt(c, base.Frame(held.Frame()))
	}
	c.request = request{}
	c.download(held)
}

// fallBack answers a request without a fresh snapshot.
func (s *Server) fallBack(c *client) {
	old, _ := s.pick(c, c.request.from)
	cause := s.cache.cause
	if cause == "" {
		cause = "no other player is there to give a state"
	}
	// A process that has played in this match no longer has its state of frame 0.
	pristine := !c.Holds && (c.Standing != base.Veteran || s.settings.InPlace)
	switch {
	case old != nil:
		s.grant(c, old)
	case c.request.kind == toRepair:
		c.request = request{}
		c.say(wire.NoSnapshot(errors.New(cause)))
	case s.log.First() == 0 && pristine:
		s.start(c, wire.FromZero, 0)
	case s.mayBackfill(0) && pristine:
		s.backfill.whole = true
	case s.verdict.witness.Claimed() != base.NullFrame:
		// Those who have finished give no state, and the result is near.
	case s.cache.declined.Empty():
		s.refuse(c, wire.MatchGone, "%s", cause)
	default:
		s.refuse(c, wire.NoState, "the first inputs are no longer kept, and %s", cause)
	}
}

// broadcastNeed is the frame of a snapshot that delayed spectators will want, or the null frame.
// It is asked for ahead of them, since they may see it only after the whole delay.
func (s *Server) broadcastNeed() base.Frame {
	if s.cfg.BroadcastDelay == 0 || s.cfg.Spectators == 0 || s.now-s.cache.askedAt < spectatorGap {
		return base.NullFrame
	}
	var newest base.Frame
	if n := len(s.cache.copies); n > 0 {
		newest = base.Frame(s.cache.copies[n-1].Frame())
	}
	if newest+s.frames(spectatorGap) > s.broadcastFrame() {
		return base.NullFrame
	}
	return s.broadcastFrame()
}
