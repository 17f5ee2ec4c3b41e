package relaywire

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	member = Member{Seat: 1, Serial: 2, Ready: true, Name: "N"}
	start  = Start{MatchID: 1, Seed: 2, Host: 3, Spectators: []Seat{16}}
)

// layouts are the protocol: released clients depend on these bytes. A | begins a tail.
var layouts = []struct {
	message Message
	hex     string
}{
	{&Hello{Version: 1, Features: 2}, "01 0001 00000002"},
	{&Welcome{Version: 1, Features: 2, Boot: 3}, "02 0001 00000002 0000000000000003"},
	{
		&Enter{IntentCreate, Token{9}, 1, 2, "ABC", "v", "N", []byte{7}, Settings{2, 3, 1, []byte{8}, true, false, false, false}, 0, 0, ""},
		"03 01 09" + strings.Repeat("00", 31) + "0000000000000001 00000002 0003414243 000176 00014e 000107 020301 000108 01 |",
	},
	{
		&Enter{Intent: IntentQuick, Settings: Settings{Public: true}, Guests: 2, Heard: 3, Data: "D"},
		"03 07" + strings.Repeat("00", 32+12+8+6) + "| 0100 02 00000003 000144",
	},
	{&Ready{Ready: true}, "04 01 |"},
	{&Ready{true, 2, true}, "04 01 | 00000002 01"},
	{&Leave{}, "05"},
	{&Kick{Serial: 7}, "06 00000007 |"},
	{&Kick{7, true}, "06 00000007 | 01"},
	{
		&RoomState{Code: "ABC", Settings: Settings{Players: 2}, Self: 1, Members: []Member{member}, Started: true, Start: start},
		"07 0003414243 020000 0000 00 01 00 01 01000000020100 00014e 01 0000000000000001 0000000000000002 03 0110 |",
	},
	{
		&RoomState{Settings: Settings{PlayOn: true}, Round: 2, Said: 3, Invitation: [32]byte{4}},
		"07 0000 000000 0000 00 00 00 00 00 | 0001 00000002 00000003 04" + strings.Repeat("00", 31),
	},
	{&MemberState{member}, "08 01000000020100 00014e |"},
	{&MemberState{Member{Guests: 6, Data: "D"}}, "08 00000000000000 0000 | 0006 000144"},
	{&MemberLeft{Seat: 1, Host: 2, Cause: CauseKicked}, "09 01 02 02"},
	{&start, "0a 0000000000000001 0000000000000002 03 0110"},
	{&Error{CauseRoomExpired, true, "x", 0}, "0b 13 01 000178 |"},
	{&Error{CauseNotHost, false, "", RequestSettings}, "0b 12 00 0000 | 0f"},
	{&Nodes{[]Address{{"a", "b"}}}, "0c 01 000161 000162"},
	{&Redirect{Address{UDP: "a"}}, "0d 000161 0000"},
	{&SetData{"D"}, "0e 000144"},
	{&SetSettings{1, Settings{Players: 2, Public: true}, []byte{7}}, "0f 00000001 020000 0000 00 0100 000107"},
	{&Return{1, true}, "10 00000001 01"},
	{&Lobby{1, Settings{Players: 2}, 1, []Place{{2, 3}}}, "11 00000001 020000 0000 00 0000 01 01 00000002 0003"},
	{&Lineup{[]Member{member}, []OpenSeat{{2, [32]byte{9}}}}, "12 01 01000000020100 00014e 0000 0000 01 02 09" + strings.Repeat("00", 31)},
	{&Say{1, "T"}, "13 00000001 000154"},
	{&Said{2, member, Say{1, "T"}}, "14 00000002 01000000020100 00014e 0000 0000 00000001 000154"},
	{&Listed{"ABC", Settings{Players: 2}, "N", 1, true}, "15 0003414243 020000 0000 00 0000 00014e 01 01"},
	{&ListEnd{true}, "16 01"},
	{&Unnamed{936}, "17 03a8"},
	{&MemberLeft{Seat: 2047, Host: 128, Cause: CauseLeft}, "09 87ff 8080 01"},
	{&MemberState{Member{Seat: 15, Guests: 1 << 16}}, "08 0f000000000000 0000 | 0001 0000000000010000 0000"},
	{
		&Lobby{1, Settings{Players: 64, Spectators: 1000, Arbiter: true}, 175, []Place{{2, 1 << 63}}},
		"11 00000001 c0 03e8 00 0000 00 0000 80af 01 00000002 0000 8000000000000000",
	},
}

