// Package feed serves a session's confirmed log to its readers, who are spectators
// and newcomers, and its states to whoever needs a snapshot.
package feed

import (
	"maps"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/timeline"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

const (
	// freshSnapshot is the age up to which a saved state is worth sending, rather
	// than asking the game for a new one.
	freshSnapshot = 2 * time.Second
	// snapshotGap keeps a peer that asks again and again from eating our frames.
	snapshotGap = 500 * time.Millisecond
	// maxRestarts is how many snapshots running a reader gets before it counts as too slow.
	maxRestarts = 5
)

// reader is what one link's peer is owed.
type reader struct {
	// wish is nil unless it needs a snapshot that has not been taken.
	wish *wish
	// nextSnapshot is the earliest time for another.
	nextSnapshot time.Duration
	// generation counts the snapshots that its stream of rows has started from.
	generation int32
	// restarts counts those since it last kept up.
	restarts int
	// dropped is why a spectator was, or Present.
	dropped base.Reason
}

type wish struct {
	purpose wire.Purpose
	// from is the earliest frame that will do.
	from base.Frame
}

// Feed is the readers of one session.
type Feed struct {
	peer.Parts
	// readers has at most one more entry than there are links.
	readers map[*peer.Link]*reader
	// awaited is the seats that the match is paused for.
	awaited base.Set
	archive archive
	scratch []byte
}

// New returns a feed with no readers.
func New(parts peer.Parts) *Feed {
	f := &Feed{Parts: parts, readers: map[*peer.Link]*reader{}, archive: newArchive(parts.Config)}
	if len(f.Config.Spectators) > 0 || f.Config.LateSpectators > 0 {
		f.Timeline.KeepRows()
	}
	return f
}

func (f *Feed) reader(l *peer.Link) *reader {
	r := f.readers[l]
	if r == nil {
		maps.DeleteFunc(f.readers, func(old *peer.Link, _ *reader) bool { return old.Removed() })
		r = &reader{}
		f.readers[l] = r
	}
	return r
}

// Deadline is AtOnce while there is an archive to keep. Readers are served
// whenever their links need to run.
func (f *Feed) Deadline() time.Duration {
	if f.archive.every > 0 {
		return peer.AtOnce
	}
	return peer.Never
}

// released is the first frame that spectators may not see yet.
func (f *Feed) released() base.Frame {
	end := f.Timeline.Rows().Next()
	if f.Phase.Departing() {
		return end
	}
	return max(end-base.Frame(f.Config.Frames(f.Config.BroadcastDelay)), 0)
}

// Request takes a peer's request for a state of frame from or later.
func (f *Feed) Request(l *peer.Link, from base.Frame) {
	switch l.Role {
	case peer.Spectator:
		// It plays on meanwhile, since behind a broadcast delay the wait may be long.
		f.wishToFollow(l, from)
	case peer.Member, peer.Guide: // a guide counts us as a member a little before we do
		f.reader(l).wish = &wish{wire.ForRepair, from}
	}
}

// Restart gives a reader a snapshot, and the log from there.
func (f *Feed) Restart(l *peer.Link) {
	l.Stop(wire.SourceFeed)
	f.wishToFollow(l, 0)
}

func (f *Feed) wishToFollow(l *peer.Link, from base.Frame) {
	l.Talk()
	f.Timeline.Rows().Reserve(f.Config.Frames(timeline.TransferBacklog + f.Config.BroadcastDelay))
	r := f.reader(l)
	r.wish = &wish{wire.ForFollowing, from}
	r.restarts++
}

// KeepsUp reports whether a reader can go on. With mayRestart, one that has fallen
// out of the log gets a new snapshot.
func (f *Feed) KeepsUp(l *peer.Link, mayRestart bool) bool {
	r, stream := f.reader(l), l.Stream(wire.SourceFeed)
	switch {
	case stream == nil:
	case stream.Acked.Frame >= f.Timeline.Rows().First():
		if stream.Unacked() < f.Config.FPS {
			r.restarts = 0
		}
	case mayRestart && r.restarts < maxRestarts:
		f.Restart(l)
	default:
		return false
	}
	return true
}

func (f *Feed) open(l *peer.Link, from base.Frame) {
	l.Open(wire.Stream{Source: wire.SourceFeed, Generation: f.reader(l).generation}, f.Timeline.Rows(), from)
	if l.Role == peer.Spectator {
		l.Stream(wire.SourceFeed).Until = f.released()
		f.announce(l)
	}
}

// Serve moves a running link's snapshots along. It gets no state from frame
// doubt on. Encoding and compressing are slow, so a poll does them for one
// link only: spent says that this poll has, and the result that it has by now.
func (f *Feed) Serve(l *peer.Link, doubt base.Frame, spent bool) bool {
	if r := f.readers[l]; r != nil && r.wish != nil && !spent {
		spent = f.grant(l, r, doubt)
	}
	next, ok := l.Offered()
	if !ok || l.Role == peer.Spectator && next.Frame > f.released() || !next.Packed && spent {
		return spent
	}
	if l.Pump(&f.scratch) && next.Purpose == wire.ForFollowing {
		f.open(l, next.Frame)
	}
	return spent || !next.Packed
}

// grant encodes a confirmed state for a reader, and reports whether there was one to hand.
func (f *Feed) grant(l *peer.Link, r *reader, doubt base.Frame) bool {
	w, watches := *r.wish, l.Role == peer.Spectator
	if !f.Phase.Started() || f.Clock.Now() < r.nextSnapshot || !f.Game.Fulfilled() || w.from >= doubt {
		return false
	}
	rows, collected := f.Timeline.Rows(), f.Timeline.Collected()
	frame, cell := f.Timeline.Stable()
	parcel := wire.Parcel{Purpose: w.purpose, Frame: frame}
	usable := frame >= max(w.from, collected-base.Frame(f.Config.Window+f.Config.Frames(freshSnapshot)), 0)
	if watches {
		if old, ok := f.archive.at(max(w.from, rows.First()), f.released()); ok {
			parcel.Frame = old.frame
			parcel.State = old.state
			usable = true
		}
	}
	var before inputlog.Cursor
	if !usable || w.purpose == wire.ForFollowing && rows.Seek(&before, parcel.Frame) != nil {
		if collected >= w.from {
			f.Timeline.WantSave()
		}
		return false
	}
	r.wish = nil
	r.nextSnapshot = f.Clock.Now() + snapshotGap
	if w.purpose == wire.ForFollowing {
		r.generation++
	}
	parcel.Generation = r.generation
	parcel.Row = before.Record
	data := parcel.Append(nil)
	if parcel.State == nil {
		var err error
		if data, err = f.Game.Encode(data, cell, contract.ForSnapshot); err != nil {
			f.Fail(contract.AboutState, "cannot make a snapshot for %s: %v", l, err)
			l.Say(wire.NoSnapshot(err))
			return true
		}
	}
	l.Offer(w.purpose, parcel.Frame, data)
	return true
}
