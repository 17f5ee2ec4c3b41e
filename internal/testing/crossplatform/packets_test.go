package crossplatform

import (
	"bytes"
	"math"
	"testing"
	"time"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/link/wire"
)

// A session's nonces are random, so its hellos and checks are built here, with
// numbers that need all their bits.
const (
	matchID    = 0xfedcba9876543210
	ourNonce   = 0x8123456789abcdef
	theirNonce = 0xf0e1d2c3b4a59687
)

func TestHello(t *testing.T) {
	hello := wire.Hello{
		Request: true, Version: wire.Version, Nonce: ourNonce, Echo: theirNonce, Probe: 0xfffe, Proof: bytes.Repeat([]byte{0x99}, 64),
		Settings: wire.Settings{
			Players: 16, FPS: 60, SumInterval: 600, GameVersion: "1.0 é", InputShape: "{u16,i8}", ShapeHash: math.MaxUint64 - 1,
			Claims: base.SetFrom16(0x8001), Expects: base.SetFrom16(0x0ff0), Seats: 0x0123456789abcde0, Window: 128, Delay: 3, QueueLength: 4096,
			Notify: 500 * time.Millisecond, ReconnectWindow: time.Hour, PlayOn: true, Key: base.SeatKey{1, 2, 3},
		},
	}
	packet := hello.Append(nil, matchID)
	if parsed, ok := wire.ParseHello(packet, matchID); !ok || parsed.Settings != hello.Settings || parsed.Nonce != hello.Nonce {
		t.Fatalf("%+v came back as %+v", hello, parsed)
	}
	t.Logf("same hello %x", packet)
}

func TestPacket(t *testing.T) {
	const seq = 1<<40 + 5
	key, feed := wire.LinkKey(matchID, ourNonce, theirNonce), wire.Stream{Source: wire.SourceFeed, Generation: math.MaxInt32}
	record := append(make([]byte, 40), "a long change to an input"...)
	run := codec.AppendDelta(codec.AppendInt(nil, 300), make([]byte, len(record)), record)

	var b wire.Builder
	b.Begin(seq, true)
	b.Ack(0xfffd)
	b.Report(wire.Report{Lead: 130, Offset: -300, Waits: 250})
	b.Reply(wire.Reply{Seq: 0x8000, Held: 59 * time.Second})
	b.Sums(7, []byte("checksum"))
	b.SumAck(9)
	b.News(1<<20, []byte("news"))
	b.NewsAck(200)
	b.Goodbye(wire.Goodbye{Reason: base.Restarted, Answer: true, Group: base.SetFrom16(0x8005)})
	b.Reliable([]byte("datagram"))
	b.Run(feed, 0x9000, run)
	b.Fragment(feed, codec.Fragment{Frame: 3, Total: 5000, Offset: 4000, Data: []byte("part")})
	b.StreamAck(feed, 4, 4004)
	b.Inputs(0xffff, run)
	packet := b.Finish(key)

	var parsed wire.Packet
	check(t, parsed.Parse(packet))
	if !key.Verify(packet, seq) || parsed.Reply.Held != 59*time.Second || parsed.Report.Offset != -300 || parsed.Inputs.Frames != 301 {
		t.Fatalf("%x came back as %+v", packet, parsed)
	}
	t.Logf("same packet %x", packet)
}
