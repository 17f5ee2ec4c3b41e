// Package feed serves a player's confirmed log to its readers, who are spectators and
// newcomers, with the snapshots that they start from.
package feed

import (
	"maps"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/mesh/liveness"
	"github.com/rollback/rollback/internal/session"
)

const (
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
	// generation counts the snapshots that its stream of rows has started from.
	generation int32
	// needs is the first row that it will need after the snapshot on its way, or the null frame.
	needs base.Frame
	// restarts counts those since it last kept up.
	restarts int
	// byLog is set if it can load none of our snapshots.
	byLog bool
	// invited is set while a spectator that was known at the start waits for its feed.
	invited bool
	// place is where it asked to resume at askedAt, or zero.
	place   wire.Place
	askedAt time.Duration
}

// Feed is the readers of one session.
type Feed struct {
	cfg    *contract.Config
	host   session.Host
	game   contract.Game
	driver *driver.Driver
	links  *links.Table
	donor  *session.Donor
	clock  *session.Clock
	phase  *session.Phase

	// readers has at most one more entry than there are links.
	readers map[*links.Link]*reader
	// awaited is the seats that the match is paused for.
	awaited base.Set
	archive archive
	scratch []byte
}

// New returns a feed with no readers.
func New(cfg *contract.Config, host session.Host, game contract.Game, d *driver.Driver, table *links.Table, clock *session.Clock, phase *session.Phase) *Feed {
	f := &Feed{
		cfg: cfg, host: host, game: game, driver: d, links: table, clock: clock, phase: phase,
		donor: session.NewDonor(cfg, game, d, clock, phase), readers: map[*links.Link]*reader{}, archive: newArchive(cfg),
	}
	if f.cfg.LateSpectators > 0 || len(f.cfg.Spectators) > 0 && f.cfg.Token != nil {
		f.driver.KeepHistory()
	} else if len(f.cfg.Spectators) > 0 {
		f.driver.KeepRows()
	}
	return f
}

func (f *Feed) reader(l *links.Link) *reader {
	r := f.readers[l]
	if r == nil {
		maps.DeleteFunc(f.readers, func(old *links.Link, _ *reader) bool { return old.Removed() })
		r = &reader{needs: base.NullFrame}
		f.readers[l] = r
	}
	return r
}

// Deadline is AtOnce while there is an archive to keep. Readers are served
// whenever their links need to run.
func (f *Feed) Deadline() time.Duration {
	if f.archive.every > 0 {
		return session.AtOnce
	}
	return session.Never
}

// released is the first frame that spectators may not see yet.
func (f *Feed) released() base.Frame {
	end := f.driver.Rows().Next()
	if f.phase.Departing() {
		return end
	}
	return max(end-base.Frame(f.cfg.Frames(f.cfg.BroadcastDelay)), 0)
}

// Restart gives a reader a snapshot, and the log from there.
func (f *Feed) Restart(l *links.Link) {
	l.Stop(wire.SourceFeed)
	f.reader(l).invited = false
	f.Request(l, 0)
}

// RestartByLog is Restart for a reader that can load none of our snapshots. It gets the whole log.
func (f *Feed) RestartByLog(l *links.Link) {
	if r := f.readers[l]; r != nil && !r.byLog {
		r.byLog = true
		f.Restart(l)
	}
}

// Request gives a reader a state of frame from or later. It plays on meanwhile, since behind
// a broadcast delay the wait may be long.
func (f *Feed) Request(l *links.Link, from base.Frame) {
	l.Request(wire.ForFollowing, from)
	f.driver.Rows().Reserve(f.cfg.Frames(driver.TransferBacklog + f.cfg.BroadcastDelay))
	f.reader(l).restarts++
}

// Retain keeps the rows that a reader needs, and reports whether it can go on. With
// mayRestart, one that has fallen out of the log gets a new snapshot.
func (f *Feed) Retain(l *links.Link, mayRestart bool) bool {
	r, stream := f.reader(l), l.Stream(wire.SourceFeed)
	f.holdRows(r)
	switch {
	case stream == nil:
	case stream.Acked.Frame >= f.driver.Rows().First():
		if stream.Unacked() < f.cfg.FPS {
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
	if rows := f.driver.Rows(); r.needs >= rows.First() {
		held := int(rows.Next()-r.needs) + f.cfg.Frames(driver.Backlog)
		rows.Reserve(min(held, f.cfg.Frames(liveness.MaxExtension+f.cfg.BroadcastDelay)))
	}
}

func (f *Feed) open(l *links.Link, from base.Frame) {
	l.Open(wire.Stream{Source: wire.SourceFeed, Generation: f.reader(l).generation}, f.driver.Rows(), from)
	l.Stream(wire.SourceFeed).Window = window
	if l.Role == links.Spectator {
		l.Stream(wire.SourceFeed).Until = f.released()
		f.announce(l)
	}
}
