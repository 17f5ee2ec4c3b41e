package wire

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/inputlog"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/core/result"
)

// The messages between a session and an arbiter. docs/arbiter-protocol.md describes them.

// LinkProbe is the Probe of a hello that only asks whether the arbiter still knows the link.
const LinkProbe = math.MaxUint16

// MaxArbitratedFPS bounds the work that a match can ask of its arbiter.
const MaxArbitratedFPS = 240

// LongestTakeover is how long a successor keeps a session waiting for the log.
const LongestTakeover = time.Minute

// The kinds of message, each with its body.
const (
	MsgEnter     MessageKind = iota + 64 // an EnterRequest
	MsgRefusal                           // a Refusal
	MsgLedger                            // a part of the ledger that the next MsgStart starts from
	MsgStart                             // a Start
	MsgRestart                           // as MsgRequest: the snapshot of the last MsgStart is of no use
	MsgHandOver                          // a HandOver
	MsgKick                              // a handle
	MsgEvidence                          // as MsgRequest: send the checked state of exactly that frame
	MsgCast                              // a result.Ballot: the session's newest
	MsgTold                              // a result.Result: the match's, or that the others have played past our end
	MsgMended                            // as MsgRequest: our checksums from that frame on come from a repaired state
	MsgChat                              // a Chat
	MsgChatTaken                         // uvarint count of the sender's texts that the arbiter has
	MsgChatFrom                          // a ChatFrom
	MsgLast                              // a Last
)

// FrameMessage returns a message whose body is that of a MsgRequest.
func FrameMessage(kind MessageKind, f base.Frame) []byte {
	return codec.AppendFrame([]byte{byte(kind)}, f)
}

// Kick returns a MsgKick.
func Kick(handle base.Handle) []byte { return []byte{byte(MsgKick), byte(handle)} }

// ParseKick decodes the body of a MsgKick.
func ParseKick(body []byte) (base.Handle, error) {
	r := codec.NewReader(body)
	handle := r.Handle(base.MaxPlayers)
	return handle, r.Err()
}

// Position counts the bytes of an arbiter's log.
type Position int64

// Tag vouches for a log up to a position.
type Tag uint32

// Tip is the end of the log that a session holds.
type Tip struct {
	Epoch    uint32
	Position Position
	Tag      Tag
}

// Append appends the encoding of t.
func (t Tip) Append(b []byte) []byte {
	b = binary.LittleEndian.AppendUint32(b, t.Epoch)
	b = AppendPosition(b, t.Position)
	return binary.LittleEndian.AppendUint32(b, uint32(t.Tag))
}

// ReadTip reads what Tip.Append wrote.
func ReadTip(r *codec.Reader) Tip {
	return Tip{Epoch: r.Uint32(), Position: readPosition(r), Tag: Tag(r.Uint32())}
}

// HandOver asks a player for a part of its log: from the last checkpoint that is not after From, up to Until.
type HandOver struct{ From, Until Position }

// Message returns the MsgHandOver.
func (h HandOver) Message() []byte {
	return AppendPosition(AppendPosition([]byte{byte(MsgHandOver)}, h.From), h.Until)
}

// ParseHandOver decodes the body of a MsgHandOver.
func ParseHandOver(body []byte) (HandOver, error) {
	r := codec.NewReader(body)
	h := HandOver{From: readPosition(&r), Until: readPosition(&r)}
	return h, r.Err()
}

// Terms is what all sessions of an arbitrated match must share.
type Terms struct {
	Players, FPS, SumInterval int
	GameVersion, InputShape   string
	ShapeHash, Constants      uint64
	// Zero is the encoded zero input. Unless Variable, every input has its length.
	Zero     string
	Variable bool
}

// Format is that of the match's records and rows.
func (t *Terms) Format() inputlog.Format {
	if t.Variable {
		return inputlog.Format{Size: inputlog.Variable}
	}
	return inputlog.Format{Size: len(t.Zero)}
}

// Append appends the encoding of t.
func (t *Terms) Append(b []byte) []byte {
	for _, v := range [...]int{t.Players, t.FPS, t.SumInterval} {
		b = codec.AppendInt(b, v)
	}
	for _, text := range [...]string{t.GameVersion, t.InputShape, t.Zero} {
		b = codec.AppendPrefixed(b, text)
	}
	b = binary.LittleEndian.AppendUint64(b, t.ShapeHash)
	b = binary.AppendUvarint(b, t.Constants)
	return append(b, bit(t.Variable))
}

func readTerms(r *codec.Reader) Terms {
	t := Terms{
		Players: r.Int(base.MaxPlayers), FPS: r.Int(MaxArbitratedFPS), SumInterval: r.Int(1 << 20),
		GameVersion: string(r.Prefixed(base.MaxGameVersion)), InputShape: string(r.Prefixed(MaxShape)),
		Zero: string(r.Prefixed(base.MaxInputSize)), ShapeHash: r.Uint64(), Constants: r.Uvarint(math.MaxUint64),
		Variable: r.Bool(),
	}
	if t.Players == 0 || t.FPS == 0 {
		r.Fail()
	}
	return t
}

