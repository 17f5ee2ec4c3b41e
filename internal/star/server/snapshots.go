package server

import (
	"fmt"
	"slices"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/result"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/internal/link/wire"
)

// How snapshots come from players.

const (
	// A donor has donorGrace, and a second for each donorRate bytes that it has sent,
	// before another is asked as well. After donorSilence with no message it is given up.
	donorGrace   = 3 * time.Second
	donorRate    = 16 << 10
	donorSilence = 20 * time.Second
)

// snapshotCache is the snapshots that are held.
type snapshotCache struct {
	// copies is oldest first. It has the newest, and at most two more for the broadcast delay.
	copies []donated
	// anchor, unless nil, is the one that stands for the log before it. It may be among copies.
	anchor donated
	// askedAt is when a donor was last asked, and cameAt when a snapshot last came.
	askedAt, cameAt time.Duration
	// turn is the handle from which the next donor is sought, so that a bad one is not asked twice.
	turn base.Handle
	// declined is the players who could make none for the requests in hand, and cause what the last said.
	declined base.Set
	cause    string
	// refusals counts those since a snapshot last came.
	refusals int
}

// donated is a snapshot, and the seat that made it.
type donated struct {
	*snapshot.Copy
	by base.Handle
}

// withdraw forgets the snapshots that a seat has made since the last frame at which it may have been right.
func (k *snapshotCache) withdraw(by base.Handle, after base.Frame) {
	wrong := func(d donated) bool { return d.Copy != nil && d.by == by && base.Frame(d.Frame()) > after }
	k.copies = slices.DeleteFunc(k.copies, wrong)
	if wrong(k.anchor) {
		k.anchor = donated{}
	}
}

// all yields the snapshots, oldest first.
func (k *snapshotCache) all(yield func(*snapshot.Copy) bool) {
	if k.anchor.Copy != nil && !slices.Contains(k.copies, k.anchor) && !yield(k.anchor.Copy) {
		return
	}
	for _, held := range k.copies {
		if !yield(held.Copy) {
			return
		}
	}
}

func (k *snapshotCache) clearDeclined() {
	k.declined = base.Set{}
	k.cause = ""
}

// uploadKind is what a player has been asked for. It has one at a time, so an answer needs no label.
type uploadKind uint8

const (
	noUpload uploadKind = iota
	stateUpload
	evidenceUpload
	logUpload
)

// transfer is one client's snapshots, in both directions.
type transfer struct {
	request request
	// lacksEvidence says that it waits for another's state of evidenceOf.
	lacksEvidence bool
	evidenceOf    base.Frame
	// downloads is those on their way to it. The first has had sentMessages put in the channel.
	downloads    []*snapshot.Copy
	sentMessages int
	// preview, unless nil, stands in for the first while there is none: one that a donor is still sending.
	preview *snapshot.Copy

	asked uploadKind
	// askedFrom is the frame that it was asked for at askedAt. uploadedAt is when it last sent a part.
	askedFrom           base.Frame
	askedAt, uploadedAt time.Duration
	upload              *snapshot.Copy
	handOver
	// build is how it describes its program.
	build string
}

func (c *client) ask(what uploadKind, message []byte) {
	c.asked = what
	c.askedAt = c.server.now
	c.uploadedAt = c.server.now
	c.say(message)
}

func (c *client) askForState(what uploadKind, kind wire.MessageKind, f base.Frame) {
	c.askedFrom = f
	c.ask(what, wire.FrameMessage(kind, f))
}

func (c *client) uploaded() int {
	if c.upload == nil {
		return 0
	}
	return c.upload.Size()
}

func (c *client) believed() bool { return !c.differs && c.seat().credit == wire.Believed }

// healthy reports whether a player's state is believed, and it is free to send it.
func (s *Server) healthy(c *client) bool {
	return c.believed() && c.Ballot.Stage == result.Playing && c.stage == following && c.asked == noUpload && c.there() && s.playing(c)
}

// playing reports whether a player is present and keeping up.
func (s *Server) playing(c *client) bool {
	return s.writer.Columns[c.Handles.First()].Absent == base.Present && s.clock.time-c.seat().lastInput < lately+s.local.Tick
}

// nextDonor returns the player whose turn it is to give a state to another, or nil. One
// who waits for a repair itself comes last, though it no longer differs.
func (s *Server) nextDonor(to *client) (donor *client) {
	for i := range s.cfg.Players {
		handle := base.Handle((int(s.cache.turn) + i) % s.cfg.Players)
		switch c := s.seats[handle].owner; {
		case c == nil || c == to || c.Handles.First() != handle || s.cache.declined.Has(handle) || !s.healthy(c):
		case c.request.kind == noRequest && !s.hasNearerDonor(c, to):
			return c
		case donor == nil:
			donor = c
		}
	}
	return donor
}

