package wire

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/codec"
	"github.com/rollback/rollback/internal/core/result"
)

// coding is one message, its bytes, and how to parse them back.
type coding struct {
	name    string
	value   any
	encoded []byte
	bytes   string
	parse   func([]byte) (any, error)
}

func parser[T any](parse func([]byte) (T, error)) func([]byte) (any, error) {
	return func(b []byte) (any, error) { return parse(b) }
}

func codings() []coding {
	note, news := JoinNote{Seat: 2, From: 299, Nonce: 7, Votes: true}, SpectatorNews{Awaited: base.SetOf(9), Delay: 300}
	snap := Snapshot{Purpose: ForRepair, Frame: 5, Generation: 3, Row: []byte("hi"), State: []byte{}}
	list := &MemberList{Version: 1, Target: 9, Note: []byte("n"), View: News{Settled: true}}
	list.Seats[1] = Member{From: 4, Key: base.SeatKey{0xaa}, Moved: true, Addr: "hi"}
	agreed := result.Result{Outcome: result.Agreed, Final: result.Final{Frame: 299, Sum: 7, Absent: base.SetOf(1)}}
	key := "aa" + strings.Repeat("00", 31)
	return []coding{
		{"note", note, note.Append(nil), "02 ac02 0700000000000000 01", parser(ParseJoinNote)},
		{"spectator news", news, news.Append(nil), "0002 ac02", parser(func(b []byte) (SpectatorNews, error) { return ParseSpectatorNews(b, 300) })},
		{"snapshot", snap, snap.Append(nil), "01 03 026869", parser(func(b []byte) (Snapshot, error) { return ParseSnapshot(b, 5, 2) })},
		{"request", base.Frame(299), Request(299)[1:], "ac02", parser(ParseRequest)},
		{"outcome", agreed, Outcome(agreed)[1:], "04 ac02 0700000000000000 02", parser(ParseOutcome)},
		{"resume", Place{299, 7}, Place{299, 7}.Message()[1:], "ac02 0700000000000000", parser(ParsePlace)},
		{"ready", 300, Ready(300)[1:], "ac02", parser(ParseReady)},
		{
			"members", list, list.Append(nil, base.SetOf(1))[1:], "01 0a 016e 0000 0000 01 0000 0000 0000 00 0000 05" + key + "01 026869",
			parser(func(b []byte) (*MemberList, error) { return ParseMemberList(b, base.SetOf(1)) }),
		},
		{"key", [2]any{base.Handle(3), base.SeatKey{0xaa}}, KeyOfSeat(3, base.SeatKey{0xaa})[1:], "03" + key, func(b []byte) (any, error) {
			seat, key, err := ParseKeyOfSeat(b)
			return [2]any{seat, key}, err
		}},
		{"address", [2]any{base.Handle(3), "hi"}, AddressOfSeat(3, "hi")[1:], "03 026869", func(b []byte) (any, error) {
			seat, addr, err := ParseAddressOfSeat(b)
			return [2]any{seat, addr}, err
		}},
	}
}

func TestMessageBytes(t *testing.T) {
	for _, c := range codings() {
		require.Equal(t, unhex(t, c.bytes), c.encoded, c.name)
		parsed, err := c.parse(c.encoded)
		require.NoError(t, err, c.name)
		assert.Equal(t, c.value, parsed, c.name)
		for size := range c.encoded {
			_, err := c.parse(c.encoded[:size])
			assert.ErrorIs(t, err, codec.ErrMalformed, "%s, cut to %d", c.name, size)
		}
	}
	assert.Len(t, NoSnapshot(errors.New(strings.Repeat("x", 2*MaxCause))), 1+MaxCause)
}

func FuzzMessages(f *testing.F) {
	all := codings()
	for _, c := range all {
		f.Add(c.encoded)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, c := range all {
			if _, err := c.parse(data); err != nil {
				require.ErrorIs(t, err, codec.ErrMalformed)
			}
		}
	})
}

func TestTheBytesOfPathsAndOfFieldsThatZeroLeavesOut(t *testing.T) {
	carried := Carried{From: 1, To: 2, First: 3, Hops: 1, Packet: []byte("hi")}
	request, proof := CarryRequest{Heard: true, Through: 15}, PathProof{Challenge: 7, Signature: []byte("hi")}
	report, goodbye := Report{Shortfall: 17}, Goodbye{Reason: base.Left, End: 300}
	for want, c := range map[string]struct {
		fill   func(*Builder)
		packet Packet
	}{
		"0c06 01020301 6869":         {func(b *Builder) { b.Carried(&carried) }, Packet{Has: HasCarried, Carried: carried}},
		"0d01 00":                    {func(b *Builder) { b.CarryRequest(CarryRequest{}) }, Packet{Has: HasCarryRequest}},
		"0d01 10":                    {func(b *Builder) { b.CarryRequest(request) }, Packet{Has: HasCarryRequest, CarryRequest: request}},
		"0e08 0700000000000000":      {func(b *Builder) { b.PathChallenge(7) }, Packet{Has: HasPathChallenge, PathChallenge: 7}},
		"0f0a 0700000000000000 6869": {func(b *Builder) { b.PathProof(proof) }, Packet{Has: HasPathProof, PathProof: proof}},
		"0105 00 0000 00 11":         {func(b *Builder) { b.Report(report) }, Packet{Has: HasReport, Report: report}},
		"0706 05 00 0000 ac02":       {func(b *Builder) { b.Goodbye(goodbye) }, Packet{Has: HasGoodbye, Goodbye: goodbye}},
	} {
		var b Builder
		b.Begin(1, false)
		c.fill(&b)
		packet := b.Finish(0)
		assert.Equal(t, unhex(t, want), packet[checkSize+3:])
		var parsed Packet
		require.NoError(t, parsed.Parse(packet))
		assert.Equal(t, c.packet, parsed)
		assert.Error(t, parsed.Parse(packet[:len(packet)-1]), want)
	}
}

func TestTheLargestPacketCanBeCarried(t *testing.T) {
	var b Builder
	b.Begin(1, true)
	b.Carried(&Carried{Packet: make([]byte, MaxPacket-CarriedOverhead)})
	assert.Len(t, b.Finish(0), MaxPacket)
}
