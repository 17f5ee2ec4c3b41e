package blackbox_test

import (
	"math/rand/v2"
	"strings"

	"github.com/rollback/rollback"
)

// pad is the input of the game that the session tests play.
type pad struct {
	Buttons uint16
	Text    string
}

type creature struct{ health uint64 }

type artwork struct{ name string }

// arena is that game's state. Every slice, map and pointer in it feeds Digest,
// so one that a save shares with the live state changes the result.
type arena struct {
	Frame     rollback.Frame
	Digest    uint64
	Gold      int
	Trail     []uint64
	Counts    map[uint16]uint64
	Creatures []*creature
	Leader    *creature // one of Creatures
	Blob      []byte
	Ballast   string // large, and yet free to save
	Extra     any
	Art       *artwork `rollback:"shared"`
}

type (
	padBuilder = rollback.SessionBuilder[pad, arena]
	padRequest = rollback.Request[pad, arena]
	padRow     = []rollback.PlayerInput[pad]
)

func newBuilder() *padBuilder { return rollback.NewSessionBuilder[pad, arena]() }

func (a *arena) step(r padRequest) {
	if a.Leader == nil {
		a.Trail, a.Counts, a.Creatures = make([]uint64, 4), map[uint16]uint64{}, []*creature{{1}, {2}}
		a.Leader = a.Creatures[0]
	}
	for _, in := range r.Inputs {
		word := uint64(in.Input.Buttons) + 1
		for _, c := range []byte(in.Input.Text) {
			word = word*31 + uint64(c)
		}
		if in.Status == rollback.InputDisconnected {
			word = 1 << 40
		}
		a.Counts[in.Input.Buttons%2] += word
		a.Trail[word%4] += word
		a.Leader.health += word
		a.Leader = a.Creatures[word%2]
		a.Digest = a.Digest*6364136223846793005 + word + a.Counts[0] + a.Trail[a.Frame%4] + a.Creatures[0].health
	}
	a.Frame++
}

// script gives a player's input for a frame.
type script func(h rollback.PlayerHandle, f rollback.Frame) pad

func scramble(h rollback.PlayerHandle, n rollback.Frame) uint64 {
	return rand.NewPCG(uint64(h)+1, uint64(n)).Uint64()
}

// mashing holds each input for a few frames, and never presses nothing.
func mashing(h rollback.PlayerHandle, f rollback.Frame) pad {
	return pad{Buttons: uint16(scramble(h, f/rollback.Frame(3+h%4))) | 2}
}

// counting changes every frame, so that every guess is wrong.
func counting(h rollback.PlayerHandle, f rollback.Frame) pad {
	return pad{Buttons: uint16(f)*16 + uint16(h) + 1}
}

func idling(rollback.PlayerHandle, rollback.Frame) pad { return pad{} }

// longestText makes a pad of MaxInputSize: its length and Buttons take two bytes each.
const longestText = rollback.MaxInputSize - 4

// chatting has inputs of every size up to the limit.
func chatting(h rollback.PlayerHandle, f rollback.Frame) pad {
	n := scramble(h, f/2)
	size := []int{0, 0, 1, 40, int(n >> 8 % longestText), longestText}[n%6]
	return pad{Buttons: uint16(n >> 32), Text: strings.Repeat(string(rune('a'+n%26)), size)}
}

// noise returns bytes that do not compress.
func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(b)
	return b
}
