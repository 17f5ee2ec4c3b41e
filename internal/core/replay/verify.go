package replay

import (
	"fmt"
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/synclayer"
)

// repairSeconds is how soon an origin must follow a difference for that to count
// as a desync of the recorded session, which was then repaired.
const repairSeconds = 10

// Mismatch is a state that differs from the recording.
type Mismatch struct {
	Frame, LastVerified base.Frame
	// Keyframe is where Differences were found, or the null frame.
	Keyframe    base.Frame
	Differences []contract.Difference

	segment int // whose keyframe can name the fields
}

func (m *Mismatch) Error() string { return fmt.Sprintf("the replay differs at frame %d", m.Frame) }

// check is a save, and what to compare it with.
type check struct {
	frame    base.Frame
	cell     synclayer.Cell
	sum      uint64
	hasSum   bool
	keyframe int // a segment, or none
}

// StopAfter forgets the saves of the last call that come after a frame, since the game has not made them.
func (p *Player) StopAfter(f base.Frame) {
	p.checks = slices.DeleteFunc(p.checks, func(c check) bool { return c.frame > f })
}

// Finish checks what can still be checked, for a session that is closing.
func (p *Player) Finish() error {
	if p.game.Fulfilled() {
		if err := p.verify(); err != nil {
			return err
		}
	}
	if p.mismatch != nil {
		return p.mismatch
	}
	return nil
}

// verify returns a mismatch once no more can be learnt about it.
func (p *Player) verify() error {
	checks := p.checks
	p.checks = p.checks[:0]
	for _, c := range checks {
		if p.mismatch == nil && !p.excused {
			if err := p.compare(c); err != nil {
				return err
			}
		}
		switch m := p.mismatch; {
		case m == nil:
		case m.segment == none:
			return m
		case m.segment == c.keyframe:
			return p.nameFields(c)
		}
	}
	return nil
}

func (p *Player) compare(c check) error {
	same, sum, want := true, c.sum, c.sum
	if c.hasSum {
		var err error
		if sum, err = p.game.Checksum(c.cell); err != nil {
			return err
		}
		same = sum == want
	}
	// A game with its own checksum may have fields that are allowed to differ.
	byState := c.keyframe != none && !p.file.Segments[c.keyframe].Blank && (!p.game.OwnChecksum(c.cell) || p.file.SumInterval == 0)
	if same && byState {
		keyframe, err := p.file.Keyframe(c.keyframe, p.limit)
		if err != nil {
			return err
		}
		if sum, want, err = p.game.MatchKeyframe(c.cell, keyframe); err != nil {
			return err
		}
		same = sum == want
	}
	if !same {
		p.event(contract.Event{Kind: contract.DesyncDetected, Frame: c.frame, LocalSum: sum, RemoteSum: want})
		p.differs(c)
	} else if c.hasSum || byState {
		p.verified = c.frame
	}
	return nil
}

// differs decides what follows from the first state that differs.
func (p *Player) differs(c check) {
	segments, next := p.file.Segments, p.file.Find(c.frame)+1
	for i := next; i < len(segments) && int(segments[i-1].End-c.frame) <= repairSeconds*p.file.FPS; i++ {
		if segments[i].Origin {
			p.excused = true
			return
		}
	}
	p.mismatch = &Mismatch{Frame: c.frame, LastVerified: p.verified, Keyframe: base.NullFrame, segment: c.keyframe}
	if c.keyframe == none && next < len(segments) && !segments[next].Origin {
		p.mismatch.segment = next
	}
	if p.mismatch.segment != none && segments[p.mismatch.segment].Mark {
		p.mismatch.segment = none // a mark names no field
	}
}

// nameFields returns the mismatch, with the fields if they can be had.
func (p *Player) nameFields(c check) error {
	if keyframe, err := p.file.Keyframe(c.keyframe, p.limit); err == nil {
		if found, err := p.game.DiffKeyframe(c.cell, keyframe); err == nil {
			p.mismatch.Keyframe = c.frame
			p.mismatch.Differences = found
		}
	}
	return p.mismatch
}
