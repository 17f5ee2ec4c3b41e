package driver

import "github.com/rollback/rollback/internal/core/base"

// In an arbitrated session, AddLocal only holds an input. The clock says which frame
// it is placed at, and the arbiter whether it stands.

// MaxStride bounds the frames of one call, and so how far ahead cells are settled.
const MaxStride = 512

// Arrived is the last frame whose cells are all settled.
func (d *Driver) Arrived() base.Frame { return d.layer.Arrived() }

// Window is the number of frames that may be guessed.
func (d *Driver) Window() int { return d.layer.Window() }

// SetWindow changes that in an arbitrated session, but not to or from 0.
func (d *Driver) SetWindow(frames int) { d.layer.SetWindow(frames) }

// Head is the first frame at which the local inputs can be placed.
func (d *Driver) Head() (head base.Frame) {
	for handle := range d.cfg.Local.All() {
		head = max(head, d.layer.Drafted(int(handle)))
	}
	return head
}

// Place drafts the inputs that are held at a frame from Head on, or zero inputs if none
// is, and fills the frames before it as the arbiter will. It returns them as a record,
// which is valid until the next call on the driver.
func (d *Driver) Place(f base.Frame) []byte {
	d.scratch = d.scratch[:0]
	for handle := range d.cfg.Local.All() {
		player, given, input := int(handle), d.local.given.Has(handle), d.cfg.Zero
		for d.layer.Drafted(player) < f {
			fill := d.cfg.Zero
			if !d.cfg.Commands {
				fill = d.layer.Last(player)
			}
			d.layer.Draft(player, fill, false)
		}
		if given {
			input = d.local.held[handle]
		}
		d.layer.Draft(player, input, given)
		d.scratch = d.cfg.Format.AppendInput(d.scratch, input)
	}
	d.local.given = base.Set{}
	return d.scratch
}

// Settle takes a player's cell, and reports whether it replaces an input that the game
// gave. A cell from before a snapshot is ignored. Bytes that do not decode are the zero input.
func (d *Driver) Settle(handle base.Seat, f base.Frame, input []byte, absent base.Reason) (replaced bool) {
	player := int(handle)
	if f != d.layer.Next(player) {
		return false
	}
	if before, _ := d.layer.Final(player, f-1); string(input) != string(before) && d.game.CheckInput(input) != nil {
		input = d.cfg.Zero
	}
	return d.layer.Settle(player, input, absent)
}

// Stride is Advance for an arbitrated session, of as many frames as the window allows.
func (d *Driver) Stride(frames int) (depth int) { return d.layer.Stride(d.played, frames) }

// Begin is Load for an arbitrated session, which stays Live and keeps a log of its own.
func (d *Driver) Begin(f base.Frame) {
	d.Load(f)
	d.mode = Live
	if d.rows != nil {
		d.rows.Reset(f, nil)
	}
}
