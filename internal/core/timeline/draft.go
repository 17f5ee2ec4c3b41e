package timeline

import "github.com/rollback/rollback/internal/core/base"

// In an arbitrated session, AddLocal only holds an input. The clock says which frame
// it is placed at, and the arbiter whether it stands.

// MaxStride bounds the frames of one call, and so how far ahead cells are settled.
const MaxStride = 512

// Arrived is the last frame whose cells are all settled.
func (t *Timeline) Arrived() base.Frame { return t.layer.Arrived() }

// Window is the number of frames that may be guessed.
func (t *Timeline) Window() int { return t.layer.Window() }

// SetWindow changes that in an arbitrated session, but not to or from 0.
func (t *Timeline) SetWindow(frames int) { t.layer.SetWindow(frames) }

// Head is the first frame at which the local inputs can be placed.
func (t *Timeline) Head() (head base.Frame) {
	for handle := range t.cfg.Local.All() {
		head = max(head, t.layer.Drafted(int(handle)))
	}
	return head
}

// Place drafts the inputs that are held at a frame from Head on, or zero inputs if none
// is, and fills the frames before it as the arbiter will. It returns them as a record,
// which is valid until the next call on the timeline.
func (t *Timeline) Place(f base.Frame) []byte {
	t.scratch = t.scratch[:0]
	for handle := range t.cfg.Local.All() {
		player, given, input := int(handle), t.local.given.Has(handle), t.cfg.Zero
		for t.layer.Drafted(player) < f {
			fill := t.cfg.Zero
			if !t.cfg.Commands {
				fill = t.layer.Last(player)
			}
			t.layer.Draft(player, fill, false)
		}
		if given {
			input = t.local.held[handle]
		}
		t.layer.Draft(player, input, given)
		t.scratch = t.cfg.Format.AppendInput(t.scratch, input)
	}
	t.local.given = base.Set{}
	return t.scratch
}

// Settle takes a player's cell, and reports whether it replaces an input that the game
// gave. A cell from before a snapshot is ignored. Bytes that do not decode are the zero input.
func (t *Timeline) Settle(handle base.Seat, f base.Frame, input []byte, absent base.Reason) (replaced bool) {
	player := int(handle)
	if f != t.layer.Next(player) {
		return false
	}
	if before, _ := t.layer.Final(player, f-1); string(input) != string(before) && t.game.CheckInput(input) != nil {
		input = t.cfg.Zero
	}
	return t.layer.Settle(player, input, absent)
}

// Stride is Advance for an arbitrated session, of as many frames as the window allows.
func (t *Timeline) Stride(frames int) (depth int) { return t.layer.Stride(t.played, frames) }

// Begin is Load for an arbitrated session, which stays Live and keeps a log of its own.
func (t *Timeline) Begin(f base.Frame) {
	t.Load(f)
	t.mode = Live
	if t.rows != nil {
		t.rows.Reset(f, nil)
	}
}
