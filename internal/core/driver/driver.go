// Package driver is one session's account of the frames. Inputs, cuts and
// snapshots go in; requests to the game and the rows of the confirmed log come
// out. It knows no network and no clock.
package driver

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/synclayer"
)

const (
	// Backlog is how far a reader of the confirmed log may fall behind.
	Backlog = 10 * time.Second
	// TransferBacklog is how much of it is kept while a snapshot is on its way.
	TransferBacklog = time.Minute
	// CatchUpFrames bounds the advances of one call after a snapshot.
	CatchUpFrames = 16
)

// Mode says where the frames that the game plays come from.
type Mode uint8

// The modes.
const (
	// Live plays the inputs that are added, and guesses those that are late.
	Live Mode = iota
	// CatchingUp plays another peer's log, which may yet turn out not to be the
	// match's. It lasts from BeginCatchUp to TakeSeat.
	CatchingUp
	// Replaying plays our own confirmed log onto a state that Rewind has loaded.
	Replaying
)

// Driver is the inputs, saved states and confirmed log of one session.
type Driver struct {
	cfg  *contract.Config
	game contract.Game
	// played is game, converted once and not in each frame.
	played synclayer.Game
	layer  *synclayer.SyncLayer
	mode   Mode
	// first is the frame from which this session has had inputs of its own.
	first base.Frame
	local localPlayers

	// rows ends at Collected. It is nil until somebody may need it.
	rows *inputlog.Log
	// historic is set if rows is to grow, and not forget frame 0.
	historic bool
	rowHash  RowHash
	// rewound is the place in rows while Replaying.
	rewound Reader
	// sum is the checksum that the next row will carry.
	sum uint64
	// shown is what Confirmed returns while CatchingUp.
	shown base.Frame
	// recorded is the frame that follows from what the recorder has, or the null frame after a snapshot.
	recorded base.Frame
	// saveWanted is set from WantSave to the next SaveIfWanted.
	saveWanted bool
	// borrowedEnd is the newest frame that called Finish while CatchingUp.
	end, borrowedEnd End
	// stop is base.MaxFrame unless a pause holds.
	stop base.Frame

	row            inputlog.Row // scratch
	scratch, guess []byte
}

// New returns a driver at frame 0.
func New(cfg *contract.Config, game contract.Game) *Driver {
	d := &Driver{cfg: cfg, game: game, played: game, layer: synclayer.New(cfg.Config), row: inputlog.NewRow(cfg.Players), stop: base.MaxFrame}
	for handle := range cfg.Local.All() {
		d.local.handles = append(d.local.handles, handle)
		d.local.delay[handle] = cfg.Delay
		d.local.missing++
	}
	return d
}

// Mode returns where frames come from just now.
func (d *Driver) Mode() Mode { return d.mode }

// Current is the frame that the next new advance starts from.
func (d *Driver) Current() base.Frame { return d.layer.Current() }

// Confirmed is the last frame whose result never changes.
func (d *Driver) Confirmed() base.Frame {
	if d.mode == CatchingUp {
		return d.shown
	}
	return d.layer.Confirmed()
}

// Original reports whether this session has played the match from frame 0.
func (d *Driver) Original() bool { return d.mode != CatchingUp && d.first == 0 }

// Guessed is the number of frames played since the last one with every input.
func (d *Driver) Guessed() int { return max(int(d.layer.Current()-d.layer.Arrived()), 0) }

// Add stores a remote player's next input, which is final.
func (d *Driver) Add(handle base.Handle, input []byte) { d.layer.Add(int(handle), input) }

// Cut makes players absent from their first frame that has not arrived.
func (d *Driver) Cut(handles base.Set, reason base.Reason) {
	for handle := range handles.All() {
		d.layer.Cut(int(handle), reason)
	}
}

// Join makes players that were cut present again, from a frame that is not confirmed.
func (d *Driver) Join(handles base.Set, from base.Frame) {
	for handle := range handles.All() {
		d.layer.Revive(int(handle), from)
	}
}

// CanAdvance reports whether the prediction window allows a new frame.
func (d *Driver) CanAdvance() bool { return d.layer.CanAdvance() }

// Slowest is the player whose inputs reach least far.
func (d *Driver) Slowest() base.Handle { return base.Handle(d.layer.Slowest()) }

// Advance requests any rollback that is due and one new frame, which CanAdvance
// must allow. It returns the number of frames simulated again.
func (d *Driver) Advance() (depth int) {
	depth = d.layer.Advance(d.played)
	d.nextInputs()
	return depth
}

// Depth is the most frames that the next rollback plays again, if every frame is saved. It is negative
// while inputs arrive before they are needed.
func (d *Driver) Depth() int { return int(d.layer.Current()-d.layer.Arrived()) - 1 }

// SetSpacing has the next calls save one frame in so many, and none that will not be loaded; or with 0, all.
func (d *Driver) SetSpacing(frames int) { d.layer.SetSpacing(frames) }

// Stable returns the newest saved state that the confirmed log continues from,
// or the null frame.
func (d *Driver) Stable() (base.Frame, synclayer.Cell) {
	if d.Finished() {
		return base.NullFrame, synclayer.NoCell
	}
	return d.layer.Stable()
}

// Newest returns the newest saved state that is final, or the null frame. All requests must have been carried out.
func (d *Driver) Newest() (base.Frame, synclayer.Cell) {
	if d.end.saving {
		return d.end.final.Frame + 1, finalCell
	}
	return d.layer.Newest()
}

// Shown is the game's number for a frame.
func (d *Driver) Shown(f base.Frame) base.Frame { return d.cfg.Shown(f) }

// Saved returns the cell that still holds the final state of a frame, or NoCell.
func (d *Driver) Saved(f base.Frame) synclayer.Cell {
	if d.Finished() || d.mode != Live || f > d.Collected() {
		return synclayer.NoCell
	}
	return d.layer.Saved(f)
}

// WantSave asks for a Stable state, in a session that is not making one by itself.
func (d *Driver) WantSave() { d.saveWanted = !d.Finished() }

// SaveIfWanted answers WantSave with a request to save, if the current frame is final.
func (d *Driver) SaveIfWanted() {
	if d.saveWanted {
		d.saveWanted = false
		d.layer.SaveCurrent(d.game)
	}
}
