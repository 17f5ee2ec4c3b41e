package wire

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/result"
)

var testKey = LinkKey(7, 0x1111, 0x2222)

func unhex(t testing.TB, text string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return b
}

// rebuild encodes a parsed packet.
func rebuild(b *Builder, seq Seq, wide bool, p *Packet) []byte {
	b.Begin(seq, wide)
	for _, part := range [...]struct {
		has Parts
		add func()
	}{
		{HasAck, func() { b.Ack(p.Ack) }},
		{HasReport, func() { b.Report(p.Report) }},
		{HasReply, func() { b.Reply(p.Reply) }},
		{HasSums, func() { b.Sums(p.FirstSum, p.Sums) }},
		{HasSumAck, func() { b.SumAck(p.SumAck) }},
		{HasNews, func() { b.News(p.NewsVersion, p.News) }},
		{HasNewsAck, func() { b.NewsAck(p.NewsAck) }},
		{HasGoodbye, func() { b.Goodbye(p.Goodbye) }},
		{HasReliable, func() { b.Reliable(p.Reliable) }},
	} {
		if p.Has&part.has != 0 {
			part.add()
		}
	}
	for _, piece := range p.Pieces {
		switch piece.Kind {
		case PieceRun:
			b.Run(piece.Stream, piece.Run.Start, piece.Run.Body)
		case PieceFragment:
			b.Fragment(piece.Stream, piece.Fragment)
		case PieceAck:
			b.StreamAck(piece.Stream, piece.Frame, piece.Offset)
		}
	}
	if p.Has&HasInputs != 0 {
		b.Inputs(p.Inputs.Start, p.Inputs.Body)
	}
	return b.Finish(testKey)
}

type packetCase struct {
	name   string
	wide   bool
	bytes  string // after the check
	packet Packet
}

const testSeq = 0x030201

func packetCases() []packetCase {
	run := codec.Run{Start: 0x0506, Body: []byte{2, 0x81, 0xff}, Frames: 3}
	feed := Stream{SourceFeed, 300}
	return []packetCase{
		{"empty", false, "00 0102", Packet{}},
		{"wide", true, "50 0102030000000000 0403", Packet{Has: HasAck, Ack: 0x0304}},
		{"inputs", false, "30 0102 0403 0605 0281ff", Packet{Has: HasAck | HasInputs, Ack: 0x0304, Inputs: run}},
		{"report", false, "01 0102 0105 8201 feff 09", Packet{Has: HasReport, Report: Report{Lead: 130, Offset: -2, Waits: 9}}},
		{"reply", false, "01 0102 0204 0807 e807", Packet{Has: HasReply, Reply: Reply{Seq: 0x0708, Held: time.Millisecond}}},
		{"sums", false, "01 0102 030a 0900 3132333435363738", Packet{Has: HasSums, FirstSum: 9, Sums: []byte("12345678")}},
		{"sum-ack", false, "01 0102 0402 0a00", Packet{Has: HasSumAck, SumAck: 10}},
		{"news", false, "02 0102 0503 05 6869 0601 04", Packet{Has: HasNews | HasNewsAck, NewsVersion: 5, News: []byte("hi"), NewsAck: 4}},
		{"goodbye", false, "01 0102 0704 05 01 0580", Packet{Has: HasGoodbye, Goodbye: Goodbye{Reason: base.Left, Answer: true, Group: base.SetFrom16(0x8005), End: 0}}},
		{"result", false, "01 0102 0711 05 00 0000 00 02 0a 0700000000000000 00 01", Packet{Has: HasGoodbye, Goodbye: Goodbye{
			Reason: base.Left, Result: result.Result{Outcome: result.Disputed, Final: result.Final{Frame: 9, Sum: 7}, Away: true},
		}}},
		{"reliable", false, "01 0102 0802 6869", Packet{Has: HasReliable, Reliable: []byte("hi")}},
		{"run", false, "01 0102 0908 11ac02 0605 0281ff", Packet{Pieces: []Piece{{PieceRun, feed, run, codec.Fragment{Frame: run.Start}}}}},
		{"fragment", false, "01 0102 0a09 1000 0700 d00f 03 6869", Packet{Pieces: []Piece{
			{Kind: PieceFragment, Stream: Stream{Source: SourceOwn}, Fragment: codec.Fragment{Frame: 7, Total: 2000, Offset: 3, Data: []byte("hi")}},
		}}},
		{"stream-ack", false, "01 0102 0b05 0301 0700 05", Packet{Pieces: []Piece{
			{Kind: PieceAck, Stream: Stream{3, 1}, Fragment: codec.Fragment{Frame: 7, Offset: 5}},
		}}},
	}
}

func (c *packetCase) build() []byte { return rebuild(new(Builder), testSeq, c.wide, &c.packet) }

func TestPacketBytes(t *testing.T) {
	for _, c := range packetCases() {
		t.Run(c.name, func(t *testing.T) {
			packet := c.build()
			assert.Equal(t, unhex(t, c.bytes), packet[checkSize:])
			var parsed Packet
			require.NoError(t, parsed.Parse(packet))
			assert.Equal(t, c.packet, parsed)
			seq, ok := PeekSeq(packet, testSeq-100)
			assert.True(t, ok)
			assert.EqualValues(t, testSeq, seq)
		})
	}
}

