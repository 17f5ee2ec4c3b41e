package wire

import (
	"encoding/binary"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// What the packets between a session and an arbiter carry besides a mesh's sections.

// ClockReading is an arbiter's clock, in sixteenths of a frame. It is negative before frame 0.
type ClockReading int64

// ReadingsPerFrame is the resolution of a ClockReading.
const ReadingsPerFrame = 16

// LogOverhead bounds the bytes of a LogPiece besides its data.
const LogOverhead = 3 + 2*binary.MaxVarintLen64

// LogPiece is some bytes of the log, and the time at which they were sent:
//
//	varint   ClockReading
//	uvarint  Position of the first byte
//	         Data, which may be empty
type LogPiece struct {
	Clock    ClockReading
	Position Position
	Data     []byte
}

// LogAck says how much of the log a session holds:
//
//	1        Generation of the last Start that it has read
//	uvarint  Position of the first byte that it lacks
type LogAck struct {
	Generation uint8
	Position   Position
}

// Log adds a piece of the log.
func (b *Builder) Log(p LogPiece) {
	var h [LogOverhead]byte
	b.section(sectionLog, AppendPosition(binary.AppendVarint(h[:0], int64(p.Clock)), p.Position), p.Data)
}

// LogAck adds the acknowledgement of the log.
func (b *Builder) LogAck(a LogAck) {
	h := head{a.Generation}
	b.section(sectionLogAck, AppendPosition(h[:1], a.Position), nil)
}

func parseLogPiece(r *codec.Reader) LogPiece {
	zigzag := r.Uvarint(2 * ReadingsPerFrame * uint64(base.MaxFrame))
	return LogPiece{Clock: ClockReading(zigzag>>1) ^ -ClockReading(zigzag&1), Position: readPosition(r), Data: r.Rest()}
}

// AppendPosition appends p as a uvarint.
func AppendPosition(b []byte, p Position) []byte { return binary.AppendUvarint(b, uint64(p)) }

// readPosition reads what AppendPosition wrote.
func readPosition(r *codec.Reader) Position { return Position(r.Uvarint(1 << 60)) }

// ArbiterNews is the news that an arbiter sends its sessions:
//
//	1        Host
//	uvarint  Present
//	uvarint  Silent
//	uvarint  Claimed plus one
//	         a Line for each handle: Seat, Shortfall, uvarint Ping in milliseconds, uvarint Filled
type ArbiterNews struct {
	// Host is the handle of the player who may remove others.
	Host base.Handle
	// Silent is those among Present from whom no input has come for the notify time.
	Present, Silent base.Set
	// Claimed is the newest frame at which a player says that the match ended, or the null frame.
	Claimed base.Frame
	Lines   [base.MaxPlayers]Line
}

// Line is how one player is doing.
type Line struct {
	Seat base.Handle
	// Shortfall is that of its Report.
	Shortfall uint8
	Ping      time.Duration
	// Filled counts its inputs that the arbiter filled at their deadline.
	Filled int
}

// Append appends the encoding of n, for so many players.
func (n *ArbiterNews) Append(b []byte, players int) []byte {
	b = codec.AppendHandles(append(b, byte(n.Host)), n.Present)
	b = codec.AppendHandles(b, n.Silent)
	b = codec.AppendFrame(b, n.Claimed)
	for _, line := range n.Lines[:players] {
		b = append(b, byte(line.Seat), line.Shortfall)
		b = appendMillis(b, min(line.Ping.Round(time.Millisecond), MaxHeld))
		b = codec.AppendInt(b, line.Filled)
	}
	return b
}

// Parse decodes what Append wrote. After an error n holds nothing of use.
func (n *ArbiterNews) Parse(b []byte, players int) error {
	r := codec.NewReader(b)
	n.Host = r.Handle()
	n.Present = r.Handles(players)
	n.Silent = r.Handles(players)
	n.Claimed = r.Frame()
	for i := range players {
		n.Lines[i] = Line{Seat: r.Handle(), Shortfall: r.Byte(), Ping: readMillis(&r), Filled: r.Count()}
	}
	return r.Err()
}
