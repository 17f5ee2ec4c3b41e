package membership

import (
	"errors"
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/contract"
	"github.com/rollback/rollback/internal/core/driver"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/mesh/links"
	"github.com/rollback/rollback/internal/mesh/roster"
)

// Publish sends on the local input that the driver has taken. The frames
// before from had gone already, and those before next have now.
func (m *Membership) Publish() (from, next base.Frame, notices []Notice) {
	from = m.own.log.Next()
	m.publish()
	return from, m.own.log.Next(), m.takeNotices()
}

// publish appends to our stream every frame for which all local players have an input.
func (m *Membership) publish() {
	log := m.own.log
	for end := m.driver.LocalEnd(); log.Next() < end; {
		record := m.driver.LocalRecord(log.Next())
		if m.roster.Lost().Empty() && !m.noted && log.Next() != m.roster.From(m.own.id) {
			log.Append(record) // there is nobody to note anything of
		} else if newcomer := m.admissible(); newcomer != nil {
			m.admit(newcomer, record)
		} else {
			m.write(record, wire.Notes{Turnover: m.turnover(log.Next())})
		}
	}
}

// horizon is the first frame that no peer can have reached, whatever its settings.
func (m *Membership) horizon() base.Frame { return m.own.log.Next() + base.MaxQueueLength + 1 }

// receiveStreams stores a member's inputs, and those that it forwards.
func (m *Membership) receiveStreams(l *links.Link, p *wire.Packet) error {
	// No peer gets further than its queue past the inputs of ours that it holds.
	possible := l.Own().Acked.Frame + base.Frame(l.Peer.QueueLength) + 1
	for i := range p.Pieces {
		if err := m.receivePiece(l, &p.Pieces[i], possible); err != nil {
			return err
		}
	}
	// A piece may have held a note that cost us this link.
	if p.Has&wire.HasInputs == 0 || !l.Running() {
		return nil
	}
	s, bounds := m.seats[l.Seat()], inputlog.Bounds{Room: base.MaxFrame, Possible: possible}
	for {
		err := s.log.AcceptRun(&p.Inputs, bounds, &s.intake)
		if err == nil {
			return nil
		}
		if err := m.takeNote(s, err); err != nil {
			return err
		}
	}
}

func (m *Membership) receivePiece(l *links.Link, p *wire.Piece, possible base.Frame) error {
	if p.Kind == wire.PieceAck || p.Stream.Source == wire.SourceFeed || !l.Running() {
		return nil
	}
	s := m.seats[l.Seat()]
	if p.Stream.Source != wire.SourceOwn {
		id := base.Handle(p.Stream.Source)
		if !m.roster.Undecided().Has(id) || m.roster.Entry(id).Incarnation != p.Stream.Generation {
			return nil
		}
		s = m.seats[id]
		possible = m.horizon()
	}
	for {
		err := p.Store(s.log, inputlog.Bounds{Room: base.MaxFrame, Possible: possible}, &s.intake)
		if err == nil {
			l.Acknowledge(p.Stream, s.log.End())
			return nil
		}
		if err := m.takeNote(s, err); err != nil {
			return err
		}
	}
}

// takeNote carries out the join that a seat's stream has stopped for. It returns
// any other reason for stopping. Each stop stores a record, so a run has few.
func (m *Membership) takeNote(s *seat, stopped error) error {
	if !errors.Is(stopped, inputlog.ErrStop) {
		return stopped
	}
	m.join(s.intake.note)
	return nil
}

// intake hands the inputs in one seat's records to the driver.
type intake struct {
	format  inputlog.Format
	game    contract.Game
	driver  *driver.Driver
	roster  *roster.Roster
	handles base.Set
	// plainSize is that of a record without a note, or negative if it varies.
	plainSize int
	// note is that of the record at which Take last stopped.
	note wire.JoinNote
}

func (m *Membership) newIntake(handles base.Set) intake {
	format := m.cfg.Format
	return intake{format: format, game: m.game, driver: m.driver, roster: m.roster, handles: handles, plainSize: format.Size * handles.Len()}
}

// Take implements inputlog.Sink. It changes nobody's membership: after a record
// with a join note, it stops.
func (in *intake) Take(f base.Frame, record []byte, changed bool) error {
	if !changed && len(record) == in.plainSize {
		if len(record) == in.format.Size && len(record) > 0 { // of one player
			in.driver.Add(in.handles.First(), record)
			return nil
		}
		for handle := range in.handles.All() {
			in.driver.Add(handle, record[:in.format.Size])
			record = record[in.format.Size:]
		}
		return nil
	}
	err := in.check(f, record, changed)
	if err == nil || errors.Is(err, inputlog.ErrStop) {
		r := codec.NewReader(record)
		for handle := range in.handles.All() {
			in.driver.Add(handle, in.format.ReadInput(&r))
		}
	}
	return err
}

// check returns nil for a good record, or ErrStop if it also has a good join note. The driver is told its other notes.
func (in *intake) check(f base.Frame, record []byte, changed bool) error {
	r := codec.NewReader(record)
	for handle := range in.handles.All() {
		input := in.format.ReadInput(&r)
		if r.Err() != nil {
			return fmt.Errorf("%w: the record of frame %d is too short", codec.ErrMalformed, f)
		}
		if !changed {
			continue
		}
		if err := in.game.CheckInput(input); err != nil {
			return fmt.Errorf("the input of player %d for frame %d: %w", handle, f, err)
		}
	}
	if r.Len() == 0 {
		return nil
	}
	notes, err := wire.ParseNotes(r.Rest())
	if err != nil || !in.allows(f, &notes) {
		return fmt.Errorf("%w: the note in frame %d", codec.ErrMalformed, f)
	}
	if notes.Join != nil {
		if err := in.roster.CheckJoin(notes.Join.Seat, notes.Join.From); err != nil {
			return err
		}
		in.note = *notes.Join
		err = inputlog.ErrStop
	}
	takeTurnover(in.driver, f, notes.Turnover)
	return err
}

// allows reports whether an honest peer can have put these notes in its record of frame f.
func (in *intake) allows(f base.Frame, notes *wire.Notes) bool {
	if join := notes.Join; join != nil && (join.From <= f || join.From > in.driver.LocalEnd()+2*base.MaxQueueLength) {
		return false
	}
	return len(notes.Arrivals) == 0 || f == in.roster.From(in.handles.First()) && notes.Arrived().Minus(in.handles).Empty()
}

func takeTurnover(d *driver.Driver, f base.Frame, t cast.Turnover) {
	for _, a := range t.Arrivals {
		d.Introduce(f, a)
	}
	if !t.Departures.Empty() {
		d.Depart(f, t.Departures)
	}
}

// Awaits is the members whom a stalled session is waiting for.
func (m *Membership) Awaits() (seats base.Set) {
	if !m.roster.Undecided().Empty() {
		return m.roster.Unreported()
	}
	least := base.MaxFrame
	for id := range m.roster.Survivors().All() {
		next := m.seats[id].log.Next()
		if next < least {
			least = next
			seats = base.Set{}
		}
		if next == least {
			seats = seats.With(id)
		}
	}
	return seats
}