// hasNearerDonor reports whether a visitor of an open world would be served much sooner by another than this player.
func (s *Server) hasNearerDonor(far, to *client) bool {
	return s.openWorld() && to != nil && to.request.kind == toStart && slices.ContainsFunc(s.clients, func(c *client) bool {
		free := c != to && c.plays() && c.request.kind == noRequest && !s.cache.declined.Has(c.Handles.First())
		return free && s.healthy(c) && 3*c.RTT.Mean < 2*far.RTT.Mean
	})
}

// uploading reports whether a donor is still at work, or will be free to be one.
func (s *Server) uploading() bool {
	return slices.ContainsFunc(s.seats, func(seat seat) bool {
		return seat.owner != nil && seat.owner.asked != noUpload && s.now-seat.owner.uploadedAt < donorSilence
	})
}

// askDonor asks for a state from a frame on, unless one is coming fast enough.
func (s *Server) askDonor(from base.Frame, to *client) {
	held := int64(0)
	for _, c := range s.clients {
		held += int64(c.uploaded())
		if c.asked == stateUpload && s.now-c.askedAt < donorGrace+time.Duration(c.uploaded()/donorRate)*time.Second {
			return
		}
	}
	if donor := s.nextDonor(to); donor != nil && held <= 2*int64(s.cfg.SnapshotLimit) {
		s.cache.turn = donor.Handles.First() + 1
		s.cache.askedAt = s.now
		donor.askForState(stateUpload, wire.MsgRequest, min(from, s.log.Tip.Complete()))
	}
}

// seekEvidence gets a player who differs at a frame the state of one who does not.
func (s *Server) seekEvidence(c *client, f base.Frame) {
	if !c.Diagnose || !c.seat().uploads.Take(s.now, uploadRate, 1) {
		return
	}
	c.lacksEvidence = true
	c.evidenceOf = f
	if slices.ContainsFunc(s.clients, func(w *client) bool { return w.asked == evidenceUpload && w.askedFrom == f }) {
		return
	}
	index := c.reviewed
	majority, _ := s.voting.majority.Get(index)
	for _, donor := range s.clients {
		if !donor.plays() || !donor.Diagnose || !s.healthy(donor) {
			continue
		}
		if sum, ok := donor.votes.Get(index); ok && sum == majority {
			donor.askForState(evidenceUpload, wire.MsgEvidence, f)
			return
		}
	}
}

// takePart takes one message of a snapshot. An error means that the client broke the protocol.
func (s *Server) takePart(c *client, part []byte) (err error) {
	c.uploadedAt = s.now
	switch {
	case c.asked == noUpload:
		return nil // the rest of one that was too large
	case c.asked == logUpload:
		s.takeLog(c, part)
		return nil
	case c.upload != nil:
		err = c.upload.Add(part)
	default:
		c.upload, err = snapshot.NewCopy(part, s.cfg.SnapshotLimit)
		if err != nil {
			s.decline(c, fmt.Sprintf("the arbiter cannot take the state: %v", err))
			return nil
		}
	}
	if err != nil || !c.upload.Whole() {
		return err
	}
	return s.takeUpload(c)
}

func (s *Server) takeUpload(c *client) error {
	whole, asked := c.upload, c.asked
	c.upload = nil
	c.asked = noUpload
	f := base.Frame(whole.Frame())
	if f < c.askedFrom || f > s.log.Tip.Complete() {
		return fmt.Errorf("%w: a snapshot of frame %d", codec.ErrMalformed, f)
	}
	s.stats.Snapshots++
	if asked == stateUpload {
		// It may have gone wrong since it was asked.
		if c.votes != nil {
			s.review(c)
		}
		if c.believed() {
			s.store(donated{whole, c.Handles.First()})
		}
		return nil
	}
	for _, other := range s.clients {
		if other.lacksEvidence && other.evidenceOf == f {
			other.lacksEvidence = false
			other.say(wire.Build(c.build))
			other.download(whole)
		}
	}
	return nil
}

// store keeps a new snapshot. Of the others it keeps the newest that spectators may see,
// and the next that they will.
func (s *Server) store(fresh donated) {
	var visible, next donated
	for _, old := range s.cache.copies {
		switch {
		case s.cfg.BroadcastDelay == 0 || old.Frame() >= fresh.Frame():
		case base.Frame(old.Frame()) <= s.broadcastFrame():
			visible = old
		case next.Copy == nil:
			next = old
		}
	}
	s.cache.copies = slices.DeleteFunc([]donated{visible, next, fresh}, func(d donated) bool { return d.Copy == nil })
	s.cache.cameAt = s.now
	s.cache.refusals = 0
	s.cache.clearDeclined()
}

// decline notes that a player will not send what it was asked for.
func (s *Server) decline(c *client, cause string) {
	if c.asked == logUpload {
		s.endHandOver(c, nil)
	}
	if c.asked == stateUpload {
		s.cache.refusals++
		s.cache.declined = s.cache.declined.With(c.Handles.First())
		s.cache.cause = cause
	}
	c.asked = noUpload
	c.upload = nil
}
