package feed

import (
	"errors"
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
)

var errOtherOrigin = errors.New("its frame 0 differs from the joiner's in the objects or funcs that it holds")

// Serve moves a running link's snapshots along. It gets no state from frame
// doubt on. Encoding and compressing are slow, so a poll does them for one
// link only: spent says that this poll has, and the result that it has by now.
func (f *Feed) Serve(l *links.Link, doubt base.Frame, spent bool) bool {
	if l.Requested() && !spent {
		spent = f.serveRepair(l, doubt) || f.serveReader(l, doubt)
	}
	next, ok := l.Offered()
	if !ok || l.Role == links.Spectator && next.Frame > f.released() || !next.Packed && spent {
		return spent
	}
	if l.Pump() && next.Purpose.Feeds() {
		f.open(l, next.Frame)
	}
	return spent || !next.Packed
}

func (f *Feed) serveRepair(l *links.Link, doubt base.Frame) (encoded bool) {
	encoded, err := f.donor.ServeRepair(&l.Link, doubt)
	if err != nil {
		f.reportFailure(l, err)
	}
	return encoded
}

func (f *Feed) reportFailure(l *links.Link, cause error) {
	f.host.Fail(contract.AboutState, "cannot make a snapshot for %s: %v", l, cause)
}

// serveReader encodes a confirmed state for a reader, and reports whether there was one to hand.
func (f *Feed) serveReader(l *links.Link, doubt base.Frame) bool {
	from, due := f.donor.Due(&l.Link, wire.ForFollowing, doubt)
	watches := l.Role == links.Spectator
	if !due || !f.links.Opening.ReadyFor(&l.Link) || f.serveResume(l) || watches && f.mustQueue() {
		return false
	}
	rows := f.driver.Rows()
	frame, cell, usable := f.donor.Newest(from)
	snap := wire.Snapshot{Purpose: wire.ForFollowing, Frame: frame}
	if old, ok := f.archive.at(max(from, rows.First()), f.released()); ok && watches {
		snap.Frame = old.frame
		snap.State = old.state
		usable = true
	}
	var before inputlog.Cursor
	if !usable || rows.Seek(&before, snap.Frame) != nil {
		f.donor.AskToSave(from)
		return false
	}
	f.donor.Answered(&l.Link)
	r := f.reader(l)
	r.generation++
	snap.Generation = r.generation
	snap.Row = before.Record
	data := snap.Append(nil)
	if r.byLog {
		f.serveLog(l, from, errOtherOrigin)
		return true
	}
	if snap.State == nil {
		var err error
		if data, err = f.game.Encode(data, cell, contract.ForSnapshot); err != nil {
			f.serveLog(l, from, err)
			return true
		}
	}
	f.offer(l, &snap, data)
	return true
}

func (f *Feed) offer(l *links.Link, snap *wire.Snapshot, data []byte) {
	l.Offer(snap.Purpose, snap.Frame, data)
	f.reader(l).needs = snap.Frame
}

// serveLog answers a request for a state that cannot be encoded: with the whole log
// if that will do, and otherwise with the cause.
func (f *Feed) serveLog(l *links.Link, from base.Frame, cause error) {
	rows := f.driver.Rows()
	switch {
	case !f.cfg.InPlace || from != 0:
	case rows.First() > 0:
		cause = fmt.Errorf("the inputs before frame %d are no longer kept, and %w", rows.First(), cause)
	default:
		snap := wire.Snapshot{Purpose: wire.ForReplaying, Frame: rows.Next(), Generation: f.reader(l).generation}
		if l.Role == links.Spectator {
			snap.Frame = f.released()
		}
		f.offer(l, &snap, rows.AppendAll(snap.Append(nil), snap.Frame))
		return
	}
	f.reportFailure(l, cause)
	l.Say(wire.NoSnapshot(cause))
}

// Refuse answers a reader's request for a state with the reason that it gets none.
func (f *Feed) Refuse(l *links.Link, cause error) {
	f.donor.Answered(&l.Link)
	l.Say(wire.NoSnapshot(cause))
}

// mustQueue reports whether a spectator has to wait for others' downloads.
func (f *Feed) mustQueue() bool {
	const tail = 16 << 10 // of one that is nearly done
	downloads := 0
	for _, l := range f.links.All() {
		if !l.Talking() || !l.Running() || l.Interrupted() {
			continue
		}
		next, offered := l.Offered()
		if offered && (l.Role != links.Spectator || next.Frame <= f.released()) || l.Channel().Queued() > tail {
			downloads++
			// A player is waited for by everyone, so it has the line to itself.
			if l.Role != links.Spectator {
				return true
			}
		}
	}
	return downloads >= maxDownloads
}