// Reservation keeps some handles for the holder of a key.
type Reservation struct {
	Handles base.Set
	Key     base.SeatKey
}

// Credit is how far a player's state is believed. Less is better.
type Credit uint8

// The credits.
const (
	Believed  Credit = iota
	Copied           // it came from a snapshot, and has not matched a vote since
	Outranked        // it has lost a tie
	Outvoted         // a majority of two or more had another
)

// MaxLongShape bounds EnterRequest.LongShape.
const MaxLongShape = 32 << 10

// EnterRequest is a session's first message on a link.
type EnterRequest struct {
	// Session is the same on all of one session's links, and secret.
	Session Nonce
	Terms   Terms
	// Handles is empty for a spectator. Proof is made with the token of Key, unless that is zero.
	Handles base.Set
	Key     base.SeatKey
	Proof   []byte
	// Profiles has one for each of Handles. Those that it lacks are sent blank.
	Profiles []cast.Profile
	// Holds says that it has a state to go on from, and the log from Oldest up to Tip.
	Holds  bool
	Oldest Position
	Tip    Tip
	// Vouches says that this log has every frame that its seat has ever voted on to verify it.
	Vouches bool
	// Summed is the last frame that it has sent a checksum of, or 0.
	Summed base.Frame
	// Ballot is its newest.
	Ballot result.Ballot
	// Credit is what the votes that it has read make of its state.
	Credit Credit
	Chat   ChatPlace
	// LongShape is all of the input's shape, for a replay's header, if the terms have only its start.
	LongShape string
	// Records says that it would rather play all that it has missed than load a snapshot.
	Records bool
	// Opens says that it brings a save or content, or knows that the match has one.
	Opens bool

	Standing          base.Standing
	Diagnose, InPlace bool
	// The host's values of these stand for the match.
	Timeout, Notify, SyncTimeout, ReconnectWindow, BroadcastDelay, Tolerance, SeatHold time.Duration
	// A reservation with no key is a seat that starts vacant.
	Reserved []Reservation
	Pauses   pause.Rules
}

func (e *EnterRequest) durations() [7]*time.Duration {
	return [...]*time.Duration{&e.Timeout, &e.Notify, &e.SyncTimeout, &e.ReconnectWindow, &e.BroadcastDelay, &e.Tolerance, &e.SeatHold}
}

// Message returns the MsgEnter.
func (e *EnterRequest) Message() []byte {
	b := binary.LittleEndian.AppendUint64([]byte{byte(MsgEnter)}, uint64(e.Session))
	b = e.Terms.Append(b)
	b = codec.AppendHandles(b, e.Handles)
	b = append(b, e.Key[:]...)
	b = codec.AppendPrefixed(b, e.Proof)
	b = e.Tip.Append(append(b, bit(e.Holds)+2*bit(e.Vouches)))
	b = AppendPosition(b, e.Oldest)
	b = e.Ballot.Append(codec.AppendInt(b, int(e.Summed)))
	b = e.Chat.append(append(b, byte(e.Credit)))
	b = append(codec.AppendPrefixed(b, e.LongShape), bit(e.Records)+2*bit(e.Opens))
	b = append(b, byte(e.Standing), bit(e.Diagnose), bit(e.InPlace))
	for _, d := range e.durations() {
		b = appendMillis(b, *d)
	}
	b = e.Pauses.Append(b)
	b = codec.AppendInt(b, len(e.Reserved))
	for _, seat := range e.Reserved {
		b = append(codec.AppendHandles(b, seat.Handles), seat.Key[:]...)
	}
	profiles := make([]cast.Profile, e.Handles.Len())
	copy(profiles, e.Profiles)
	for _, profile := range profiles {
		b = profile.Append(b)
	}
	return b
}

