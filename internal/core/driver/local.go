package driver

import "github.com/rollback/rollback/internal/core/base"

// localPlayers is the input of the players at this peer.
type localPlayers struct {
	handles []base.Handle
	// delay is what each is to have. lead is how many frames of its input were in hand
	// after the last advance, which is more while a lower delay takes effect.
	delay, lead [base.MaxPlayers]int
	// excess sums, over the ticks since its lead last fell, by how much that was too long.
	excess [base.MaxPlayers]int
	// given says who has an input for the current frame, and missing counts those who have none.
	given   [base.MaxPlayers]bool
	missing int
	// held is those inputs, if they are tentative.
	held [base.MaxPlayers][]byte
}

func (l *localPlayers) give(handle base.Handle) {
	if !l.given[handle] {
		l.given[handle] = true
		l.missing--
	}
}

// open takes back that a player has an input for the current frame.
func (l *localPlayers) open(handle base.Handle) {
	if l.given[handle] {
		l.given[handle] = false
		l.missing++
	}
}

func (l *localPlayers) openAll() {
	for _, handle := range l.handles {
		l.open(handle)
	}
}

// FillDelay gives zero inputs to the first frames, which the local players' delay leaves without.
func (d *Driver) FillDelay() {
	for _, handle := range d.local.handles {
		d.layer.Lead(int(handle), d.local.delay[handle])
		d.local.lead[handle] = d.local.delay[handle]
	}
}

// Missing is the local players who have no input for the current frame.
func (d *Driver) Missing() (missing base.Set) {
	for _, handle := range d.local.handles {
		if d.Lacks(handle) {
			missing = missing.With(handle)
		}
	}
	return missing
}

// Lacks reports whether a local player is among those.
func (d *Driver) Lacks(handle base.Handle) bool { return !d.local.given[handle] }

// LacksAny reports whether anybody is.
func (d *Driver) LacksAny() bool { return d.local.missing > 0 }

// AddLocal takes the input of a player who is Missing. It is final, and played after the delay.
func (d *Driver) AddLocal(handle base.Handle, input []byte) {
	d.layer.AddLocal(int(handle), input, d.local.delay[handle])
	d.local.give(handle)
}

// nextInputs opens a new frame for input. A lead that is too long falls for free
// when an input equals the guess. If none does, as with a stick, the player is not
// asked for one now and then: every fifth of a second for a lead that is one frame
// too long, and that much more often for a longer one.
func (d *Driver) nextInputs() {
	l := &d.local
	for _, handle := range l.handles {
		l.open(handle)
		lead := int(d.layer.Next(int(handle)) - d.layer.Current())
		if lead < l.lead[handle] || lead <= l.delay[handle] {
			l.excess[handle] = 0
		}
		l.lead[handle] = lead
		if lead > l.delay[handle] {
			l.excess[handle] += lead - l.delay[handle]
			if l.excess[handle] > d.cfg.FPS/5 {
				l.give(handle)
			}
		}
	}
}

// Delay returns the input delay that a local player has just now.
func (d *Driver) Delay(handle base.Handle) int {
	return max(d.local.delay[handle], d.local.lead[handle])
}

// Lengthen raises every local player's delay by a frame, and opens the current frame
// for one more input, so that no guess has to fill the gap. None may be Missing.
func (d *Driver) Lengthen() {
	for _, handle := range d.local.handles {
		d.local.delay[handle]++
		// Its lead may be long enough already, from a fall that has not finished.
		if int(d.layer.Next(int(handle))-d.layer.Current()) <= d.local.delay[handle] {
			d.local.open(handle)
		}
	}
}

// CanShorten reports whether the window allows two frames, and the local players have inputs for both.
func (d *Driver) CanShorten() bool {
	return d.Depth()+1 < d.layer.Window() && d.LocalEnd() > d.layer.Current()+1
}

// Shorten is Advance for two frames, and takes one off every local player's delay. So no input is left out.
func (d *Driver) Shorten() (depth int) {
	depth = d.layer.Stride(d.played, 2)
	d.LowerDelay(1)
	d.nextInputs()
	return depth
}

// LowerDelay takes some frames off every local player's delay.
func (d *Driver) LowerDelay(frames int) {
	for _, handle := range d.local.handles {
		d.local.delay[handle] -= frames
	}
}

// SetDelay changes the delay of some local players, to a value that the queue has room for.
func (d *Driver) SetDelay(handles base.Set, frames int) {
	for handle := range handles.All() {
		d.local.delay[handle] = frames
	}
}

// LocalEnd is the first frame for which some local player has no input.
func (d *Driver) LocalEnd() base.Frame {
	end := base.MaxFrame
	for _, handle := range d.local.handles {
		end = min(end, d.layer.Next(int(handle)))
	}
	return end
}

// LocalRecord returns the local players' inputs for a frame before LocalEnd that
// is not yet collected. The bytes are valid until the next call on the driver.
func (d *Driver) LocalRecord(f base.Frame) []byte {
	// Usually one player's input is the whole record.
	if d.cfg.Format.Size >= 0 && len(d.local.handles) == 1 {
		input, _ := d.layer.Final(int(d.local.handles[0]), f)
		return input
	}
	d.scratch = d.scratch[:0]
	for _, handle := range d.local.handles {
		input, _ := d.layer.Final(int(handle), f)
		d.scratch = d.cfg.Format.AppendInput(d.scratch, input)
	}
	return d.scratch
}

// Fits reports whether a peer with a queue of this length may give input for frame f.
// Others let its inputs reach that far past theirs. The frames back to a sparse save
// are its own affair, and do not count.
func (d *Driver) Fits(f base.Frame, queueLength int) bool {
	return f+2 <= d.layer.Confirmed()+base.Frame(queueLength)
}

// Pad gives the local players their guess as the input of frame f, which is at
// most LocalEnd, unless they have one or the queue is full. It is for a record
// that must go out while the game gives no input.
func (d *Driver) Pad(f base.Frame) bool {
	if !d.Fits(f, d.cfg.QueueLength) {
		return false
	}
	for _, handle := range d.local.handles {
		if player := int(handle); d.layer.Next(player) == f {
			d.layer.Add(player, d.layer.Guess(player))
		}
	}
	return true
}
