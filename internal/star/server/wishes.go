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
	// Spectators together cause one snapshot in spectatorGap.
	spectatorGap = 30 * time.Second
	// awaitDonor is how long a wish waits while there is nobody to ask.
	awaitDonor = 3 * time.Second
)

var (
	// uploadRate bounds the snapshots that other players make for one player.
	uploadRate = ratelimit.Every(10*time.Second, 4)
	// grantRate bounds those that one client is sent.
	grantRate = ratelimit.Every(2*time.Second, 4)
)

type wishKind uint8

const (
	noWish   wishKind = iota
	toStart           // it has no state that the log goes on from
	toRepair          // it has a wrong one, and its own rows to replay
)

// wish is a client's need of a snapshot.
type wish struct {
	kind wishKind
	// from is the earliest frame that is of use, and fresh the earliest that is preferred.
	from, fresh base.Frame
	since       time.Duration
	// pressing says that a player may be asked for its sake.
	pressing bool
}

func (s *Server) wishToStart(c *client, from base.Frame) {
	fresh := s.visible(c) - s.frames(freshForPlayer)
	if c.Handles.Empty() {
		fresh = s.visible(c) - s.frames(freshForSpectator+2*s.cfg.BroadcastDelay)
	}
	c.enterStage(admitted)
	c.wish = wish{kind: toStart, from: from, fresh: max(from, fresh), since: s.now}
}

// serveWishes grants the wishes that it can, and asks a player for what is lacking.
func (s *Server) serveWishes() {
	need, wished := s.archiveNeed(), false
	var needy *client
	for _, c := range s.clients {
		if c.wish.kind == noWish {
			continue
		}
		wished = true
		held, coming := s.pick(c, c.wish.fresh)
		switch {
		case held != nil:
			if c.grants.Take(s.now, grantRate, 1) {
				s.grant(c, held)
			}
		case coming && (c.wish.kind == toRepair || s.log.First() > 0):
		case coming, s.hopeless(c):
			s.fallBack(c)
		case s.presses(c) && s.nextDonor(c) != nil:
			needy = c
			need = max(need, c.wish.fresh, 0)
		}
	}
	if need != base.NullFrame {
		s.askDonor(need, needy)
	} else if !wished {
		s.stock.forgive()
	}
}

// pick returns the newest snapshot from a frame on that a client can use. If there is none,
// coming says that the broadcast delay will release one.
func (s *Server) pick(c *client, from base.Frame) (best *snapshot.Copy, coming bool) {
	for _, held := range s.stock.copies {
		switch f := base.Frame(held.Frame()); {
		case f < from || c.wish.kind == toStart && !s.log.Covers(f):
		case f > s.visible(c):
			coming = true
		default:
			best = held
		}
	}
	return best, coming
}

// presses reports whether to ask a player for a snapshot, for this client.
func (s *Server) presses(c *client) bool {
	switch {
	case c.wish.pressing:
	case c.Handles.Empty():
		c.wish.pressing = len(s.stock.copies) == 0 || s.now-s.stock.cameAt >= spectatorGap
	default:
		c.wish.pressing = c.seat().favours.Take(s.now, uploadRate, 1)
	}
	return c.wish.pressing
}

// hopeless reports whether no player is going to give a snapshot.
func (s *Server) hopeless(c *client) bool {
	declined := !s.stock.declined.Empty()
	if declined && s.rules.InPlace && c.wish.kind == toStart && s.log.First() == 0 {
		return true // the whole log does as well
	}
	if s.uploading() || s.nextDonor(c) != nil {
		c.wish.since = s.now
		return false
	}
	return declined || s.now-c.wish.since >= awaitDonor
}

func (s *Server) grant(c *client, held *snapshot.Copy) {
	if c.wish.kind == toStart {
		s.startAt(c, base.Frame(held.Frame()))
	}
	c.wish = wish{}
	c.download(held)
}

// fallBack answers a wish without a fresh snapshot.
func (s *Server) fallBack(c *client) {
	old, _ := s.pick(c, c.wish.from)
	cause := s.stock.cause
	if cause == "" {
		cause = "no other player is there to give a state"
	}
	// A process that has played in this match no longer has its state of frame 0.
	pristine := !c.Holds && (c.Standing != base.Veteran || s.rules.InPlace)
	switch {
	case old != nil:
		s.grant(c, old)
	case c.wish.kind == toRepair:
		c.wish = wish{}
		c.say(wire.NoSnapshot(errors.New(cause)))
	case s.log.First() == 0 && pristine:
		s.start(c, wire.FromZero, 0)
	case s.stock.declined.Empty():
		s.refuse(c, wire.MatchGone, "%s", cause)
	default:
		s.refuse(c, wire.NoState, "the first inputs are no longer kept, and %s", cause)
	}
}

// archiveNeed is the frame of a snapshot that delayed spectators will want, or the null frame.
// It is asked for ahead of them, since it ripens only after the whole delay.
func (s *Server) archiveNeed() base.Frame {
	if s.cfg.BroadcastDelay == 0 || s.cfg.Spectators == 0 || s.now-s.stock.askedAt < spectatorGap {
		return base.NullFrame
	}
	var newest base.Frame
	if n := len(s.stock.copies); n > 0 {
		newest = base.Frame(s.stock.copies[n-1].Frame())
	}
	if newest+s.frames(spectatorGap) > s.broadcastFrame() {
		return base.NullFrame
	}
	return s.broadcastFrame()
}
