package relaywire

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	member = Member{Seat: 1, Serial: 2, Ready: true, Name: "N"}
	start  = Start{MatchID: 1, Seed: 2, Host: 3, Spectators: []Seat{16}}
)

// layouts are the protocol: released clients depend on these bytes.
var layouts = []struct {
	message Message
	hex     string
}{
	{&Hello{Version: 1, Features: 2}, "01 0001 00000002"},
	{&Welcome{Version: 1, Features: 2, Boot: 3}, "02 0001 00000002 0000000000000003"},
	{
		&Enter{IntentCreate, Token{9}, 1, 2, "ABC", "v", "N", []byte{7}, Settings{2, 3, 1, []byte{8}, true}},
		"03 01 09" + strings.Repeat("00", 31) + "0000000000000001 00000002 0003414243 000176 00014e 000107 020301 000108 01",
	},
	{&Ready{true}, "04 01"},
	{&Leave{}, "05"},
	{&Kick{Serial: 7}, "06 00000007"},
	{
		&RoomState{"ABC", Settings{Players: 2}, 1, 0, []Member{member}, true, start},
		"07 0003414243 020000 0000 00 01 00 01 01000000020100 00014e 01 0000000000000001 0000000000000002 03 0110",
	},
	{&MemberState{member}, "08 01000000020100 00014e"},
	{&MemberLeft{Seat: 1, Host: 2, Cause: CauseKicked}, "09 01 02 02"},
	{&start, "0a 0000000000000001 0000000000000002 03 0110"},
	{&Error{CauseRoomExpired, true, "x"}, "0b 13 01 000178"},
	{&Nodes{[]Address{{"a", "b"}}}, "0c 01 000161 000162"},
	{&Redirect{Address{UDP: "a"}}, "0d 000161 0000"},
}

func TestLayouts(t *testing.T) {
	for _, l := range layouts {
		encoded := Encode(l.message)
		require.Equal(t, strings.ReplaceAll(l.hex, " ", ""), hex.EncodeToString(encoded))
		for _, b := range [][]byte{encoded, append(encoded, "a later release's field"...)} {
			decoded, err := Decode(b)
			require.NoError(t, err)
			assert.Equal(t, l.message, decoded)
		}
		for n := range encoded {
			_, err := Decode(encoded[:n])
			assert.ErrorIs(t, err, ErrMalformed, "%T cut to %d bytes", l.message, n)
		}
	}
}

func TestBadFieldsAreRefused(t *testing.T) {
	for _, m := range []Message{
		&MemberState{Member{Name: "\x1b[2J"}}, &MemberState{Member{Name: "\xff"}}, &MemberState{Member{Name: "\u202e"}},
		&MemberState{Member{Name: strings.Repeat("n", MaxName+1)}}, &MemberLeft{Seat: NumSeats},
		&Start{Spectators: make([]Seat, MaxSpectators+1)},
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
