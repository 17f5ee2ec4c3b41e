package wire

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
)

// Hello is the one packet of the handshake, in both directions:
//
//	4  check, under the key of two zero nonces and sequence number 0
//	1  0x80, plus 1 if it asks for an answer
//	1  protocol version
//	8  the sender's nonce
//	8  the receiver's nonce, or 0 if the sender has not seen it
//	2  probe: the number of this request, or of the one that it answers
//	1  status
//
// That much is the same in every version. With a status below StatusChallenge
// the Settings follow, then a length byte and the proof. In ArbiterVersion four bytes of
// epoch follow instead, whatever the status.
type Hello struct {
	Request     bool
	Version     uint8
	Nonce, Echo Nonce
	Probe       uint16
	Status      Status
	Settings    Settings
	// Proof is a signature by the seat's token over both nonces.
	Proof []byte
}

// Status is what the sender of a Hello makes of its receiver.
type Status uint8

// The statuses. Those after StatusChallenge are refusals.
const (
	StatusStarting  Status = iota // we begin at frame 0 together
	StatusJoining                 // the match is running, and you may catch up
	StatusChallenge               // echo this nonce, with a proof if you claim a seat
	StatusRunning                 // the match is running without you
	StatusBadToken                // the proof is not the seat's
	StatusBarred                  // you were removed from this match
	StatusFull                    // no room for another spectator
	StatusTooLate                 // frame 0 has left the backlog
	StatusGone                    // the match that you were in has ended
	numStatuses
)

// Recalls reports whether h is from a player of a running match, to one who may have
// restarted and cannot find it.
func (h *Hello) Recalls() bool { return h.Request && h.Status == StatusJoining }

// VersionNumber is that of the sender's protocol, with an arbiter or without.
func (h *Hello) VersionNumber() int { return int(h.Version &^ arbiterBit) }

// HasSettings reports whether a hello with this status carries Settings.
func (s Status) HasSettings() bool { return s < StatusChallenge }

// Settings is what a peer says about itself.
type Settings struct {
	Players, FPS, SumInterval int
	GameVersion               string
	// InputShape is cut to MaxShape bytes; ShapeHash covers all of it.
	InputShape string
	ShapeHash  uint64
	// Constants is a hash of the tables that the game has named as constant, or 0.
	Constants uint64
	// Claims is the handles that the sender plays, and Expects those that it
	// takes the receiver to play. A spectator plays none.
	Claims, Expects base.Set
	// Seats holds, four bits a handle, the seat that plays it.
	Seats    uint64
	Reserved base.Set

	Window, Delay, QueueLength int
	Notify, ReconnectWindow    time.Duration
	PlayOn, Diagnose           bool
	Key                        base.SeatKey

	// Repairs says that it asks for a snapshot when it has desynced.
	Repairs  bool
	Standing base.Standing
	Timeout  time.Duration
	// Brings says that it has a save or content for the match.
	Brings bool
	// Resumes says that it has a state and some of the log, and will send a MsgResume.
	Resumes bool

	// Arbitrated says that the link is with an arbiter. Then only Epoch is sent: the
	// arbiter's own, or the newest that a session has met.
	Arbitrated bool
	Epoch      uint32
}

// Version is that of the hellos of a peer with these settings.
func (s *Settings) Version() uint8 {
	if s.Arbitrated {
		return ArbiterVersion
	}
	return Version
}

// SeatOf returns the seat that plays a handle.
func (s *Settings) SeatOf(handle base.Handle) base.Handle {
	return base.Handle(s.Seats >> (4 * handle) & 0xf)
}

// Group records that one seat plays these handles.
func (s *Settings) Group(handles base.Set) {
	for handle := range handles.All() {
		s.Seats |= uint64(handles.First()) << (4 * handle)
	}
}

// Grouping returns the handles of each seat.
func (s *Settings) Grouping() (seats [base.MaxSeats]base.Set) {
	for handle := range base.SetBelow(s.Players).All() {
		seat := s.SeatOf(handle)
		seats[seat] = seats[seat].With(handle)
	}
	return seats
}

// MaxShape bounds Settings.InputShape.
const MaxShape = 128

