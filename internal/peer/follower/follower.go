// Package follower reads another peer's confirmed log: for good in a spectator,
// and in a newcomer until its seat is live.
package follower

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/timeline"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/peer"
)

// State says whether the game has the state that the log starts from.
type State uint8

// The states.
const (
	Waiting   State = iota // it has not, so the feed is ignored
	Loading                // a snapshot is decoded, and Load will request it
	Following              // it has
)

// noFeed is the generation of no stream.
const noFeed = -1

// Follower is the rows that have come, and the place up to which they are played.
type Follower struct {
	cfg      *contract.Config
	game     contract.Game
	timeline *timeline.Timeline

	state State
	rows  *inputlog.Log
	// next is the first row not played. rows never forgets it.
	next timeline.Reader
	// generation is that of the only stream whose rows are taken.
	generation int32
	incoming   inputlog.Row // scratch
}

// New returns a follower that is Waiting.
func New(parts peer.Parts) *Follower {
	cfg := parts.Config
	return &Follower{
		cfg: cfg, game: parts.Game, timeline: parts.Timeline, rows: timeline.NewLog(cfg),
		next: timeline.Reader{Row: inputlog.NewRow(cfg.Players)}, incoming: inputlog.NewRow(cfg.Players),
	}
}

// State returns the follower's state.
func (f *Follower) State() State { return f.state }

// Rows is the log so far.
func (f *Follower) Rows() *inputlog.Log { return f.rows }

// Frame is the next to be played.
func (f *Follower) Frame() base.Frame { return f.next.Frame }

// Last is the row before it, if any has been played.
func (f *Follower) Last() *inputlog.Row { return &f.next.Row }

// Behind is the number of frames that have arrived and are not yet played.
func (f *Follower) Behind() int { return int(f.rows.Next() - f.next.Frame) }

// Begin goes from Waiting to Following, with the game's own state of frame 0.
func (f *Follower) Begin() {
	if f.state == Waiting {
		f.state = Following
	}
}

// Restart goes to Loading, and on from a snapshot.
func (f *Follower) Restart(from *peer.Link, p *wire.Parcel) error {
	if err := f.game.Decode(p.State); err != nil {
		return from.BadSnapshot(err)
	}
	f.rows.Reset(p.Frame, p.Row)
	_ = f.rows.Seek(&f.next.Cursor, p.Frame) // it is the log's only position
	f.generation = p.Generation
	f.state = Loading
	return nil
}

// Load goes from Loading to Following, and reports whether it did. It then has
// made the only request of this call.
func (f *Follower) Load(from *peer.Link) bool {
	if f.state != Loading {
		return false
	}
	f.state = Following
	f.timeline.Load(f.next.Frame)
	from.Tell(contract.Event{Kind: contract.SnapshotLoaded, Frame: f.next.Frame})
	return true
}

// Play requests the next frame, which must have arrived, and returns its row.
func (f *Follower) Play() *inputlog.Row {
	row := f.next.Next(f.rows, f.cfg.Format)
	f.timeline.Follow(row)
	return row
}

// ForgetFeed ignores the feed until a snapshot says where it goes on, unless
// nothing has come yet and it may start at frame 0.
func (f *Follower) ForgetFeed() {
	f.generation = noFeed
	if f.rows.End() == (inputlog.Position{}) {
		f.generation = 0
	}
}

// Receive stores the feed's share of a packet. An error means that the peer
// broke the protocol.
func (f *Follower) Receive(l *peer.Link, p *wire.Packet) error {
	feed := wire.Stream{Source: wire.SourceFeed, Generation: f.generation}
	bounds := inputlog.Bounds{Room: min(f.next.Frame+base.Frame(f.rows.Capacity()), base.MaxFrame), Possible: base.MaxFrame}
	for i := range p.Pieces {
		piece := &p.Pieces[i]
		if f.state == Waiting || piece.Stream != feed || piece.Kind == wire.PieceAck {
			continue
		}
		if err := f.rows.AcceptPiece(piece, bounds, f); err != nil {
			return err
		}
		l.Acknowledge(feed, f.rows.End())
	}
	return nil
}

// Take implements inputlog.Sink: it checks a row on its way in.
func (f *Follower) Take(frame base.Frame, record []byte, changed bool) error {
	if !changed {
		return nil
	}
	err := f.cfg.Format.ParseRow(record, &f.incoming)
	for player := 0; err == nil && player < len(f.incoming.Inputs); player++ {
		err = f.game.CheckInput(f.incoming.Inputs[player])
	}
	if err != nil {
		return fmt.Errorf("the inputs of frame %d: %w", frame, err)
	}
	return nil
}
