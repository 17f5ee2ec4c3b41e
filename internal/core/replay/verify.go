package replay

import (
	"bytes"
	"fmt"

	"github.com/cespare/xxhash/v2"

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
	sum      uint64
	hasSum   bool
	keyframe int // a segment, or none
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
	for i, c := range checks {
		if p.mismatch == nil && !p.excused {
			if err := p.compare(c, synclayer.Cell(i)); err != nil {
				return err
			}
		}
		switch m := p.mismatch; {
		case m == nil:
		case m.segment == none:
			return m
		case m.segment == c.keyframe:
			return p.nameFields(c, synclayer.Cell(i))
		}
	}
	return nil
}

func (p *Player) compare(c check, cell synclayer.Cell) error {
	same, sum, want := true, c.sum, c.sum
	if c.hasSum {
		var err error
		if sum, err = p.game.Checksum(cell); err != nil {
			return err
		}
		same = sum == want
	}
	// A game with its own checksum may have fields that are allowed to differ.
	byState := c.keyframe != none && (!p.game.OwnChecksum(cell) || p.file.SumInterval == 0)
	if same && byState {
		played, recorded, err := p.states(c, cell)
		if err != nil {
			return err
		}
		if same = bytes.Equal(played, recorded); !same {
			sum, want = xxhash.Sum64(played), xxhash.Sum64(recorded)
		}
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
}

func (p *Player) states(c check, cell synclayer.Cell) (played, recorded []byte, err error) {
	if p.scratch, err = p.game.Encode(p.scratch[:0], cell, contract.ForKeyframe); err == nil {
		recorded, err = p.file.Keyframe(c.keyframe, p.limit)
	}
	return p.scratch, recorded, err
}

// nameFields returns the mismatch, with the fields if they can be had.
func (p *Player) nameFields(c check, cell synclayer.Cell) error {
	if played, recorded, err := p.states(c, cell); err == nil {
		if found, err := p.game.Diff(played, recorded); err == nil {
			p.mismatch.Keyframe, p.mismatch.Differences = c.frame, found
		}
	}
	return p.mismatch
}
