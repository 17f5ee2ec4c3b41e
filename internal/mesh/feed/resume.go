package feed

import (
	"time"

	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
)

// A reader whose host has gone keeps its state, and goes on with our rows if they follow from its own.

const (
	// resumeWithin is how long we wait to confirm the rows that its last host had, and we had not.
	resumeWithin = 500 * time.Millisecond
	// yieldFor is how long a spectator has to find an older player, if we came after its place.
	yieldFor = 2 * time.Second
)

// Begin starts the feed of a new link, unless its reader is about to say where.
func (f *Feed) Begin(l *links.Link) {
	if !l.Peer.Resumes {
		f.Restart(l)
	}
}

// Resume is Restart for a reader that needs no snapshot if our log passes through its place.
func (f *Feed) Resume(l *links.Link, at wire.Place) {
	f.Restart(l)
	r := f.reader(l)
	r.place = at
	r.askedAt = f.clock.Now()
}

// serveResume answers that, and reports whether it has or may yet.
func (f *Feed) serveResume(l *links.Link) bool {
	r, rows := f.reader(l), f.driver.Rows()
	at := r.place
	if at == (wire.Place{}) {
		return false
	}
	waited := f.clock.Now() - r.askedAt
	cameLater := at.Frame < rows.First() && int(rows.Next()-at.Frame) < f.cfg.Frames(driver.Backlog)
	if at.Frame > rows.Next() && waited < resumeWithin || l.Role == links.Spectator && cameLater && waited < yieldFor {
		return true
	}
	r.place = wire.Place{}
	var before inputlog.Cursor
	if rows.Seek(&before, at.Frame) != nil || wire.PlaceAfter(before.Record, at.Frame, f.cfg.Format, f.cfg.Players) != at {
		return false
	}
	f.donor.Answered(&l.Link)
	r.generation++
	snap := wire.Snapshot{Purpose: wire.ForResuming, Frame: at.Frame, Generation: r.generation, Row: before.Record}
	f.offer(l, &snap, snap.Append(nil))
	return true
}
