package wire

import (
	"encoding/binary"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/result"
)

// A packet on an established link:
//
//	4       check
//	1       flags; the low four bits count the sections
//	2 or 8  sequence number, 8 with flagWide
//	2       with flagAck: the first frame of the receiver's inputs not yet held
//	        sections, each a type byte, a uvarint length and that many bytes
//	rest    with flagInputs: 2 bytes of start frame and the body of a Run
//
// Sections of unknown type are skipped, as are unknown bytes at the end of one.
const (
	flagAck      = 0x10
	flagInputs   = 0x20
	flagWide     = 0x40
	flagSections = 0x0f
)

type sectionType uint8

const (
	sectionReport        sectionType = iota + 1 // uvarint lead, 2 bytes signed offset, 1 byte waits, 1 byte shortfall unless 0
	sectionReply                                // 2 bytes sequence number, uvarint microseconds held
	sectionSums                                 // 2 bytes first index, 8 bytes a checksum
	sectionSumAck                               // 2 bytes next index
	sectionNews                                 // uvarint version, the news
	sectionNewsAck                              // uvarint version
	sectionGoodbye                              // reason, 1 if it answers one, 2 bytes of seats, and unless the rest is zero: uvarint end, a result, 1 if it is Away
	sectionReliable                             // a datagram of the reliable channel
	sectionRun                                  // source, uvarint generation, 2 bytes frame, body
	sectionFragment                             // the same up to the frame, uvarint total and offset, data
	sectionStreamAck                            // the same up to the frame, uvarint offset
	sectionCarried                              // see Carried
	sectionCarryRequest                         // see CarryRequest
	sectionPathChallenge                        // 8 bytes
	sectionPathProof                            // see PathProof
	sectionLog                                  // see LogPiece
	sectionLogAck                               // see LogAck
	sectionParity                               // see Parity
	sectionLines                                // see Lines
)

// Seq numbers the packets of one direction of a link, from 1.
type Seq int64

// Parts is a set of the things that a packet may carry.
type Parts uint32

// The members of Parts.
const (
	HasAck           Parts = 1 << 0
	HasReport        Parts = 1 << sectionReport
	HasReply         Parts = 1 << sectionReply
	HasSums          Parts = 1 << sectionSums
	HasSumAck        Parts = 1 << sectionSumAck
	HasNews          Parts = 1 << sectionNews
	HasNewsAck       Parts = 1 << sectionNewsAck
	HasGoodbye       Parts = 1 << sectionGoodbye
	HasReliable      Parts = 1 << sectionReliable
	HasCarried       Parts = 1 << sectionCarried
	HasCarryRequest  Parts = 1 << sectionCarryRequest
	HasPathChallenge Parts = 1 << sectionPathChallenge
	HasPathProof     Parts = 1 << sectionPathProof
	HasLog           Parts = 1 << sectionLog
	HasLogAck        Parts = 1 << sectionLogAck
	HasParity        Parts = 1 << sectionParity
	HasLines         Parts = 1 << sectionLines
	HasInputs        Parts = 1 << 31
)

// Report is the quality report. It asks for a Reply.
type Report struct {
	// Lead is how far the sender's newest input is ahead of its current frame.
	Lead int
	// Lag is how much of that is there because it plays behind the others on purpose.
	Lag int
	// Offset is how far it runs ahead of the mean of all peers, in 1/256 frames.
	Offset int16
	// Waits is the low bits of the number of times that it has waited for a slower peer.
	Waits uint8
	// Shortfall is the share of the frame rate that its game loop fails to keep, in 255ths.
	Shortfall uint8
}

// Reply answers the Report in packet Seq, which waited Held for it.
type Reply struct {
	Seq  codec.Short
	Held time.Duration
}

// MaxHeld is the longest wait that a Reply can state.
const MaxHeld = time.Minute

// Goodbye closes a link.
type Goodbye struct {
	Reason base.Reason
	// Answer is set once the sender has seen our goodbye; it needs no reply.
	Answer bool
	// Group is the seats that the sender goes on with, itself among them.
	Group base.Set
	// End is, for a spectator, the first frame that its host has not confirmed.
	End base.Frame
	// Result is the sender's. Only its outcome travels if that is Abandoned.
	Result result.Result
}

// Packet is a parsed packet. Only the fields named in Has mean anything, and
// its slices point into the bytes that were parsed.
type Packet struct {
	Has         Parts
	Ack         codec.Short
	Inputs      codec.Run
	Report      Report
	Reply       Reply
	FirstSum    codec.Short
	Sums        []byte
	SumAck      codec.Short
	NewsVersion int
	News        []byte
	NewsAck     int
	Goodbye     Goodbye
	Reliable    []byte
	Pieces      []Piece

	Carried       Carried
	CarryRequest  CarryRequest
	PathChallenge Nonce
	PathProof     PathProof

	Log    LogPiece
	LogAck LogAck
	Parity Parity
	Lines  Lines
}

