package relaywire

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/pause"
	"github.com/rollback/rollback/internal/core/result"
)

var (
	member = Member{Seat: 1, Serial: 2, Ready: true, Name: "N", Identity: "I"}
	start  = Start{MatchID: 1, Seed: 2, Host: 3, Spectators: []Seat{256}}
	final  = result.Final{Frame: 3, Sum: 5, Absent: base.SetBelow(2)}
	two    = Settings{Players: 2}
)

const (
	memberHex   = "0001 00000002 01 00 00014e 0000 0000 000149"
	finalHex    = "00000004 00000001 0000000000000005 00020001"
	startHex    = "0000000000000001 0000000000000002 0003 0001 0100"
	settingsHex = "0002 0000 00 0000 00000000 00" + pausesHex
	pausesHex   = "00 00 00000000 00000000"
)

// layouts are the protocol. A change to them raises secure.Version.
var layouts = []struct {
	message Message
	hex     string
}{
	{&Welcome{Boot: 3}, "01 0000000000000003"},
	{
		&Enter{IntentCreate, Token{9}, 1, 2, "ABC", "v", "N", []byte{7}, Settings{2, 3, 1, []byte{8}, true, false, true, false, true, pause.Rules{Who: pause.Host, Count: 2, Every: time.Second, Longest: time.Minute}}, 2, 3, "D", true, false, ""},
		"02 01 09" + strings.Repeat("00", 31) + "0000000000000001 00000002 0003414243 000176 00014e 000107" +
			"0002 0003 01 000108 0100010001 01 02 000003e8 0000ea60 02 0000000000000003 000144 01 00",
	},
	{&Ready{true, 2, false}, "03 01 00000002 00"},
	{&Leave{}, "04"},
	{&Kick{7, true, 368}, "05 00000007 01 0170"},
	{&Unsaid{7}, "1b 00000007"},
	{
		&RoomState{Code: "ABC", Settings: two, Self: 1, Started: true, Start: start, Round: 2, Said: 3, Invitation: [32]byte{4}, LastMatch: 5},
		"06 0003414243" + settingsHex + "0001 0000 01" + startHex + "00000002 00000003 04" + strings.Repeat("00", 38) + "05",
	},
	{&RoomState{Settings: two}, "06 0000" + settingsHex + "0000 0000 00" + strings.Repeat("00", 48)},
	{&MemberState{member}, "07" + memberHex},
	{&MemberState{Member{Seat: 15, Guests: base.SetOf(17).With(255), Data: "D"}}, "07 000f 00000000 00 00 0000 000211ff 000144 0000"},
	{&MemberLeft{Seat: 2159, Host: 63, Cause: CauseKicked}, "08 086f 003f 02"},
	{&start, "09" + startHex},
	{&Error{Cause: CauseRoomExpired, Fatal: true, Detail: "x"}, "0a 12 01 000178 00"},
	{&Error{Cause: CauseNotHost, About: RequestSettings}, "0a 11 00 0000 0e"},
	{&Error{Cause: CauseSeatExpired, Missed: result.Result{Outcome: result.Agreed, Final: final}}, "0a 03 00 0000 00 04" + finalHex},
	{&Nodes{[]Address{{"a", "b"}}}, "0b 0001 000161 000162"},
	{&Redirect{Address{UDP: "a"}}, "0c 000161 0000"},
	{&SetData{"D"}, "0d 000144"},
	{&SetSettings{1, Settings{Players: 2, Public: true}, []byte{7}}, "0e 00000001 0002 0000 00 0000 0001000000" + pausesHex + "000107"},
	{&Return{1, true}, "0f 00000001 01"},
	{
		&Lobby{1, Settings{Players: 64, Spectators: 1000, Arbiter: true}, 63, []Place{{2, base.SetOf(63)}}},
		"10 00000001 0040 03e8 00 0000 0000000100" + pausesHex + "003f 0001 00000002 0001 3f",
	},
	{&Lineup{[]Member{member}, []OpenSeat{{2, [32]byte{9}}}}, "11 0001" + memberHex + "0001 0002 09" + strings.Repeat("00", 31)},
	{&Say{1, "T"}, "12 00000001 000154"},
	{&Said{2, member, 3, Say{1, "T"}}, "13 0000000000000002" + memberHex + "00000003 00000001 000154"},
	{&Listed{"ABC", two, "N", 1, true}, "14 0003414243" + settingsHex + "00014e 0001 01"},
	{&ListEnd{true}, "15 01"},
	{&Unnamed{936}, "16 03a8"},
	{&Regions{"a", []Site{{"b", Address{UDP: "c"}}}, true}, "30 000161 0001 000162 000163 0000 01"},
	{&Distances{[]Distance{{"a", 300}}, 7}, "31 0001 000161 012c 00000007"},
	{&Requeue{Address{UDP: "a"}}, "1a 000161 0000"},
	{&Missed{7}, "17 0000000000000007"},
	{&Ballot{1, 2, result.Ballot{Passed: 3}, true}, "18 0000000000000001 00000002 00 00000004 01"},
	{&Ballot{1, 2, result.Ballot{Stage: result.Finished, Final: final, Doubted: true}, false}, "18 0000000000000001 00000002 01" + finalHex + "01"},
	{&Ballot{1, 2, result.Ballot{Stage: result.Withdrew}, false}, "18 0000000000000001 00000002 02"},
	{&Verdict{MatchID: 1, Count: 2, Dismissed: true}, "19 0000000000000001 00000002 01 00"},
	{&Verdict{1, 2, false, true, result.Result{Outcome: result.Agreed, Final: final}}, "19 0000000000000001 00000002 00 01 04" + finalHex},
}

