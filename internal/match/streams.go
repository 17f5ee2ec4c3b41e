package match

import (
	"encoding/binary"
	"fmt"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/wire"
)

// joinNote follows the inputs in one of the sponsor's records, and makes a seat
// live from a later frame. Nobody can confirm that frame without the record, so
// everyone learns of it in time, and if the sponsor is lost the flush settles
// whether it happened.
//
//	1  seat
//	   uvarint of the frame + 1
//	8  the nonce of the session that takes the seat
type joinNote struct {
	seat  base.Seat
	from  base.Frame
	nonce wire.Nonce
}

func (n joinNote) append(b []byte) []byte {
	return binary.LittleEndian.AppendUint64(wire.AppendFrame(append(b, byte(n.seat)), n.from), uint64(n.nonce))
}

func readJoinNote(r *wire.Reader) joinNote {
	return joinNote{base.Seat(r.Int(base.MaxPlayers - 1)), r.Frame(), wire.Nonce(r.Uint64())}
}

// writeRecords appends to our stream every frame for which all local players
// have an input, and reports whether there was one.
func (m *Match) writeRecords() (fresh bool) {
	// The usual case: one player's input is the whole record, and nobody may join.
	if m.cfg.Local == base.SetOf(m.self) && m.cfg.Format.Size >= 0 && m.roster.Lost() == 0 {
		for f := m.own.Next(); f < m.layer.Next(int(m.self)); f++ {
			input, _ := m.layer.Final(int(m.self), f)
			m.own.Append(input)
			m.ticks.Sent(f)
			fresh = true
		}
		return fresh
	}
	end := base.MaxFrame
	for handle := range m.cfg.Local.All() {
		end = min(end, m.layer.Next(int(handle)))
	}
	for f := m.own.Next(); f < end; f++ {
		record := m.scratch[:0]
		for handle := range m.cfg.Local.All() {
			input, _ := m.layer.Final(int(handle), f)
			record = m.cfg.Format.AppendInput(record, input)
		}
		m.scratch, fresh = record, true
		if newcomer := m.admissible(); newcomer != nil {
			m.admit(newcomer, record)
		} else {
			m.own.Append(record)
		}
		m.ticks.Sent(f)
	}
	return fresh
}

// receiveStreams stores a member's inputs, and those that it forwards.
func (m *Match) receiveStreams(l *link, p *wire.Packet) error {
	from := m.seats[l.seat]
	// No peer gets further than its queue past the inputs of ours that it holds.
	bounds := inputlog.Bounds{Room: base.MaxFrame, Possible: l.ep.Own().Acked.Frame + base.Frame(l.ep.Peer.QueueLength) + 1}
	for i := range p.Pieces {
		if err := m.receivePiece(l, &p.Pieces[i], bounds); err != nil {
			return err
		}
	}
	// A piece may have held a note that cost us this link.
	if p.Has&wire.HasInputs == 0 || !l.running() {
		return nil
	}
	return from.log.AcceptRun(&p.Inputs, bounds, from)
}

func (m *Match) receivePiece(l *link, p *wire.Piece, bounds inputlog.Bounds) error {
	if p.Kind == wire.PieceAck || p.Stream.Source == wire.SourceFeed || !l.running() {
		return nil
	}
	s := m.seats[l.seat]
	if p.Stream.Source != wire.SourceOwn {
		id := base.Seat(p.Stream.Source)
		if !m.roster.Undecided().Has(id) || m.roster.Entry(id).Incarnation != p.Stream.Generation {
			return nil
		}
		s, bounds.Possible = m.seats[id], m.horizon()
		m.dirty = true
	}
	err := acceptPiece(s.log, p, bounds, s)
	l.ep.Acknowledge(p.Stream, s.log.End())
	return err
}

// horizon is the first frame that no peer can have reached, whatever its settings.
func (m *Match) horizon() base.Frame { return m.own.Next() + base.MaxQueueLength + 1 }

func acceptPiece(log *inputlog.Log, p *wire.Piece, bounds inputlog.Bounds, sink inputlog.Sink) error {
	if p.Kind == wire.PieceRun {
		return log.AcceptRun(&p.Run, bounds, sink)
	}
	return log.AcceptFragment(&p.Fragment, bounds, sink)
}

// Take implements inputlog.Sink: it hands a record's inputs to the sync layer.
func (s *seat) Take(f base.Frame, record []byte, changed bool) error {
	m := s.match
	if size := m.cfg.Format.Size; !changed && len(record) == size*s.players {
		for handle := range s.handles.All() {
			m.layer.Add(int(handle), record[:size])
			record = record[size:]
		}
		return nil
	}
	r := wire.NewReader(record)
	for handle := range s.handles.All() {
		input := m.cfg.Format.ReadInput(&r)
		if changed && r.Err() == nil {
			if err := m.game.CheckInput(input); err != nil {
				return fmt.Errorf("the input of player %d for frame %d: %w", handle, f, err)
			}
		}
		m.row.Inputs[handle] = input
	}
	if r.Len() > 0 {
		note := readJoinNote(&r)
		if r.Err() != nil || r.Len() > 0 || note.from <= f || note.from > m.own.Next()+2*base.MaxQueueLength {
			return fmt.Errorf("%w: the note in frame %d", wire.ErrMalformed, f)
		}
		if err := m.applyJoin(note); err != nil {
			return err
		}
	}
	if r.Err() != nil {
		return fmt.Errorf("%w: the record of frame %d is too short", wire.ErrMalformed, f)
	}
	for handle := range s.handles.All() {
		m.layer.Add(int(handle), m.row.Inputs[handle])
	}
	return nil
}
