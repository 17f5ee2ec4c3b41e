package wire

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/core/result"
)

var (
	sampleEnterRequest = EnterRequest{
		Session: 9, Handles: base.SetOf(63).With(2), Key: base.SeatKey{7}, Proof: []byte("proof"), Holds: true, Oldest: 6, Tip: Tip{1, 1 << 40, 3},
		Terms:  Terms{Players: 64, FPS: 240, SumInterval: 60, GameVersion: "v", InputShape: "u8", ShapeHash: 5, Zero: "\x00"},
		Ballot: result.Ballot{Passed: 7}, Credit: Outranked, Chat: ChatPlace{true, 5, 6}, LongShape: "{", Records: true,
		Standing: base.Veteran, InPlace: true, Timeout: time.Second, Notify: time.Millisecond, BroadcastDelay: time.Minute,
		Tolerance: 250 * time.Millisecond, Reserved: []Reservation{{base.SetOf(40), base.SeatKey{8}}}, SeatHold: 3 * time.Millisecond,
		Profiles: []cast.Profile{{Name: "A", Data: "\x00"}, {}},
	}
	sampleStart = Start{Generation: 2, Origin: FromSnapshot, End: 300, Votes: 4, Keep: 900, Late: true, Tolerance: 100 * time.Millisecond, BroadcastDelay: time.Second, Timeout: 2 * time.Millisecond, Notify: time.Millisecond, Pauses: pause.Rules{Who: pause.Host, Count: 2, Every: time.Second, Longest: 2 * time.Second}}
	sampleBoard = ArbiterNews{Host: 1, Present: base.SetBelow(2), Silent: base.SetOf(1), Claimed: 8, Seats: []base.Handle{0, 0}}
)

func roundTrips[T any](t *testing.T, want T, body []byte, parse func([]byte) (T, error)) {
	t.Helper()
	got, err := parse(body)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	for n := range body {
		_, err := parse(body[:n])
		assert.Error(t, err, "%d bytes", n)
	}
}

func parseBoard(body []byte) (b ArbiterNews, err error) {
	b.Seats = make([]base.Handle, 2)
	err = b.Parse(body)
	return b, err
}

func TestTheArbitersMessages(t *testing.T) {
	roundTrips(t, sampleEnterRequest, sampleEnterRequest.Message()[1:], ParseEnterRequest)
	roundTrips(t, sampleStart, sampleStart.Message()[1:], ParseStart)
	roundTrips(t, sampleBoard, sampleBoard.Append(nil), parseBoard)
	roundTrips(t, Refusal{Kind: Diverged}, Refusal{Kind: Diverged}.Message()[1:], ParseRefusal)
	roundTrips(t, 255, Kick(255)[1:], ParseKick)
	roundTrips(t, HandOver{1, 300}, HandOver{1, 300}.Message()[1:], ParseHandOver)
	end := result.Final{Frame: 9, Sum: 3, Absent: base.SetOf(2)}
	ballot, told := result.Ballot{Stage: result.Finished, Final: end}, result.Result{Outcome: result.Agreed, Final: end}
	roundTrips(t, ballot, Cast(ballot)[1:], ParseCast)
	roundTrips(t, told, Told(told)[1:], ParseTold)
	chat, from := Chat{Seat: 1, ChatCount: ChatCount{7, 300}, Epoch: 2}, ChatFrom{Serial: 9, Before: []ChatCount{{1, 2}, {3, 4}}}
	roundTrips(t, chat, chat.Message()[1:], func(body []byte) (Chat, error) { return ParseChat(body, 2) })
	roundTrips(t, from, from.Message()[1:], func(body []byte) (ChatFrom, error) { return ParseChatFrom(body, 2) })
	last := Last{Newest: Checksum{Frame: 33, Sum: 1}, Landmark: Checksum{Frame: 30, Sum: 2}}
	roundTrips(t, last, last.Message()[1:], ParseLast)
	roundTrips(t, 300, ChatTaken(300)[1:], ParseChatTaken)
	terms := pause.Terms{FPS: 60}
	first, _ := terms.Next(&pause.State{}, base.SetOf(1), 10)
	second, _ := terms.Next(&first, base.SetOf(0), 20)
	roundTrips(t, second, Pause(&second)[1:], func(body []byte) (pause.State, error) { return ParsePause(body, 2) })
	assert.Equal(t, "30"+"0214"+"000000"+"b0ea01"+"01"+"019638", fmt.Sprintf("%x", Pause(&second)))
	wish := pause.Wish{Number: 2, Resume: true, Frame: 300}
	roundTrips(t, wish, PauseWish(wish)[1:], ParsePauseWish)
	zeros := strings.Repeat("00", 31)
	assert.Equal(t, "40"+"0900000000000000"+"40f0013c"+"0176"+"027538"+"0100"+"0500000000000000"+"00"+"00"+"84808080808080808001"+"07"+zeros+
		"0570726f6f66"+"01"+"01000000808080808020"+"03000000"+"06"+"00"+"0007"+"02"+"010500000006"+"017b"+"01"+"020001"+"e807"+"01"+"00"+"00"+"e0d403"+"fa01"+"03"+"00000000"+"01"+"808080808020"+"08"+zeros+"01410100"+"0000",
		fmt.Sprintf("%x", sampleEnterRequest.Message()))
	assert.Equal(t, "4302020100ac0204840764e807020100"+"0102e807d00f", fmt.Sprintf("%x", sampleStart.Message()))
	assert.Equal(t, "010302090200", fmt.Sprintf("%x", sampleBoard.Append(nil)))

	_, err := ParseRefusal([]byte("\x00\x1b[2J"))
	assert.Error(t, err, "a refusal is shown to the player")
	tooFew := sampleEnterRequest
	tooFew.Terms.Players = 63
	_, err = ParseEnterRequest(tooFew.Message()[1:])
	assert.Error(t, err)
}