func TestTruncatedPackets(t *testing.T) {
	for _, c := range packetCases() {
		packet := c.build()
		for n := range len(packet) {
			assert.False(t, testKey.Verify(packet[:n], testSeq), "%s cut to %d", c.name, n)
			var p Packet
			if err := p.Parse(packet[:n:n]); err == nil && c.packet.Has&HasInputs != 0 {
				// Inputs run to the end, so only the check tells that some are missing.
				assert.Less(t, p.Inputs.Frames, c.packet.Inputs.Frames, "%s cut to %d", c.name, n)
			} else {
				assert.ErrorIs(t, err, codec.ErrMalformed, "%s cut to %d", c.name, n)
			}
		}
	}
}

func TestMalformedPackets(t *testing.T) {
	for name, text := range map[string]string{
		"bytes after the end":       "00 0102 00",
		"a short report":            "01 0102 0102 00 00",
		"a lead above any queue":    "01 0102 0105 8120 0000 00",
		"held over a minute":        "01 0102 0206 0000 818ece1c",
		"a part of a checksum":      "01 0102 0303 0000 01",
		"an unknown reason":         "01 0102 0704 7f 00 0000",
		"an unknown source":         "01 0102 0b05 1200 0000 00",
		"an empty fragment":         "01 0102 0a06 1000 0000 05 00",
		"a fragment past its total": "01 0102 0a08 1000 0000 05 04 6869",
		"a huge total":              "01 0102 0a09 1000 0000 ffff7f 00 68",
		"a section past the end":    "01 0102 08ff07 00",
		"a run of too many frames":  "20 0102 0000 8020 81ff",
		"an unfinished delta":       "20 0102 0000 00 01ff",
	} {
		assert.ErrorIs(t, new(Packet).Parse(unhex(t, "00000000"+text)), codec.ErrMalformed, name)
	}
}

func TestUnknownSectionsAndFieldsAreSkipped(t *testing.T) {
	var p Packet
	require.NoError(t, p.Parse(unhex(t, "00000000 02 0102 7f03 aabbcc 0403 0a00 dd")))
	assert.Equal(t, Packet{Has: HasSumAck, SumAck: 10}, p)
}

func TestRoomEndsWithTheFifteenthSection(t *testing.T) {
	var b Builder
	b.Begin(1, false)
	for i := range 15 {
		require.Equal(t, MaxPacket-7-4*i, b.Room())
		b.SumAck(0)
	}
	assert.Zero(t, b.Room())
	assert.NoError(t, new(Packet).Parse(b.Finish(testKey)))
}

func TestOverheadsAreBounds(t *testing.T) {
	var b Builder
	b.Begin(1, true)
	b.Reliable(make([]byte, MaxReliable))
	assert.Len(t, b.Finish(testKey), MaxPacket)

	b.Begin(1, true)
	total := codec.MaxDelta(codec.MaxRecord)
	b.Fragment(Stream{SourceFeed, 1<<31 - 1}, codec.Fragment{Total: total, Offset: 1 << 14, Data: make([]byte, b.Room()-PieceOverhead)})
	assert.Len(t, b.Finish(testKey), MaxPacket)
}

func TestTheCheckCoversEverything(t *testing.T) {
	packet := packetCases()[2].build()
	require.True(t, testKey.Verify(packet, testSeq))
	for bit := range 8 * len(packet) {
		damaged := bytes.Clone(packet)
		damaged[bit/8] ^= 1 << (bit % 8)
		assert.False(t, testKey.Verify(damaged, testSeq), "bit %d", bit)
	}
	assert.False(t, testKey.Verify(packet, testSeq+1<<16), "a replay after the numbers wrap")
	assert.False(t, LinkKey(8, 0x1111, 0x2222).Verify(packet, testSeq), "another match")
	assert.False(t, LinkKey(7, 0x2222, 0x1111).Verify(packet, testSeq), "the other direction")
}

func TestASequenceNumberCannotOverflow(t *testing.T) {
	_, ok := PeekSeq(unhex(t, "00000000 40 0000000000000040"), 0)
	assert.False(t, ok, "a wide number that could overflow")
}

func TestPacketsDoNotAllocate(t *testing.T) {
	var b Builder
	var p Packet
	cases := packetCases()
	assert.Zero(t, testing.AllocsPerRun(20, func() {
		for i := range cases {
			packet := rebuild(&b, testSeq, cases[i].wide, &cases[i].packet)
			if !testKey.Verify(packet, testSeq) || p.Parse(packet) != nil {
				t.Fail()
			}
		}
	}))
}

func FuzzPacket(f *testing.F) {
	for _, c := range packetCases() {
		f.Add(c.build())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Packet
		seq, _ := PeekSeq(data, 0)
		if first.Parse(data) != nil {
			return
		}
		require.NoError(t, second.Parse(rebuild(new(Builder), seq, true, &first)))
		require.Equal(t, first, second)
	})
}
