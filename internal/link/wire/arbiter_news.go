package wire

import (
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// What an arbiter tells its sessions of each other.

// ArbiterNews changes only when somebody comes, goes, falls silent or finishes:
//
//	1        Host
//	uvarint  Present
//	uvarint  Silent
//	uvarint  Claimed plus one
//	uvarint  the handles that are not their own seat, and for each of them 1 byte of its seat
type ArbiterNews struct {
	// Host is the handle of the player who may remove others.
	Host base.Handle
	// Silent is those among Present from whom no input has come for the notify time.
	Present, Silent base.Set
	// Claimed is the newest frame at which a player says that the match ended, or the null frame.
	Claimed base.Frame
	// Seats has each handle's.
	Seats []base.Handle
}

// Append appends the encoding of n.
func (n *ArbiterNews) Append(b []byte) []byte {
	b = codec.AppendHandles(append(b, byte(n.Host)), n.Present)
	b = codec.AppendHandles(b, n.Silent)
	b = codec.AppendFrame(b, n.Claimed)
	var guests base.Set
	for handle, seat := range n.Seats {
		if int(seat) != handle {
			guests = guests.With(base.Handle(handle))
		}
	}
	b = codec.AppendHandles(b, guests)
	for handle := range guests.All() {
		b = append(b, byte(n.Seats[handle]))
	}
	return b
}

// Parse decodes what Append wrote, for as many players as n has Seats. After an error n holds nothing of use.
func (n *ArbiterNews) Parse(b []byte) error {
	r, players := codec.NewReader(b), len(n.Seats)
	n.Host = r.Handle(players)
	n.Present = r.Handles(players)
	n.Silent = r.Handles(players)
	n.Claimed = r.Frame()
	for handle := range n.Seats {
		n.Seats[handle] = base.Handle(handle)
	}
	for handle := range r.Handles(players).All() {
		n.Seats[handle] = r.Handle(players)
	}
	return r.Err()
}

// Line is how one player is doing.
type Line struct {
	// Shortfall is that of its Report.
	Shortfall uint8
	Ping      time.Duration
	// Filled counts its inputs that the arbiter filled at their deadline.
	Filled int
}

// LinesAPage is the most lines that a packet has.
const LinesAPage = 16

// Lines is a page of them, which is sent once: a handle, and for that and the next ones the
// Shortfall, the uvarint Ping in milliseconds and the uvarint Filled.
type Lines []byte

// AppendLines appends the page that starts at a handle.
func AppendLines(b Lines, first base.Handle, lines []Line) Lines {
	b = append(b, byte(first))
	for _, line := range lines {
		b = appendMillis(append(b, line.Shortfall), min(line.Ping.Round(time.Millisecond), MaxHeld))
		b = codec.AppendInt(b, line.Filled)
	}
	return b
}

// Update changes the page's lines among those of all players.
func (page Lines) Update(all []Line) error {
	r := codec.NewReader(page)
	for i := int(r.Handle(len(all))); r.Len() > 0; i++ {
		if i == len(all) {
			return codec.ErrMalformed
		}
		all[i] = Line{Shortfall: r.Byte(), Ping: readMillis(&r), Filled: r.Count()}
	}
	return r.Err()
}

// Lines adds a page if it fits with room for a piece of the log, and reports whether it did.
func (b *Builder) Lines(page Lines) bool {
	const header = 3
	fits := header+len(page)+LogOverhead <= b.Room()
	if fits {
		b.section(sectionLines, nil, page)
	}
	return fits
}
