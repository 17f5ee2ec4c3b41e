// Package feed serves a session's confirmed log to its readers, who are spectators
// and newcomers, and its states to whoever needs a snapshot.
package feed

import (
	"maps"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/driver"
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
	// window is the frames of a feed that are sent ahead of its acknowledgements. They
	// are repeated every tick, so a long backlog must not go all at once.
	window = 256
	// maxDownloads is how many peers may be getting a snapshot for a spectator to be
	// given another. More would only share the same line, and all be late.
	maxDownloads = 2
)

// reader is what one link's peer is owed.
type reader struct {
	// wish is nil unless it needs a snapshot that has not been taken.
	wish *wish
	// nextSnapshot is the earliest time for another.
	nextSnapshot time.Duration
	// generation counts the snapshots that its stream of rows has started from.
	generation int32
	// needs is the first row that it will need after the snapshot on its way, or the null frame.
	needs base.Frame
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
	if f.Config.LateSpectators > 0 || len(f.Config.Spectators) > 0 && f.Config.Token != nil {
		f.Timeline.KeepHistory()
	} else if len(f.Config.Spectators) > 0 {
		f.Timeline.KeepRows()
	}
	return f
}

func (f *Feed) reader(l *peer.Link) *reader {
	r := f.readers[l]
	if r == nil {
		maps.DeleteFunc(f.readers, func(old *peer.Link, _ *reader) bool { return old.Removed() })
		r = &reader{needs: base.NullFrame}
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

// Forget drops what a link's peer has asked for, when its endpoint is replaced.
func (f *Feed) Forget(l *peer.Link) { delete(f.readers, l) }

// Restart gives a reader a snapshot, and the log from there.
func (f *Feed) Restart(l *peer.Link) {
	l.Stop(wire.SourceFeed)
	f.wishToFollow(l, 0)
}

func (f *Feed) wishToFollow(l *peer.Link, from base.Frame) {
	l.Talk()
	f.Timeline.Rows().Reserve(f.Config.Frames(driver.TransferBacklog + f.Config.BroadcastDelay))
	r := f.reader(l)
	r.wish = &wish{wire.ForFollowing, from}
	r.restarts++
}

// KeepsUp reports whether a reader can go on. With mayRestart, one that has fallen
// out of the log gets a new snapshot.
func (f *Feed) KeepsUp(l *peer.Link, mayRestart bool) bool {
	r, stream := f.reader(l), l.Stream(wire.SourceFeed)
	f.holdRows(r)
	switch {
	case stream == nil:
	case stream.Acked.Frame >= f.Timeline.Rows().First():
		if stream.Unacked() < f.Config.FPS {
			r.restarts = 0
			if !f.Owes(l) {
				r.needs = base.NullFrame
			}
		}
	case mayRestart && r.restarts < maxRestarts:
		f.Restart(l)
	default:
		return false
	}
	return true
}

// holdRows keeps the rows that will follow a snapshot for as long as it takes to arrive,
// within a bound.
func (f *Feed) holdRows(r *reader) {
	if rows := f.Timeline.Rows(); r.needs >= rows.First() {
		held := int(rows.Next()-r.needs) + f.Config.Frames(driver.Backlog)
		rows.Reserve(min(held, f.Config.Frames(peer.MaxExcuse+f.Config.BroadcastDelay)))
	}
}

func (f *Feed) open(l *peer.Link, from base.Frame) {
	l.Open(wire.Stream{Source: wire.SourceFeed, Generation: f.reader(l).generation}, f.Timeline.Rows(), from)
	l.Stream(wire.SourceFeed).Window = window
	if l.Role == peer.Spectator {
		l.Stream(wire.SourceFeed).Until = f.released()
		f.announce(l)
	}
}