func TestTheArbitersSectionsAndHello(t *testing.T) {
	var b Builder
	b.Begin(1, false)
	b.Log(LogPiece{Clock: -3, Jumps: 1, Position: 300, Data: []byte{0xaa}})
	b.LogAck(LogAck{Generation: 2, Position: 5, Loss: 9})
	parity := Parity{Cells: Cells{Size: 64, First: 300, End: 302}, Serial: 7, Symbols: make([]byte, 64)}
	b.Parity(parity)
	line := Line{64, 33 * time.Millisecond, 200}
	page := AppendLines(nil, 1, []Line{line})
	require.True(t, b.Lines(page))
	packet := b.Finish(0)
	assert.Equal(t, "040100"+"100415ac02aa"+"1103020509"+"124601ac02020700"+strings.Repeat("00", 64)+"1305014021c801", fmt.Sprintf("%x", packet[checkSize:]))
	var p Packet
	require.NoError(t, p.Parse(packet))
	assert.Equal(t, Packet{
		Has: HasLog | HasLogAck | HasParity | HasLines, Log: LogPiece{-3, 1, 300, []byte{0xaa}}, LogAck: LogAck{2, 5, 9}, Parity: parity, Lines: page,
	}, p)
	lines := make([]Line, 2)
	require.NoError(t, page.Update(lines))
	assert.Equal(t, []Line{{}, line}, lines)
	assert.Error(t, page.Update(lines[:1]))
	assert.Error(t, AppendLines(nil, 1, lines).Update(lines), "it runs past the last player")

	h := Hello{Version: ArbiterVersion, Nonce: 1, Probe: LinkProbe, Status: StatusChallenge, Settings: Settings{Arbitrated: true, Epoch: 7}}
	got, ok := ParseHello(h.Append(nil, 3), 3)
	require.True(t, ok)
	assert.Equal(t, h, got)
}

// stable checks that what a parser accepts can be encoded, and then reads the same.
func stable[T any](t *testing.T, body []byte, parse func([]byte) (T, error), encode func(T) []byte) {
	if first, err := parse(body); err == nil {
		second, err := parse(encode(first))
		require.NoError(t, err)
		require.Equal(t, encode(first), encode(second))
	}
}

func FuzzArbiterMessages(f *testing.F) {
	f.Add(sampleEnterRequest.Message()[1:])
	f.Add(sampleStart.Message()[1:])
	f.Add(sampleBoard.Append(nil))
	f.Fuzz(func(t *testing.T, body []byte) {
		stable(t, body, ParseEnterRequest, func(e EnterRequest) []byte { return e.Message()[1:] })
		stable(t, body, ParseStart, func(s Start) []byte { return s.Message()[1:] })
		stable(t, body, ParseRefusal, func(r Refusal) []byte { return r.Message()[1:] })
		stable(t, body, ParseKick, func(handle base.Handle) []byte { return Kick(handle)[1:] })
		stable(t, body, parseBoard, func(b ArbiterNews) []byte { return b.Append(nil) })
	})
}
