// Package follower reads another peer's confirmed log: for good in a spectator,
// and in a newcomer until its seat is live.
package follower

import (
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/timesync"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/liveness"
	"github.com/rollback/rollback/internal/session"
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
	cfg    *contract.Config
	game   contract.Game
	driver *driver.Driver

	state State
	rows  *inputlog.Log
	// next is the first row not played. rows never forgets it.
	next driver.Reader
	// generation is that of the only stream whose rows are taken.
	generation int32
	// from is the frame of the last Restart's state, and byLog says that it was our own of frame 0.
	from  base.Frame
	byLog bool
	// retraced is of the rows before next, while that is before the game's frame.
	retraced driver.RowHash
	budget   timesync.Budget
	incoming inputlog.Row // scratch
}

// New returns a follower that is Waiting.
func New(cfg *contract.Config, game contract.Game, d *driver.Driver) *Follower {
	return &Follower{
		cfg: cfg, game: game, driver: d, rows: driver.NewLog(cfg),
		next: driver.Reader{Row: inputlog.NewRow(cfg.Players)}, incoming: inputlog.NewRow(cfg.Players),
	}
}

// State returns the follower's state.
func (f *Follower) State() State { return f.state }

// Fed reports whether its rows are known to be those of its present host.
func (f *Follower) Fed() bool { return f.state != Waiting && f.generation != noFeed }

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

// Restart goes on from a message that a feed follows. One with a state makes it Loading.
func (f *Follower) Restart(from *session.Link, p *wire.Snapshot) error {
	if p.Purpose == wire.ForResuming {
		return f.resume(from, p)
	}
	if p.Purpose == wire.ForReplaying {
		f.generation = p.Generation
		f.from = 0
		f.byLog = true
		return f.replay(from, p)
	}
	if err := f.game.Decode(p.State); err != nil {
		if from.AskForLog(err, f.driver.Current()) {
			f.state = Waiting
			return nil
		}
		return from.BadSnapshot(err)
	}
	f.skipTo(p.Frame)
	f.rows.Reset(p.Frame, p.Row)
	_ = f.rows.Seek(&f.next.Cursor, p.Frame) // it is the log's only position
	f.generation = p.Generation
	f.from = p.Frame
	f.byLog = false
	f.state = Loading
	return nil
}

// Place is where another host may go on with the feed, or zero if it must send a state.
func (f *Follower) Place() wire.Place {
	if f.state == Waiting {
		return wire.Place{}
	}
	return wire.PlaceAfter(f.rows.Last(), f.rows.Next(), f.cfg.Format, f.cfg.Players)
}

// resume takes the rows of a host whose log passes through our Place.
func (f *Follower) resume(from *session.Link, p *wire.Snapshot) error {
	at := f.Place()
	if at == (wire.Place{}) || at != wire.PlaceAfter(p.Row, p.Frame, f.cfg.Format, f.cfg.Players) {
		return from.BadSnapshot(codec.ErrMalformed)
	}
	// Its row may give other reasons for an absence, and its next delta is against that.
	f.rows.Amend(p.Row)
	if f.Behind() == 0 {
		copy(f.next.Record, p.Row)
	}
	f.generation = p.Generation
	return nil
}

// skipTo records the rows that have come and that a snapshot makes the game skip, so that a repair leaves no gap in a replay.
func (f *Follower) skipTo(snapshot base.Frame) {
	for f.state == Following && f.next.Frame > 0 && f.next.Frame < min(snapshot, f.rows.Next()) {
		frame := f.next.Frame
		f.driver.RecordPassed(frame, f.next.Next(f.rows, f.cfg.Format))
	}
}

// Load goes from Loading to Following, and reports whether it did. It then has
// made the only request of this call.
func (f *Follower) Load(from *session.Link) bool {
	if f.state != Loading {
		return false
	}
	f.state = Following
	f.driver.Load(f.next.Frame)
	from.Tell(contract.Event{Kind: contract.SnapshotLoaded, Frame: f.next.Frame})
	return true
}

// Play requests the next frame, which must have arrived, and returns its row. A
// hurried one is neither saved nor collected.
func (f *Follower) Play(hurried bool) *inputlog.Row {
	row := f.next.Next(f.rows, f.cfg.Format)
	f.driver.Follow(row, hurried)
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
func (f *Follower) Receive(l *session.Link, p *wire.Packet) error {
	f.makeRoom()
	feed := wire.Stream{Source: wire.SourceFeed, Generation: f.generation}
	bounds := inputlog.Bounds{Room: min(f.next.Frame+base.Frame(f.rows.Capacity()), base.MaxFrame), Possible: base.MaxFrame}
	for i := range p.Pieces {
		piece := &p.Pieces[i]
		if f.state == Waiting || piece.Stream != feed || piece.Kind == wire.PieceAck {
			continue
		}
		if err := piece.Store(f.rows, bounds, f); err != nil {
			return err
		}
		l.Acknowledge(feed, f.rows.End())
	}
	return f.retrace(l)
}

// makeRoom grows the log ahead of the rows that piled up while a snapshot was on its
// way. The sender would repeat those that did not fit in every packet.
func (f *Follower) makeRoom() {
	const aPacket = codec.MaxRunFrames
	if f.byLog {
		driver.MakeRoom(f.rows, aPacket)
	}
	if behind := f.Behind(); f.generation > 0 && 2*behind > f.rows.Capacity() {
		f.rows.Reserve(min(2*behind, f.cfg.Frames(liveness.MaxExtension)))
	}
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
