package journal

import (
	"encoding/binary"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/link/wire"
)

// checkpointEvery is the most batches from one checkpoint to the next.
const checkpointEvery = 64

// run is one player's inputs that are not yet in an entry.
type run struct {
	// body is its encoding, up to the last change. still counts the inputs after that.
	body          []byte
	inputs, still int
	commands      int // among them
}

// Writer adds to a log. Its Ledger includes what is not yet sealed, apart from the Tip.
type Writer struct {
	Ledger
	log    *Log
	sealer *Sealer

	runs []run
	// waiting is the bytes in runs, and longest the most inputs that one player has in this batch.
	waiting, longest int
	entries, scratch []byte
	// untilCheckpoint counts down the batches.
	untilCheckpoint int
}

// NewWriter returns a writer that goes on at a log's tip, in an epoch of its own.
func NewWriter(log *Log, sealer *Sealer, epoch uint32) *Writer {
	w := &Writer{Ledger: log.Tip.Clone(), log: log, sealer: sealer, runs: make([]run, len(log.Tip.Columns))}
	w.entries = binary.LittleEndian.AppendUint32([]byte{byte(entryEpoch)}, epoch)
	return w
}

// Add writes the next input of a player who is present, and returns what it adds to the log.
func (w *Writer) Add(handle base.Handle, input []byte) (bytes int) {
	c, r := &w.Columns[handle], &w.runs[handle]
	if string(input) == string(c.Input) {
		r.still++
	} else {
		before := len(r.body)
		r.body = w.appendChange(codec.AppendInt(r.body, r.still), c.Input, input)
		r.still = 0
		bytes = len(r.body) - before
		c.Input = append(c.Input[:0], input...)
	}
	r.inputs++
	c.count(1)
	w.waiting += bytes
	w.longest = max(w.longest, int(c.Next-w.log.Tip.Columns[handle].Next))
	return bytes
}

// Fill writes a player's inputs before a frame with its fill, and returns their number.
func (w *Writer) Fill(handle base.Handle, until base.Frame) (inputs int) {
	for c := &w.Columns[handle]; c.Next < until; inputs++ {
		w.Add(handle, c.fill())
	}
	return inputs
}

// Presence makes some players absent or, with Present, brings them back, all from one frame.
func (w *Writer) Presence(handles base.Set, absent base.Reason) {
	from := w.Reach(handles)
	for handle := range handles.All() {
		w.Fill(handle, from)
	}
	w.endInputs()
	w.setPresence(handles, absent)
	w.entries = append(w.entries, byte(entryPresence))
	w.entries = append(codec.AppendHandles(w.entries, handles), byte(absent))
}

// Majority writes the majority's checksum, for an index from NextVote on whose row is complete.
func (w *Writer) Majority(v Vote) {
	w.endInputs()
	w.NextVote = v.Index + 1
	kind := entryMajority
	if v.Tied {
		kind = entryTie
	} else if v.Alone {
		kind = entryAlone
	}
	if v.Unsafe && !v.Tied {
		kind |= entryUnsafe
	}
	w.entries = codec.AppendInt(append(w.entries, byte(kind)), int(v.Index))
	w.entries = binary.LittleEndian.AppendUint64(w.entries, v.Sum)
	if v.Tied {
		w.entries = binary.LittleEndian.AppendUint64(w.entries, v.Rival)
	}
}

// Last writes the checksums that a player leaves with.
func (w *Writer) Last(last wire.Last) {
	w.endInputs()
	w.entries = last.Append(append(w.entries, byte(entryLast)))
}

// SetPause writes the match's newest pause.
func (w *Writer) SetPause(s *pause.State) {
	w.endInputs()
	w.Pause = *s
	w.entries = s.Append(append(w.entries, byte(entryPause)))
}

// endInputs turns the runs into an entry.
func (w *Writer) endInputs() {
	forms := -1
	for i := range w.runs {
		r := &w.runs[i]
		if r.inputs == 0 {
			continue
		}
		if forms < 0 {
			var none [base.MaxPlayers / 4]byte
			forms = len(w.entries) + 1
			w.entries = append(append(w.entries, byte(entryInputs)), none[:(len(w.runs)+3)/4]...)
		}
		kind := w.appendRun(r)
		w.entries[forms+i/4] |= byte(kind) << (i % 4 * 2)
		*r = run{body: r.body[:0], commands: r.commands}
	}
	w.endCommands()
	w.waiting = 0
}

func (w *Writer) appendRun(r *run) form {
	switch {
	case r.inputs == 1 && r.still == 1:
		return sameInput
	case r.inputs == 1:
		w.entries = append(w.entries, r.body[1:]...) // after its count of 0
		return changedInput
	case r.still > 0:
		r.body = codec.AppendInt(r.body, r.still)
	}
	w.entries = codec.AppendPrefixed(w.entries, r.body)
	return manyInputs
}

// Full reports whether to Seal before the next record.
func (w *Writer) Full() bool { return len(w.entries)+w.waiting >= sealAt || w.longest >= maxInputs }

// Seal puts what has been written into the log, as one batch. An error means that it broke the format's limits.
func (w *Writer) Seal() error {
	w.endInputs()
	if len(w.entries) == 0 {
		return nil
	}
	checkpoint := w.untilCheckpoint == 0
	header := 2 * len(w.entries)
	if checkpoint {
		header++
		w.untilCheckpoint = checkpointEvery
	}
	w.untilCheckpoint--
	w.scratch = append(codec.AppendInt(w.scratch[:0], header), w.entries...)
	w.scratch = binary.LittleEndian.AppendUint32(w.scratch, uint32(w.sealer.tag(&w.log.Tip, w.scratch, checkpoint)))
	w.entries = w.entries[:0]
	w.longest = 0
	return w.log.Append(w.scratch)
}