func TestLayouts(t *testing.T) {
	for _, l := range layouts {
		encoded := Encode(l.message)
		require.Equal(t, strings.ReplaceAll(l.hex, " ", ""), hex.EncodeToString(encoded))
		decoded, err := Decode(encoded)
		require.NoError(t, err)
		assert.Equal(t, l.message, decoded)
		for n := range encoded {
			_, err := Decode(encoded[:n])
			assert.ErrorIs(t, err, ErrMalformed, "%T cut to %d bytes", l.message, n)
		}
		_, err = Decode(append(encoded, 0))
		assert.ErrorIs(t, err, ErrMalformed, "%T with a byte more", l.message)
	}
}

func TestTheLargestRoomFitsItsLink(t *testing.T) {
	largest := Member{Seat: 63, Guests: base.SetOf(255), Name: strings.Repeat("n", MaxName), Data: strings.Repeat("d", MaxMemberData)}
	largest.Identity = strings.Repeat("i", MaxIdentity)
	total := MaxNamed*len(Encode(&MemberState{largest})) + len(Encode(&RoomState{
		Settings: Settings{Data: make([]byte, MaxData)}, Started: true, Start: Start{Spectators: make([]Seat, NamedSpectators)},
	}))
	whole := Lineup{Players: slices.Repeat([]Member{largest}, MaxPlayers), Open: slices.Repeat([]OpenSeat{{Seat: 63}}, MaxPlayers)}
	var joined Lineup
	for _, part := range whole.Parts() {
		assert.LessOrEqual(t, len(Encode(&part)), maxMessage)
		total += len(Encode(&part))
		joined = Lineup{append(joined.Players, part.Players...), append(joined.Open, part.Open...)}
	}
	assert.Equal(t, whole, joined)
	lobby := Lobby{Settings: Settings{Data: make([]byte, MaxData)}, Places: slices.Repeat([]Place{{Seats: base.SetOf(255)}}, MaxPlayers)}
	assert.LessOrEqual(t, len(Encode(&lobby)), maxMessage)
	assert.Less(t, total, maxQueued*2/3)
}

func TestAPlayersSeatIsItsHandleAndEachSeatOfAMeshHasAFrame(t *testing.T) {
	frames := 0
	for seat := range NumSeats {
		assert.Equal(t, seat < MaxPlayers, seat.Valid() && !seat.IsSpectator())
		assert.Equal(t, seat < MaxPlayers, seat.In(base.SetBelow(MaxPlayers)))
		assert.Equal(t, seat < MaxPlayers, !Member{Seat: seat}.Seats().Empty())
		if seat.InMesh() {
			back, ok := GameFrame(seat).GameSeat()
			assert.True(t, ok && back == seat, seat)
			frames++
		}
	}
	for frame := range 256 {
		if seat, ok := Frame(frame).GameSeat(); ok && seat != ArbiterSeat {
			frames--
		}
	}
	assert.Zero(t, frames)
}

func TestBadFieldsAreRefused(t *testing.T) {
	for _, m := range []Message{
		&MemberState{Member{Name: "\x1b[2J"}}, &MemberState{Member{Name: "\xff"}}, &MemberState{Member{Name: "\u202e"}},
		&MemberState{Member{Name: strings.Repeat("n", MaxName+1)}}, &MemberLeft{Seat: NumSeats},
		&Start{Spectators: make([]Seat, NamedSpectators+1)},
		&Unnamed{MaxSpectators + 1}, &Lobby{Places: []Place{{}}},
		&Ballot{Ballot: result.Ballot{Stage: 3}}, &Ballot{Ballot: result.Ballot{Passed: -2}},
		&Ballot{Ballot: result.Ballot{Stage: result.Finished, Final: result.Final{Frame: base.NullFrame}}},
		&Verdict{Decided: true, Result: result.Result{Outcome: result.Agreed + 1}},
	} {
		_, err := Decode(Encode(m))
		assert.ErrorIs(t, err, ErrMalformed, "%+v", m)
	}
	unordered := Encode(&MemberState{Member{Guests: base.SetOf(8).With(9)}})
	_, err := Decode(bytes.Replace(unordered, []byte{8, 9}, []byte{9, 8}, 1))
	assert.ErrorContains(t, err, "out of order")
	_, err = Decode([]byte{200})
	assert.ErrorIs(t, err, ErrMalformed)
}

func TestRandomCodesAreEvenAndHaveNoLookAlikes(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	var counts [codeLength]map[byte]int
	for i := range counts {
		counts[i] = map[byte]int{}
	}
	for range 26_000 {
		code := NewCode(func(b []byte) { _, _ = source.Read(b) })
		require.False(t, strings.ContainsAny(code, "0O1ILUVSBZ"), code)
		for i := range counts {
			counts[i][code[i]]++
		}
	}
	for _, count := range counts {
		require.Len(t, count, 26)
		for _, n := range count {
			assert.InDelta(t, 1000, n, 150)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, l := range layouts {
		f.Add(Encode(l.message))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if m, err := Decode(b); err == nil {
			require.True(t, bytes.Equal(b, Encode(m)), "a message has one encoding")
		}
	})
}

func FuzzText(f *testing.F) {
	f.Add("k7qm-4xpd")
	f.Add("Ｏ\n\xff" + strings.Repeat("é", MaxDetail))
	f.Fuzz(func(t *testing.T, text string) {
		_, err := Decode(Encode(Refuse(CauseDenied, "%s", text)))
		require.NoError(t, err, "any text can be sent as a refusal")
		if code, err := ParseCode(text); err == nil {
			require.Regexp(t, "^[0-9A-Z]{3,32}$", code)
			again, err := ParseCode(strings.ToLower(code))
			require.NoError(t, err)
			require.Equal(t, code, again)
		}
	})
}
