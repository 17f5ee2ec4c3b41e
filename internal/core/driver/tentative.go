package driver

import "github.com/rollback/rollback/internal/core/base"

// A tentative input is one that somebody else has the last word on. It is held until its
// frame is chosen, placed there and played like a guess, and made final when the word comes.

// MaxStride bounds the frames of one call, and so how far ahead inputs are final.
const MaxStride = 512

// Arrived is the last frame for which every input is final.
func (d *Driver) Arrived() base.Frame { return d.layer.Arrived() }

// Window is the number of frames that may be guessed.
func (d *Driver) Window() int { return d.layer.Window() }

// SetWindow changes that if Config.WindowVaries, but not to or from 0.
func (d *Driver) SetWindow(frames int) { d.layer.SetWindow(frames) }

// Hold takes the tentative input of a player who is Missing.
func (d *Driver) Hold(handle base.Handle, input []byte) {
	d.local.held[handle] = append(d.local.held[handle][:0], input...)
	d.local.give(handle)
}

// Head is the first frame at which the local inputs can be placed.
func (d *Driver) Head() (head base.Frame) {
	for _, handle := range d.local.handles {
		head = max(head, d.layer.Head(int(handle)))
	}
	return head
}

// Place puts the inputs that are held at a frame from Head on, or zero inputs if none
// is, and fills the frames before it: with the guess that follows the last. It
// returns them as a record, which is valid until the next call on the driver.
func (d *Driver) Place(f base.Frame) []byte {
	d.scratch = d.scratch[:0]
	for _, handle := range d.local.handles {
		player, given, input := int(handle), !d.Lacks(handle), d.cfg.Zero
		d.fillUntil(player, f)
		if given {
			input = d.local.held[handle]
		}
		d.layer.AddTentative(player, input, given)
		d.scratch = d.cfg.Format.AppendInput(d.scratch, input)
	}
	d.local.openAll()
	return d.scratch
}

// fillUntil gives the frames that a player skips what an arbiter will.
func (d *Driver) fillUntil(player int, f base.Frame) {
	if predict := d.cfg.Predictor; predict != nil && d.layer.Head(player) < f {
		d.guess = predict(d.guess[:0], d.layer.Last(player))
		d.layer.AddTentative(player, d.guess, false)
	}
	for d.layer.Head(player) < f {
		d.layer.AddTentative(player, d.layer.Last(player), false)
	}
}

// Finalize takes a player's final input, and reports whether it replaces one that the game
// gave. One from before a snapshot is ignored. Bytes that do not decode are the zero input.
func (d *Driver) Finalize(handle base.Handle, f base.Frame, input []byte, absent base.Reason) (replaced bool) {
	player := int(handle)
	if f != d.layer.Next(player) {
		if absent == base.Present && f < d.layer.Origin() {
			d.layer.Reseat(player, true)
		}
		return false
	}
	if before, _ := d.layer.Final(player, f-1); string(input) != string(before) && d.game.CheckInput(input) != nil {
		input = d.cfg.Zero
	}
	return d.layer.Finalize(player, input, absent)
}

// Stride is Advance for so many frames, which the window must allow.
func (d *Driver) Stride(frames int) (depth int) { return d.layer.Stride(d.played, frames) }

// StartFrom is Load for a session that stays Live and keeps a log of its own. seated is who is held
// where the log is read from, which is not after f.
func (d *Driver) StartFrom(f base.Frame, seated base.Set) {
	d.Load(f)
	d.layer.Seat(seated)
	d.mode = Live
	if d.rows != nil {
		d.rows.Reset(f, nil)
	}
}