// ParseEnterRequest decodes the body of a MsgEnter. Its Proof points into the body.
func ParseEnterRequest(body []byte) (EnterRequest, error) {
	r := codec.NewReader(body)
	e := EnterRequest{Session: Nonce(r.Uint64()), Terms: readTerms(&r)}
	e.Handles = r.Handles(e.Terms.Players)
	e.Key = readKey(&r)
	e.Proof = r.Prefixed(64)
	holds := r.Int(3)
	e.Holds = holds&1 != 0
	e.Vouches = holds&2 != 0
	e.Tip = ReadTip(&r)
	e.Oldest = readPosition(&r)
	e.Summed = base.Frame(r.Int(int(base.MaxFrame)))
	e.Ballot = result.ReadBallot(&r)
	e.Credit = Credit(r.Int(int(Outvoted)))
	e.Chat = readChatPlace(&r)
	e.LongShape = string(r.Prefixed(MaxLongShape))
	wishes := r.Int(3)
	e.Records = wishes&1 != 0
	e.Opens = wishes&2 != 0
	e.Standing = base.Standing(r.Int(int(base.Veteran)))
	e.Diagnose = r.Bool()
	e.InPlace = r.Bool()
	for _, d := range e.durations() {
		*d = readMillis(&r)
	}
	e.Pauses = pause.ReadRules(&r)
	for count := r.Int(base.MaxPlayers); count > 0 && r.Err() == nil; count-- {
		e.Reserved = append(e.Reserved, Reservation{Handles: r.Handles(e.Terms.Players), Key: readKey(&r)})
	}
	for range e.Handles.Len() {
		e.Profiles = append(e.Profiles, cast.ReadProfile(&r))
	}
	if e.Session == 0 {
		r.Fail()
	}
	return e, r.Err()
}

func readKey(r *codec.Reader) (key base.SeatKey) {
	copy(key[:], r.Bytes(len(key)))
	return key
}

func appendMillis(b []byte, d time.Duration) []byte {
	const roundUp = time.Millisecond - 1
	return codec.AppendInt(b, int((min(d, math.MaxInt32*time.Millisecond) + roundUp).Milliseconds()))
}

func readMillis(r *codec.Reader) time.Duration { return time.Duration(r.Count()) * time.Millisecond }

// RefusalKind is the kind of a Refusal.
type RefusalKind uint8

// The refusalErrors.
const (
	OtherTerms RefusalKind = iota // the session's settings are not the host's
	NotAllowed                    // the seat is not its own, or there is no room
	MatchGone                     // there is no such match any more
	Diverged                      // it holds inputs that were decided otherwise
	NoState                       // there is nothing to start it from
	numRefusalKinds
)

// Refusal ends a session.
type Refusal struct {
	Kind RefusalKind
	Text string
}

// Message returns the MsgRefusal.
func (r Refusal) Message() []byte {
	return append([]byte{byte(MsgRefusal), byte(r.Kind)}, r.Text...)
}

// ParseRefusal decodes the body of a MsgRefusal.
func ParseRefusal(body []byte) (Refusal, error) {
	r := codec.NewReader(body)
	refusal := Refusal{Kind: RefusalKind(r.Int(int(numRefusalKinds) - 1)), Text: string(r.Rest())}
	if !base.IsText(refusal.Text) {
		r.Fail()
	}
	return refusal, r.Err()
}

// Origin says which state a session plays the log onto.
type Origin uint8

// The origins.
const (
	FromHeld     Origin = iota // the one that it has, and the log goes on from its tip
	FromZero                   // its own of frame 0
	FromSnapshot               // a snapshot that follows, and the log starts at the ledger before
)

// Start tells a session where its log begins.
type Start struct {
	// Generation counts the Starts of a link, so that no older acknowledgement is taken for this one's.
	Generation uint8
	Origin     Origin
	// End is how much of the log there is for it so far. Its earlier links wrote nothing after that.
	End Position
	// Votes is the index of the first checksum to send.
	Votes int32
	// Keep is the frames of log that a player holds for a successor.
	Keep int
	// Late says that the match had begun, and the session has to catch up.
	Late bool
	// Whole says that the log up to End has every frame that was ever verified.
	Whole bool
	// These are the match's, which the session takes for its own.
	Tolerance, BroadcastDelay, Timeout, Notify, ReconnectWindow time.Duration
	Pauses                                                      pause.Rules
}

func (s *Start) durations() [5]*time.Duration {
	return [...]*time.Duration{&s.Tolerance, &s.BroadcastDelay, &s.Timeout, &s.Notify, &s.ReconnectWindow}
}

// Message returns the MsgStart.
func (s *Start) Message() []byte {
	b := []byte{byte(MsgStart), s.Generation, byte(s.Origin), bit(s.Late), bit(s.Whole)}
	b = AppendPosition(b, s.End)
	b = codec.AppendInt(b, int(s.Votes))
	b = codec.AppendInt(b, s.Keep)
	for _, d := range s.durations() {
		b = appendMillis(b, *d)
	}
	return s.Pauses.Append(b)
}

// ParseStart decodes the body of a MsgStart.
func ParseStart(body []byte) (Start, error) {
	r := codec.NewReader(body)
	s := Start{
		Generation: r.Byte(), Origin: Origin(r.Int(int(FromSnapshot))), Late: r.Bool(), Whole: r.Bool(),
		End: readPosition(&r), Votes: int32(r.Int(int(base.MaxFrame))), Keep: r.Int(int(base.MaxFrame)),
	}
	for _, d := range s.durations() {
		*d = readMillis(&r)
	}
	s.Pauses = pause.ReadRules(&r)
	return s, r.Err()
}
