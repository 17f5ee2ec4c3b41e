package rollback

import (
	"bytes"
	"fmt"
	"io"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/replay"
	"github.com/rollback/rollback/internal/core/synclayer"
	"github.com/rollback/rollback/internal/core/vault"
	"github.com/rollback/rollback/internal/state/walk"
	"github.com/rollback/rollback/internal/tools/saves"
)

// SaveStore is where saves are kept, for a platform whose storage is not the file system.
type SaveStore interface {
	// Open returns a file's bytes.
	Open(file string) (io.ReadCloser, error)
	// Replace makes all of data a file's bytes or, if it fails, leaves the file as it was. It is
	// called on a goroutine of the session's, for one save at a time.
	Replace(file string, data io.Reader) error
}

// SaveOptions adjusts [Session.Save] and [SessionBuilder.WithStartFrom]. The zero value is a good one.
type SaveOptions struct {
	// Metadata is the game's own, up to 1 MiB: whatever it needs to build the same frame 0 again. The default
	// is the recorder's. A match that began from a save passes on that one's instead.
	Metadata []byte
	// Store is by default the file system, where a save takes the place of the last once it is all on the disk.
	Store SaveStore

	_ struct{}
}

func (o *SaveOptions) store() saves.Store {
	if isNil(o.Store) {
		return saves.Disk{}
	}
	return o.Store
}

// WithSaves sets what a save holds besides the match, and where it goes. A session can save without it.
func (b *SessionBuilder[I, S]) WithSaves(options SaveOptions) *SessionBuilder[I, S] {
	b.saves = options
	b.saves.Metadata = bytes.Clone(options.Metadata)
	return b
}

// SavedEvent follows [Session.Save], once the file is whole or the write has failed.
type SavedEvent struct {
	File string
	// Frame is the one that a match goes on from.
	Frame Frame
	// Err, unless nil, says why the file is still as it was.
	Err error

	_ struct{}
}

func (e SavedEvent) String() string {
	if e.Err != nil {
		return fmt.Sprintf("frame %d was not saved: %v", e.Frame, e.Err)
	}
	return fmt.Sprintf("frame %d is saved in %s", e.Frame, e.File)
}

func (SavedEvent) event() {}

// saver is what a game needs to write saves.
type saver[S any] struct {
	header replay.Header
	store  saves.Store
	// stateLimit is the largest state that a session with our settings would take back.
	stateLimit int
	// writes is nil until the first.
	writes *saves.Queue
	// live, unless nil, is the state on which Fulfill has carried out every request, which left it at liveAt.
	// That holds only while there are no newer requests, or they are fulfilled too.
	live      *S
	fulfilled bool
	liveAt    Frame
}

func (b *SessionBuilder[I, S]) prepareSaves(cfg *contract.Config, g *game[I, S]) {
	g.store = b.saves.store()
	g.stateLimit = cfg.SnapshotLimit
	g.header = replay.Header{
		Players: cfg.Players, FPS: cfg.FPS, KeyInterval: 1, Format: cfg.Format, MatchID: cfg.MatchID, StateShape: g.vault.Shape(),
		GameVersion: cfg.GameVersion, InputShape: cfg.InputShape, Metadata: b.saves.Metadata,
	}
	if g.header.Metadata == nil && b.recorder != nil {
		g.header.Metadata = b.recorder.options.Metadata
	}
}

// noteFulfilled takes the last request that Fulfill has carried out on a state.
func (g *game[I, S]) noteFulfilled(last *Request[I, S], state *S) {
	if n := len(g.requests); n == 0 || last != &g.requests[n-1] {
		return
	}
	g.fulfilled = true
	g.live = state
	g.liveAt = last.Frame
	if last.Kind == AdvanceFrame {
		g.liveAt++
	}
}

// save writes the live state if that follows the confirmed frame, and else a cell that holds the final state of frame f, if any.
func (g *game[I, S]) save(file string, confirmed Frame, f base.Frame, number synclayer.Cell) error {
	var cell *vault.Cell[S]
	switch {
	case !g.Fulfilled():
		return fmt.Errorf("%w: carry out every request before Save", ErrInvalidRequest)
	case g.live != nil && (g.fulfilled || len(g.requests) == 0) && !confirmed.IsNull() && g.liveAt == confirmed+1:
		f = base.Frame(g.liveAt)
		cell = g.vault.NewCell()
		cell.Show(g.live)
	case number != synclayer.NoCell && g.cell(number).Filled():
		f += g.first
		cell = g.cells[number]
	default:
		return fmt.Errorf("%w: the session has no confirmed state to save", ErrNotSynchronized)
	}
	state, err := cell.Encode(nil, walk.Whole)
	if err != nil {
		return unsendable(err)
	}
	if len(state) > g.stateLimit {
		return fmt.Errorf("%w the state: it takes %d bytes, and WithSnapshotLimit allows %d", ErrSerialization, len(state), g.stateLimit)
	}
	return g.write(file, &replay.Save{Header: g.header, Opening: replay.Opening{First: f}, Start: f, State: state})
}

// write adds what the match began with to a save, and has it written.
func (g *game[I, S]) write(file string, save *replay.Save) error {
	if file == "" {
		return fmt.Errorf("%w: the name of the save's file is empty", ErrInvalidRequest)
	}
	save.Content = g.opening.Content
	if len(g.opening.Inherited) > 0 {
		save.Metadata = g.opening.Inherited
	}
	if g.writes == nil {
		g.writes = saves.NewQueue(g.store)
	}
	return g.writes.Add(file, save)
}

func (n *network[I, S]) save(file string, confirmed Frame) error {
	f, cell := n.driver.Newest()
	return n.game.save(file, confirmed, f, cell)
}