// Append appends the sealed packet.
func (h *Hello) Append(b []byte, matchID uint64) []byte {
	start := len(b)
	b = append(b, 0, 0, 0, 0, flagHello|bit(h.Request), h.Version)
	b = binary.LittleEndian.AppendUint64(b, uint64(h.Nonce))
	b = binary.LittleEndian.AppendUint64(b, uint64(h.Echo))
	b = append(codec.AppendShort(b, codec.Short(h.Probe)), byte(h.Status))
	if h.Version == ArbiterVersion {
		b = binary.LittleEndian.AppendUint32(b, h.Settings.Epoch)
	} else if h.Status.HasSettings() {
		b = codec.AppendPrefixed(h.Settings.append(b), h.Proof)
	}
	LinkKey(matchID, 0, 0).Seal(b[start:], 0)
	return b
}

// ParseHello decodes a packet. Of another version it reads the common part.
// It reports false for anything that is not a hello of this match.
func ParseHello(b []byte, matchID uint64) (Hello, bool) {
	if !IsHello(b) || !LinkKey(matchID, 0, 0).Verify(b, 0) {
		return Hello{}, false
	}
	r := codec.NewReader(b[checkSize:])
	h := Hello{
		Request: r.Byte()&1 != 0, Version: r.Byte(),
		Nonce: Nonce(r.Uint64()), Echo: Nonce(r.Uint64()),
		Probe: r.Uint16(), Status: Status(r.Byte()),
	}
	h.Settings.Arbitrated = h.Version&arbiterBit != 0
	if h.Version == ArbiterVersion {
		h.Settings.Epoch = r.Uint32()
	}
	if h.Version == Version {
		if h.Status >= numStatuses {
			r.Fail()
		}
		if h.Status.HasSettings() {
			h.Settings = parseSettings(&r)
			h.Proof = r.Prefixed(64)
		}
	}
	return h, r.Err() == nil && h.Nonce != 0
}

func (s *Settings) append(b []byte) []byte {
	for _, v := range [...]int{s.Players, s.FPS, s.SumInterval, s.Window, s.Delay, s.QueueLength,
		int(s.Notify.Milliseconds()), int(s.ReconnectWindow.Milliseconds()), int(min(s.Timeout.Milliseconds(), math.MaxInt32))} {
		b = codec.AppendInt(b, v)
	}
	b = codec.AppendPrefixed(codec.AppendPrefixed(b, s.GameVersion), s.InputShape)
	b = binary.LittleEndian.AppendUint64(b, s.ShapeHash)
	b = binary.AppendUvarint(b, s.Constants)
	b = binary.LittleEndian.AppendUint64(b, s.Seats)
	b = codec.AppendSet(codec.AppendSet(codec.AppendSet(b, s.Claims), s.Expects), s.Reserved)
	b = append(b, bit(s.PlayOn)|bit(s.Diagnose)<<1|bit(s.Repairs)<<2|byte(s.Standing)<<3|bit(s.Brings)<<5|bit(s.Resumes)<<6)
	return append(b, s.Key[:]...)
}

func parseSettings(r *codec.Reader) Settings {
	s := Settings{
		Players: r.Int(base.MaxSeats), FPS: r.Count(), SumInterval: r.Count(),
		Window: r.Int(base.MaxWindow), Delay: r.Int(base.MaxDelay), QueueLength: r.Int(base.MaxQueueLength),
		Notify: readMillis(r), ReconnectWindow: readMillis(r), Timeout: readMillis(r),
		GameVersion: string(r.Prefixed(base.MaxGameVersion)),
		InputShape:  string(r.Prefixed(MaxShape)),
		ShapeHash:   r.Uint64(), Constants: r.Uvarint(math.MaxUint64), Seats: r.Uint64(),
		Claims: r.Set(), Expects: r.Set(), Reserved: r.Set(),
	}
	flags := r.Byte()
	s.PlayOn = flags&1 != 0
	s.Diagnose = flags&2 != 0
	s.Repairs = flags&4 != 0
	s.Brings = flags&32 != 0
	s.Resumes = flags&64 != 0
	s.Standing = base.Standing(flags >> 3 & 3)
	copy(s.Key[:], r.Bytes(len(s.Key)))
	return s
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}
