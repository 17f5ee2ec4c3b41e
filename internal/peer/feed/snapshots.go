package feed

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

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
	if l.Pump(&f.scratch) && next.Purpose.Feeds() {
		f.open(l, next.Frame)
	}
	return spent || !next.Packed
}

// grant encodes a confirmed state for a reader, and reports whether there was one to hand.
func (f *Feed) grant(l *peer.Link, r *reader, doubt base.Frame) bool {
	w, watches := *r.wish, l.Role == peer.Spectator
	if !f.Phase.Started() || f.Clock.Now() < r.nextSnapshot || !f.Game.Fulfilled() || w.from >= doubt || watches && f.mustQueue() {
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
		parcel.Generation = r.generation
	}
	parcel.Row = before.Record
	data := parcel.Append(nil)
	if parcel.State == nil {
		var err error
		if data, err = f.Game.Encode(data, cell, contract.ForSnapshot); err != nil {
			f.substitute(l, r, w, err)
			return true
		}
	}
	f.offer(l, r, &parcel, data)
	return true
}

func (f *Feed) offer(l *peer.Link, r *reader, parcel *wire.Parcel, data []byte) {
	l.Offer(parcel.Purpose, parcel.Frame, data)
	if parcel.Purpose.Feeds() {
		r.needs = parcel.Frame
	}
}

// substitute answers a wish for a state that cannot be encoded: with the whole log
// if that will do, and otherwise with the cause.
func (f *Feed) substitute(l *peer.Link, r *reader, w wish, cause error) {
	rows := f.Timeline.Rows()
	switch {
	case !f.Config.InPlace || w != wish{wire.ForFollowing, 0} || !l.Peer.Extended:
	case rows.First() > 0:
		cause = fmt.Errorf("the inputs before frame %d are no longer kept, and %w", rows.First(), cause)
	default:
		parcel := wire.Parcel{Purpose: wire.ForReplaying, Frame: rows.Next(), Generation: r.generation}
		if l.Role == peer.Spectator {
			parcel.Frame = f.released()
		}
		f.offer(l, r, &parcel, rows.AppendAll(parcel.Append(nil), parcel.Frame))
		return
	}
	// An arbiter does without, and gives the whole log.
	if !f.Config.Arbitrated || !f.Config.InPlace {
		f.Fail(contract.AboutState, "cannot make a snapshot for %s: %v", l, cause)
	}
	l.Say(wire.NoSnapshot(cause))
}

// mustQueue reports whether a spectator has to wait for others' downloads.
func (f *Feed) mustQueue() bool {
	const tail = 16 << 10 // of one that is nearly done
	downloads := 0
	for _, l := range f.Links.All() {
		if !l.Talking() || !l.Running() || l.Interrupted() {
			continue
		}
		next, offered := l.Offered()
		if offered && (l.Role != peer.Spectator || next.Frame <= f.released()) || l.Channel().Queued() > tail {
			downloads++
			// A player is waited for by everyone, so it has the line to itself.
			if l.Role != peer.Spectator {
				return true
			}
		}
	}
	return downloads >= maxDownloads
}
