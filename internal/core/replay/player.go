package replay

import (
	"errors"
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/synclayer"
)

const (
	// MaxAdvances bounds the frames of one call.
	MaxAdvances = 64
	// maxChecks bounds the saves of one call, each of which is a copy of the state.
	maxChecks = 8
	// firstCell keeps frame 0 of a replay that has only a mark for it. The checks' cells follow.
	firstCell synclayer.Cell = 0
)

// Game is the typed half of a replay session.
type Game interface {
	contract.Game
	// Prepare reports whether it has made a request that must be carried out before Decode of a keyframe.
	Prepare(keyframe []byte) bool
	// MatchKeyframe returns two numbers that are equal if a saved state is the one in a keyframe or mark.
	MatchKeyframe(cell synclayer.Cell, keyframe []byte) (played, recorded uint64, err error)
	// DiffKeyframe names the fields in which a saved state differs from a keyframe.
	DiffKeyframe(cell synclayer.Cell, keyframe []byte) ([]contract.Difference, error)
}

// Player turns a file into requests.
type Player struct {
	// Recorder, if set, is given what is played.
	Recorder contract.Recorder

	file   *File
	game   Game
	limit  int
	event  func(contract.Event)
	cursor *Cursor
	row    *inputlog.Row

	load   int        // the segment whose keyframe is to be loaded, or none
	target base.Frame // of a seek, or the null frame

	// keptFirst is set once firstCell has been asked for.
	keptFirst bool
	// byPlaying is set once a keyframe has needed another frame 0 than the game's. They then all count as marks.
	byPlaying bool

	checks   []check // the saves of the last call
	verified base.Frame
	mismatch *Mismatch
	// excused is set from a desync of the recorded session itself to its repair.
	excused bool
	scratch []byte
}

const none = -1

// NewPlayer returns a player that is about to load the first keyframe. limit
// bounds the size of a state.
func NewPlayer(file *File, game Game, limit int, event func(contract.Event)) *Player {
	p := &Player{file: file, game: game, limit: limit, event: event, cursor: file.Cursor(), target: base.NullFrame}
	if len(file.Segments) == 0 {
		p.load = none
	}
	return p
}

// Current is the frame of the game's state.
func (p *Player) Current() base.Frame { return p.cursor.Frame }

// Seeking reports whether a seek is under way.
func (p *Player) Seeking() bool { return p.target != base.NullFrame }

// Seek makes the next calls lead to frame f. With reload set they start from a
// keyframe even if playing on would get there.
func (p *Player) Seek(f base.Frame, reload bool) error {
	first, end := p.file.Span()
	segment := p.file.Find(f)
	if segment < 0 || f > end {
		return fmt.Errorf("%w: cannot seek to frame %d; the replay runs from %d to %d", base.ErrInvalidFrame, f, first, end)
	}
	if last := p.file.Segments[segment].End; f > last {
		return fmt.Errorf("%w: cannot seek to frame %d; the recorded session skipped from %d to %d", base.ErrInvalidFrame, f, last, p.file.Segments[segment+1].Start)
	}
	for !p.file.Segments[segment].Origin && (p.file.Segments[segment].Mark || p.byPlaying) {
		segment--
	}
	p.target = f
	switch {
	case reload || p.load != none || p.mismatch != nil || segment > p.cursor.Segment || f < p.cursor.Frame:
		p.load, p.checks, p.mismatch = segment, p.checks[:0], nil
	case f == p.cursor.Frame:
		p.target = base.NullFrame
	}
	return nil
}

// Advance checks the saves of the last call, and makes the next requests. It
// reports when there are no more. An error may be a *Mismatch.
func (p *Player) Advance() (over bool, err error) {
	if err := p.verify(); err != nil {
		return false, err
	}
	if p.load == none && p.cursor.AtSegmentEnd() && !p.cursor.AtEnd() && p.file.Segments[p.cursor.Segment+1].Origin {
		p.load = p.cursor.Segment + 1
	}
	switch {
	case p.load != none && p.file.Segments[0].Mark && (p.load == 0 || !p.keptFirst):
		err = p.returnToFirst()
	case p.load != none:
		err = p.loadKeyframe()
	case p.cursor.AtEnd():
		return true, nil
	case p.mismatch != nil:
		err = p.play(p.file.Segments[p.mismatch.segment].Start+1, true)
	case p.Seeking():
		err = p.play(p.target, true)
	default:
		err = p.play(p.cursor.Frame+1, false)
	}
	if p.target == p.cursor.Frame && p.mismatch == nil && p.load == none {
		p.target = base.NullFrame
	}
	return false, err
}

