package match

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
)

// follower reads another peer's confirmed log: a spectator for good, a newcomer
// until its seat is live.
type follower struct {
	node       *node
	rows       *inputlog.Log
	cursor     inputlog.Cursor // the next row to play
	row        inputlog.Row    // the last row played
	incoming   inputlog.Row
	generation int32
	ready      bool // the game has, or is about to load, the state that the log starts from
	mustLoad   bool
}

func newFollower(n *node) follower {
	return follower{node: n, rows: n.newRows(), row: inputlog.NewRow(n.cfg.Players), incoming: inputlog.NewRow(n.cfg.Players)}
}

// behind is the number of frames that have arrived and are not yet played.
func (f *follower) behind() int { return int(f.rows.Next() - f.cursor.Frame) }

// receive stores the feed's share of a packet.
func (f *follower) receive(l *link, p *wire.Packet) error {
	feed := wire.Stream{Source: wire.SourceFeed, Generation: f.generation}
	bounds := inputlog.Bounds{Room: min(f.cursor.Frame+base.Frame(f.rows.Capacity()), base.MaxFrame), Possible: base.MaxFrame}
	for i := range p.Pieces {
		if piece := &p.Pieces[i]; f.ready && piece.Stream == feed && piece.Kind != wire.PieceAck {
			if err := acceptPiece(f.rows, piece, bounds, f); err != nil {
				return err
			}
			l.ep.Acknowledge(feed, f.rows.End())
		}
	}
	return nil
}

// Take implements inputlog.Sink: it checks a row on its way in.
func (f *follower) Take(frame base.Frame, record []byte, changed bool) error {
	if !changed {
		return nil
	}
	err := f.node.cfg.Format.ParseRow(record, &f.incoming)
	for player := 0; err == nil && player < len(f.incoming.Inputs); player++ {
		err = f.node.game.CheckInput(f.incoming.Inputs[player])
	}
	if err != nil {
		return fmt.Errorf("the inputs of frame %d: %w", frame, err)
	}
	return nil
}

// restart goes on from a snapshot, which the next Advance loads.
func (f *follower) restart(from *link, p parcel) error {
	if err := f.node.game.Decode(p.state); err != nil {
		return badSnapshot(from, err)
	}
	f.rows.Reset(p.frame, p.row)
	_ = f.rows.Seek(&f.cursor, p.frame) // it is the log's only position
	f.generation, f.ready, f.mustLoad = p.generation, true, true
	return nil
}

// forgetFeed ignores the feed until a snapshot says where it goes on, unless
// nothing has come yet and it may start at frame 0.
func (f *follower) forgetFeed() {
	if f.generation = -1; f.rows.End() == (inputlog.Position{}) {
		f.generation = 0
	}
}

// load makes the request for a snapshot that has come, and reports whether
// there was one. It comes alone, so that the game can attach its shared fields
// before the next advance.
func (f *follower) load(from *link) bool {
	if !f.mustLoad {
		return false
	}
	f.mustLoad = false
	f.node.layer.Reset(f.cursor.Frame)
	f.node.game.LoadSnapshot(f.cursor.Frame)
	from.event(contract.Event{Kind: contract.SnapshotLoaded, Frame: f.cursor.Frame})
	return true
}

// play makes the requests for the next row, which must have arrived. Without
// collecting, no state is saved.
func (f *follower) play(collecting bool) {
	_ = f.node.cfg.Format.ParseRow(f.rows.Read(&f.cursor), &f.row) // Take has checked it
	for player, input := range f.row.Inputs {
		f.node.layer.AddStatus(player, input, f.row.Absent[player])
	}
	f.node.layer.Follow(f.node.game, collecting)
}
