package admission

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
)

// Stage is how far a candidate has got, as one member sees it.
type Stage uint8

// The stages.
const (
	Arrived   Stage = iota // it has a link, and has been told nothing
	Referred               // we have told it who the members are, and are not its sponsor
	Sponsored              // it follows our log
)

// Candidate is a session that has proved its right to a seat. It follows the
// sponsor's log as a spectator would, and shakes hands with every member. Then
// the sponsor lets it in.
type Candidate struct {
	stage Stage
	// told is the last member list that it was sent.
	told List
	// ready is the version of the newest list that it says it is ready for.
	ready int
	// dueSince is since when it could have been let in without a break, or 0.
	dueSince time.Duration
	// mark is the measure of its progress, which last changed at progressAt.
	mark       int64
	progressAt time.Duration
	// busy is set from a word of its own to the next Progressing.
	busy bool
}

// List is what matters of a member list.
type List struct {
	// Version is 0 in a referral, and counts a sponsor's lists from 1.
	Version int
	// Target is the frame that the candidate must reach; MaxFrame while it has no feed.
	Target base.Frame
	// view is the roster's version.
	view int
}

// Stage returns how far it has got.
func (c *Candidate) Stage() Stage { return c.stage }

// Refer is for a member that is not the sponsor. It returns a list if one is due,
// given the roster's version.
func (c *Candidate) Refer(view int) (List, bool) {
	if c.stage == Sponsored || c.stage == Referred && c.told.view == view {
		return List{}, false
	}
	c.stage = Referred
	c.told = List{Target: base.MaxFrame, view: view}
	return c.told, true
}

// Sponsor makes us its sponsor, and returns the first list unless we were already.
func (c *Candidate) Sponsor(view int) (List, bool) {
	if c.stage == Sponsored {
		return List{}, false
	}
	c.stage = Sponsored
	return c.Tell(base.MaxFrame, view), true
}

// Update is for the sponsor, and returns a list if one is due. logEnd becomes the
// target when the candidate is first seen to be fed.
func (c *Candidate) Update(view int, fed bool, logEnd base.Frame) (List, bool) {
	target := c.told.Target
	switch {
	case !fed:
		target = base.MaxFrame
	case target == base.MaxFrame:
		target = logEnd
	}
	if target == c.told.Target && view == c.told.view {
		return List{}, false
	}
	return c.Tell(target, view), true
}

// Tell returns the sponsor's next list, which the candidate is not yet ready for.
func (c *Candidate) Tell(target base.Frame, view int) List {
	c.told = List{Version: c.told.Version + 1, Target: target, view: view}
	c.dueSince = 0
	return c.told
}

// Hear takes its word that it is ready for a list or, with version 0, that it is catching up.
func (c *Candidate) Hear(version int) {
	c.busy = true
	if version > 0 {
		c.ready = version
	}
}

// Ready reports whether it is ready for our newest list, and that list still true.
func (c *Candidate) Ready(view int) bool {
	return c.stage == Sponsored && c.ready == c.told.Version && c.told.view == view
}

// Due records whether it could be let in now, and returns for how long that has been so.
func (c *Candidate) Due(now time.Duration, due bool) time.Duration {
	switch {
	case !due:
		c.dueSince = 0
		return 0
	case c.dueSince == 0:
		c.dueSince = now
	}
	return now - c.dueSince
}

// stuckAfter is longer than compressing the largest snapshot takes.
const stuckAfter = 10 * time.Second

// Progressing takes a number that changes as the candidate takes in what we send, and
// whether it is held up by others. It is false for a candidate of ours that is stuck.
func (c *Candidate) Progressing(now time.Duration, mark int64, blocked bool) bool {
	if mark != c.mark || blocked || c.busy || c.stage != Sponsored {
		c.mark = mark
		c.busy = false
		c.progressAt = now
	}
	return now-c.progressAt < stuckAfter
}
