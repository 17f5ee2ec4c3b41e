package server

import (
	"fmt"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/link/ratelimit"
	"github.com/rollback/rollback/internal/link/wire"
	"github.com/rollback/rollback/internal/star/journal"
)

// How the players' inputs are written, or filled.

const (
	// An input is refused if it is more than horizon and horizonFrames past the clock.
	horizon       = 2 * time.Second
	horizonFrames = base.MaxWindow + base.MaxDelay
	// recordsPerTick bounds the work that one link can ask for.
	recordsPerTick = 512
)

// inputRate is the bytes that one player may add to everyone's download. Its inputs wait while it is over.
var inputRate = ratelimit.Rate{Count: 32 << 10, Period: time.Second}

// fill writes the inputs whose deadline has passed.
func (s *Server) fill() {
	deadline, onTime := min(s.due(s.cfg.Tolerance), s.stop()), min(s.due(0), s.stop())
	for handle := range s.everyone().All() {
		seat := &s.seats[handle]
		idle := s.clock.time-seat.lastInput >= s.settings.Timeout
		switch present := s.writer.Columns[handle].Absent == base.Present; {
		case s.verdict.finished.Has(handle):
			s.writer.Fill(handle, onTime)
		case present && idle:
			s.makeAbsent(seat.group, base.TimedOut)
			s.writer.Fill(handle, onTime)
		case present:
			filled := s.writer.Fill(handle, deadline)
			seat.filled += filled
			s.stats.Filled += uint64(filled)
		case idle:
			s.writer.Fill(handle, onTime)
		default:
			// It has begun to send again, and gets the whole tolerance to come back in.
			s.writer.Fill(handle, deadline)
		}
	}
}

// inputStream is a player's stream of records. Each is four bytes of its frame less its
// number in the stream, the inputs of the player's handles and, if any is a command, their fills.
type inputStream struct {
	records       *inputlog.Log
	format        inputlog.Format
	inputs, fills [][]byte // of the record in hand
	// last is the frame of the newest record.
	last base.Frame
	// limit is the first record that is not taken in the tick numbered limitTick.
	limit     base.Frame
	limitTick int
	// logBytes is charged with what it adds to the log, for each of its players.
	logBytes ratelimit.Bucket
	early    earlyPieces
}

func (c *client) openInputStream() {
	format := c.Terms.Format()
	c.inputStream = inputStream{
		records: inputlog.NewStream(1, journal.MaxRecord(format, c.Handles.Len())), format: format,
		inputs: make([][]byte, c.Handles.Len()), fills: make([][]byte, c.Handles.Len()), last: base.NullFrame, limitTick: -1,
	}
	c.Exchange(nil, c.records, 0)
}

func (s *Server) takeInputs(c *client, p *wire.Packet) error {
	if c.limitTick != s.ticks {
		c.limitTick = s.ticks
		c.limit = c.records.Next() + recordsPerTick
	}
	bounds := inputlog.Bounds{Room: c.limit, Possible: base.MaxFrame}
	own := wire.Stream{Source: wire.SourceOwn}
	var err error
	for i := 0; i < len(p.Pieces) && err == nil && !c.overdrawn(); i++ {
		if piece := &p.Pieces[i]; piece.Stream == own && piece.Kind != wire.PieceAck {
			err = c.early.store(piece, c.records, bounds, c)
			c.Acknowledge(own, c.records.End())
		}
	}
	if p.Has&wire.HasInputs != 0 && err == nil && !c.overdrawn() {
		err = c.records.AcceptRun(&p.Inputs, bounds, c)
	}
	if err == inputlog.ErrStop { //nolint:errorlint // Take returns it as it is.
		return nil
	}
	return err
}

func (c *client) overdrawn() bool { return !c.logBytes.Has(c.server.now, inputRate, 0) }

// Take implements inputlog.Sink.
func (c *client) Take(number base.Frame, record []byte, _ bool) error {
	r := codec.NewReader(record)
	frame := int64(number) + int64(r.Uint32())
	for i := range c.inputs {
		c.inputs[i] = c.format.ReadInput(&r)
	}
	commands := c.readFills(&r)
	if r.Err() != nil || r.Len() > 0 || frame <= int64(c.last) || frame >= int64(base.MaxFrame) {
		return fmt.Errorf("%w: record %d", codec.ErrMalformed, number)
	}
	c.last = base.Frame(frame)
	c.server.write(c, c.last, commands)
	if c.overdrawn() {
		return inputlog.ErrStop
	}
	return nil
}

// expectAfter notes that a player has been heard, and that nothing more is due of it before
// frame f. When the clock starts, that is a whole input delay away.
func (s *Server) expectAfter(handle base.Handle, f base.Frame) {
	s.seats[handle].lastInput = min(max(s.clock.time, time.Duration(f)*s.local.Tick), s.clock.time+horizon)
}

// write puts the record in hand into the log, if its frame is still open. A command that is
// late takes the next frame that is.
func (s *Server) write(c *client, f base.Frame, commands bool) {
	w := s.writer
	for handle := range c.Handles.All() {
		s.expectAfter(handle, f)
	}
	open := w.Reach(c.Handles)
	if f < open && !commands {
		return
	}
	f = max(f, open)
	if f > s.due(-horizon)+horizonFrames {
		s.stats.Refused += uint64(len(c.inputs))
		return
	}
	absent := false
	for handle := range c.Handles.All() {
		w.Fill(handle, f)
		absent = absent || w.Columns[handle].Absent != base.Present
	}
	if absent {
		w.Presence(c.Handles, base.Present)
		s.introduce(c.Handles)
	}
	bytes, i := 0, 0
	for handle := range c.Handles.All() {
		if commands && string(c.fills[i]) != string(c.inputs[i]) {
			bytes += w.AddCommand(handle, c.inputs[i], c.fills[i])
		} else {
			bytes += w.Add(handle, c.inputs[i])
		}
		i++
	}
	c.logBytes.Charge(s.now, inputRate, bytes/len(c.inputs))
	s.stats.Inputs += uint64(len(c.inputs))
	if w.Full() {
		s.seal()
	}
}

// readFills reads the rest of the record in hand, and reports whether that holds a command.
func (c *client) readFills(r *codec.Reader) (commands bool) {
	if r.Len() == 0 {
		return false
	}
	for i, input := range c.inputs {
		c.fills[i] = journal.ReadFill(r, c.fills[i], input, &c.Terms)
		commands = commands || string(c.fills[i]) != string(input)
	}
	return commands
}