// PeekSeq returns the sequence number of a packet, taking a short one to be
// close to near.
func PeekSeq(b []byte, near Seq) (Seq, bool) {
	switch {
	case len(b) < checkSize+3:
		return 0, false
	case b[checkSize]&flagWide == 0:
		return codec.Expand(codec.Short(binary.LittleEndian.Uint16(b[checkSize+1:])), near), true
	case len(b) < checkSize+9:
		return 0, false
	}
	seq := binary.LittleEndian.Uint64(b[checkSize+1:])
	return Seq(seq), seq < 1<<62
}

// Parse decodes b into p, reusing p's storage. It does not verify the check.
func (p *Packet) Parse(b []byte) error {
	if len(b) < checkSize+3 {
		return codec.ErrMalformed
	}
	flags, at := b[checkSize], checkSize+3
	if flags&flagWide != 0 {
		at += 6
	}
	p.Has, p.Pieces = 0, p.Pieces[:0]
	if flags&flagAck != 0 {
		at += 2
		if at <= len(b) {
			p.Has, p.Ack = HasAck, codec.Short(b[at-2])|codec.Short(b[at-1])<<8
		}
	}
	if at > len(b) {
		return codec.ErrMalformed
	}
	b = b[at:]
	if flags&flagSections != 0 {
		r := codec.NewReader(b)
		p.parseSections(int(flags&flagSections), &r)
		if r.Err() != nil {
			return codec.ErrMalformed
		}
		b = r.Rest()
	}
	switch {
	case flags&flagInputs == 0 && len(b) == 0:
		return nil
	case flags&flagInputs == 0 || len(b) < 2 || !p.Inputs.Parse(codec.Short(b[0])|codec.Short(b[1])<<8, b[2:]):
		return codec.ErrMalformed
	}
	p.Has |= HasInputs
	return nil
}

func (p *Packet) parseSections(count int, r *codec.Reader) {
	for range count {
		kind := sectionType(r.Byte())
		section := codec.NewReader(r.Prefixed(MaxPacket))
		p.parseSection(kind, &section)
		if section.Err() != nil {
			r.Fail()
		}
	}
}

func (p *Packet) parseSection(kind sectionType, r *codec.Reader) {
	switch kind {
	case sectionReport:
		p.Report = Report{Lead: r.Int(base.MaxQueueLength), Offset: int16(r.Uint16()), Waits: r.Byte()}
		if r.Len() > 0 {
			p.Report.Shortfall = r.Byte()
		}
		if r.Len() > 0 {
			p.Report.Lag = r.Int(base.MaxDelay)
		}
	case sectionReply:
		p.Reply.Seq = codec.Short(r.Uint16())
		p.Reply.Held = time.Duration(r.Int(int(MaxHeld/time.Microsecond))) * time.Microsecond
	case sectionSums:
		p.FirstSum, p.Sums = codec.Short(r.Uint16()), r.Rest()
		if len(p.Sums)%8 != 0 {
			r.Fail()
		}
	case sectionSumAck:
		p.SumAck = codec.Short(r.Uint16())
	case sectionNews:
		p.NewsVersion, p.News = r.Count(), r.Rest()
	case sectionNewsAck:
		p.NewsAck = r.Count()
	case sectionGoodbye:
		p.Goodbye = Goodbye{Reason: r.Reason(), Answer: r.Bool(), Group: r.Set()}
		if r.Len() > 0 {
			p.Goodbye.End = base.Frame(r.Int(int(base.MaxFrame)))
		}
		if r.Len() > 0 {
			p.Goodbye.Result = result.ReadResult(r)
			p.Goodbye.Result.Away = r.Bool()
		}
	case sectionReliable:
		p.Reliable = r.Rest()
	case sectionCarried:
		p.Carried = parseCarried(r)
	case sectionCarryRequest:
		p.CarryRequest = parseCarryRequest(r)
	case sectionPathChallenge:
		p.PathChallenge = Nonce(r.Uint64())
	case sectionPathProof:
		p.PathProof = PathProof{Challenge: Nonce(r.Uint64()), Signature: r.Rest()}
	case sectionLog:
		p.Log = parseLogPiece(r)
	case sectionLogAck:
		p.LogAck = LogAck{Generation: r.Byte(), Position: readPosition(r), Loss: Loss(r.Byte())}
	case sectionParity:
		p.Parity = parseParity(r)
	case sectionLines:
		p.Lines = r.Rest()
	case sectionRun, sectionFragment, sectionStreamAck:
		p.Pieces = append(p.Pieces, parsePiece(PieceKind(kind), r))
		return
	default:
		return
	}
	p.Has |= 1 << kind
}