func (p *Player) loadKeyframe() error {
	f := p.file.Segments[p.load].Start
	state, err := p.file.Keyframe(p.load, p.limit)
	if err != nil || p.game.Prepare(state) {
		return err
	}
	err = p.game.Decode(state)
	if errors.Is(err, contract.ErrOtherOrigin) && !p.file.Segments[p.load].Origin && p.Seeking() {
		p.byPlaying = true
		return p.Seek(p.target, true)
	}
	if err != nil {
		return fmt.Errorf("%w the keyframe of frame %d: %w", base.ErrSerialization, f, err)
	}
	if p.Recorder != nil {
		p.Recorder.Keyframe(f, state, true)
	}
	p.game.LoadSnapshot(f)
	p.cursor.Enter(p.load)
	p.load, p.verified, p.excused = none, f, false
	p.event(contract.Event{Kind: contract.SnapshotLoaded, Frame: f})
	return nil
}

// returnToFirst starts a replay that has only a mark for frame 0 from the game's
// own state, and keeps that. Later it loads what it kept.
func (p *Player) returnToFirst() error {
	if p.Recorder != nil {
		mark, err := p.file.Keyframe(0, p.limit)
		if err != nil {
			return err
		}
		p.Recorder.Keyframe(0, mark, true)
	}
	if p.keptFirst {
		p.game.Load(0, firstCell)
		p.event(contract.Event{Kind: contract.SnapshotLoaded, Frame: 0})
	} else {
		p.game.Save(0, firstCell, true)
	}
	p.keptFirst = true
	p.checks = append(p.checks, check{frame: 0, cell: firstCell, keyframe: 0})
	p.cursor.Enter(0)
	if p.load == 0 { // else a seek leads to a later keyframe, and the state had to be kept first
		p.load = none
	}
	p.verified = base.NullFrame
	p.excused = false
	return nil
}

// play makes the requests for the frames before until, as far as one call may.
// No origin lies between.
func (p *Player) play(until base.Frame, hurried bool) error {
	for n := 0; n < MaxAdvances && len(p.checks) < maxChecks && p.cursor.Frame < until; n++ {
		c := check{frame: p.cursor.Frame, keyframe: none}
		if p.cursor.AtSegmentEnd() {
			c.keyframe = p.cursor.Segment + 1
			p.cursor.Enter(c.keyframe)
		}
		if err := p.readRow(); err != nil {
			return err
		}
		if err := p.record(c); err != nil {
			return err
		}
		c.sum, c.hasSum = p.row.Sum, p.file.Compared(c.frame) && p.mismatch == nil
		if (c.hasSum || c.keyframe != none) && !p.excused {
			c.cell = firstCell + 1 + synclayer.Cell(len(p.checks))
			p.game.Save(c.frame, c.cell, true)
			p.checks = append(p.checks, c)
		}
		driver.Play(p.game, c.frame, p.row, hurried)
	}
	return nil
}

func (p *Player) readRow() (err error) {
	p.row, err = p.cursor.Next()
	if err != nil {
		return err
	}
	for player, input := range p.row.Inputs {
		if err := p.game.CheckInput(input); err != nil {
			return fmt.Errorf("%w: player %d's input for frame %d: %w", ErrDamaged, player, p.cursor.Frame-1, err)
		}
	}
	return nil
}

// record copies the frame that was just read, and its keyframe.
func (p *Player) record(c check) error {
	if p.Recorder == nil {
		return nil
	}
	if c.keyframe != none {
		state, err := p.file.Keyframe(c.keyframe, p.limit)
		if err != nil {
			return err
		}
		p.Recorder.Keyframe(c.frame, state, false)
	}
	p.scratch = p.file.Format.AppendRow(p.scratch[:0], p.row)
	p.Recorder.Row(c.frame, p.scratch)
	return nil
}