func TestLayouts(t *testing.T) {
	for _, l := range layouts {
		encoded := Encode(l.message)
		head, tail, hasTail := strings.Cut(strings.ReplaceAll(l.hex, " ", ""), "|")
		require.Equal(t, head+tail, hex.EncodeToString(encoded))
		later := slices.Clone(encoded)
		if hasTail && tail == "" { // which a later release writes out before its own fields
			later = append(later, make([]byte, 64)...)
		}
		for _, b := range [][]byte{encoded, append(later, "a later release's field"...)} {
			decoded, err := Decode(b)
			require.NoError(t, err)
			assert.Equal(t, l.message, decoded)
		}
		for n := range encoded {
			_, err := Decode(encoded[:n])
			assert.Equal(t, n != len(head)/2, errors.Is(err, ErrMalformed), "%T cut to %d bytes", l.message, n)
		}
	}
}

func TestTheLargestRoomFitsItsLink(t *testing.T) {
	largest := Member{Name: strings.Repeat("n", MaxName), Data: strings.Repeat("d", MaxMemberData)}
	members := slices.Repeat([]Member{largest}, MeshPlayers+NamedSpectators)
	state := Encode(&RoomState{
		Code: strings.Repeat("C", maxCode), Settings: Settings{Data: make([]byte, MaxData)}, Members: members,
		Started: true, Start: Start{Spectators: make([]Seat, NamedSpectators)}, Round: 1,
	})
	lineup := Encode(&Lineup{Players: members[:MeshPlayers]})
	assert.LessOrEqual(t, max(len(state), len(lineup)), maxMessage)
	assert.Less(t, len(state)+len(lineup)+len(members)*len(Encode(&MemberState{largest})), maxQueued*2/3)
}

func TestTheLargestRoomWithAnArbiterFitsItsLink(t *testing.T) {
	largest := Member{Seat: 175, Guests: 1 << 63, Name: strings.Repeat("n", MaxName), Data: strings.Repeat("d", MaxMemberData)}
	total := MaxNamed*len(Encode(&MemberState{largest})) + len(Encode(&RoomState{Settings: Settings{Data: make([]byte, MaxData)}, Round: 1}))
	whole := Lineup{Players: slices.Repeat([]Member{largest}, MaxPlayers), Open: slices.Repeat([]OpenSeat{{Seat: 175}}, MaxPlayers)}
	var joined Lineup
	for _, part := range whole.Parts() {
		assert.LessOrEqual(t, len(Encode(&part)), maxMessage)
		total += len(Encode(&part))
		joined = Lineup{append(joined.Players, part.Players...), append(joined.Open, part.Open...)}
	}
	assert.Equal(t, whole, joined)
	assert.Less(t, total, maxQueued*2/3)
}

func TestEverySeatIsAPlayersOrASpectators(t *testing.T) {
	var players []Seat
	for seat := range NumSeats {
		if seat.Valid() && !seat.IsSpectator() {
			assert.Equal(t, seat, PlayerSeat(len(players)))
			assert.Equal(t, len(players), seat.Handle())
			assert.Equal(t, seat, Member{Seat: seat}.Seats().Lowest())
			assert.Negative(t, seat.Compare(FirstSpectator))
			players = append(players, seat)
		} else {
			assert.Zero(t, Member{Seat: seat}.Seats())
			assert.False(t, FirstSeats(MaxPlayers).Has(seat))
		}
	}
	assert.Len(t, players, MaxPlayers)
	assert.Equal(t, []Seat{15, 128}, players[15:17])
}

func TestBadFieldsAreRefused(t *testing.T) {
	for _, m := range []Message{
		&MemberState{Member{Name: "\x1b[2J"}}, &MemberState{Member{Name: "\xff"}}, &MemberState{Member{Name: "\u202e"}},
		&MemberState{Member{Name: strings.Repeat("n", MaxName+1)}}, &MemberLeft{Seat: NumSeats},
		&Start{Spectators: make([]Seat, NamedSpectators+1)}, &MemberLeft{Seat: 176}, &MemberLeft{Seat: 255},
		&Unnamed{MaxSpectators + 1}, &Lobby{Places: []Place{{}}}, &MemberState{Member{Guests: 1}},
	} {
		_, err := Decode(Encode(m))
		assert.ErrorIs(t, err, ErrMalformed, "%+v", m)
	}
	_, err := Decode([]byte{200})
	assert.ErrorIs(t, err, ErrUnknown)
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
			require.True(t, bytes.HasPrefix(b, Encode(m)), "a message has one encoding")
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
