package server

import (
	"cmp"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/link/wire"
)

// A player's pause. It is written in the log, so that a successor has it. The clock runs until every
// frame before it is complete, and then stands where play will start again.

// renewPauseEvery is how often the time that a pause has left is written again.
const renewPauseEvery = time.Second

// pausing is what the log does not say of a pause that holds.
type pausing struct {
	endsAt, renewAt time.Duration
	// latest is the frame that it may be put off to.
	latest base.Frame
}

func (s *Server) pauseTerms() pause.Terms {
	return pause.Terms{Rules: cmp.Or(s.cfg.Pauses, s.settings.Pauses), FPS: s.settings.Terms.FPS, Host: s.cfg.Host}
}

// stop is the first frame that nothing is filled in for.
func (s *Server) stop() base.Frame {
	if s.writer.Pause.Holds() {
		return s.writer.Pause.Frame
	}
	return base.MaxFrame
}

// hearPauseWish takes a player's. One that is out of date or against the rules changes nothing.
func (s *Server) hearPauseWish(c *client, body []byte) error {
	wish, err := wire.ParsePauseWish(body)
	if err != nil || !c.plays() || s.phase != running {
		return err
	}
	s.updateHost() // it may have changed since the sender last heard
	terms, last := s.pauseTerms(), s.writer.Pause
	switch current := last.Holds() && wish.Number == last.Number; {
	case current && wish.Resume:
		if terms.MayResume(&last, c.Handles) == nil {
			s.writePause(last.Ended(pause.Resumed, c.Handles.First()))
		}
	case current && wish.Frame > last.Frame && wish.Frame <= s.pausing.latest:
		s.writePause(last.Rival(last.By, wish.Frame))
	case !last.Holds() && !wish.Resume && wish.Number == last.Number+1 && s.verdict.finished.Empty():
		if next, err := terms.Next(&last, c.Handles, s.unreached()); err == nil {
			s.timePause(&next)
			s.writePause(next)
		}
	}
	return nil
}

// unreached is a frame that no player gets to before it hears from us, even if its line drops out now:
// its prediction window holds the tolerance, its round trip and a few frames.
func (s *Server) unreached() base.Frame {
	const spare = 8
	var trip time.Duration
	for _, c := range s.clients {
		if c.plays() && c.there() {
			trip = max(trip, c.RTT.Mean+4*c.RTT.Jitter)
		}
	}
	return max(s.due(0), s.writer.Complete()) + s.frames(min(trip, longestLeadIn)+s.cfg.Tolerance) + spare
}

// timePause starts the timers of a pause that is new, or was taken over.
func (s *Server) timePause(p *pause.State) {
	s.pausing = pausing{endsAt: s.now + p.Remaining, latest: p.Frame + base.MaxWindow}
}

// takeOverPause goes on with a predecessor's pause. Its player may be away, and has the whole time to return.
func (s *Server) takeOverPause() {
	p := &s.writer.Pause
	s.timePause(p)
	if seat := &s.seats[p.By]; p.Holds() && !seat.goneForGood() {
		seat.lastInput = s.clock.time
	}
}

func (s *Server) writePause(next pause.State) {
	last := &s.writer.Pause
	changed := next.Number != last.Number || next.Frame != last.Frame || next.End != last.End
	if next.Holds() {
		next.Remaining = max(s.pausing.endsAt-s.now, 0)
	}
	s.writer.SetPause(&next)
	s.pausing.renewAt = s.now + renewPauseEvery
	if !changed {
		return
	}
	for _, c := range s.clients {
		s.tellPause(c)
	}
}

// tellPause is for a spectator who would otherwise stand still, and read why only after the pause.
func (s *Server) tellPause(c *client) {
	if c.watches() && s.cfg.BroadcastDelay > 0 && s.writer.Pause.Number > 0 {
		c.say(wire.Pause(&s.writer.Pause))
	}
}

// watchPause ends a pause that is due to, and stops the clock at one that has been reached.
func (s *Server) watchPause() {
	p := &s.writer.Pause
	if !p.Holds() {
		return
	}
	switch {
	case !s.verdict.finished.Empty(), s.clock.time-s.seats[p.By].lastInput >= s.settings.Timeout+s.settings.ReconnectWindow:
		s.writePause(p.Ended(pause.Deserted, 0))
	case s.now >= s.pausing.endsAt:
		s.writePause(p.Ended(pause.Expired, 0))
	case s.now >= s.pausing.renewAt:
		s.writePause(*p)
	}
	if p.Holds() && s.writer.Complete() >= p.Frame {
		s.setClock(s.leadIn(p.Frame))
	}
}

// setClock moves the clock, and leaves each player as long silent as it was.
func (s *Server) setClock(to time.Duration) {
	for handle := range s.everyone().All() {
		if seat := &s.seats[handle]; seat.lastInput != longAgo {
			seat.lastInput += to - s.clock.time
		}
	}
	s.clock.time = to
}

// hearInPause takes any packet of a player's in place of an input, since none is asked of it.
func (s *Server) hearInPause(c *client) {
	if !s.writer.Pause.Holds() {
		return
	}
	for handle := range c.Handles.All() {
		s.expectAfter(handle, s.writer.Columns[handle].Next-1)
	}
}
