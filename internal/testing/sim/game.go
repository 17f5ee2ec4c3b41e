package sim

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback/internal/testing/guestbook"
)

// command is what a player does in a frame. Each new one of a process has the
// next number, and 0 is no command.
type command uint32

// input is an input type that carries a command.
type input[I any] interface {
	// of returns the input for a command, with up to so many more bytes.
	of(c command, handle, bytes int) I
	// read returns the command, and a hash of all else that the input holds.
	read() (command, uint64)
}

type smallInput struct{ Command command }

func (smallInput) of(c command, _, _ int) smallInput { return smallInput{c} }

func (in smallInput) read() (command, uint64) { return in.Command, 0 }

// pressInput is played once by its tag, and waits if it is given in a stall.
type pressInput struct {
	Command command `rollback:"once"`
}

func (pressInput) of(c command, _, _ int) pressInput { return pressInput{c} }

func (in pressInput) read() (command, uint64) { return in.Command, 0 }

type largeInput struct {
	Command command
	Noise   string
}

func (largeInput) of(c command, handle, bytes int) largeInput {
	if c == 0 {
		return largeInput{}
	}
	seed := mix(uint64(c), uint64(handle))
	// Half have the same length, so that both kinds of delta are used.
	if seed&1 == 0 {
		bytes = int(seed >> 8 % uint64(bytes+1))
	}
	return largeInput{c, noise(seed, bytes)}
}

func (in largeInput) read() (command, uint64) {
	if in.Noise == "" {
		return in.Command, 0
	}
	return in.Command, xxhash.Sum64String(in.Noise)
}

func noise(seed uint64, bytes int) string {
	b := make([]byte, 0, bytes+8)
	for len(b) < bytes {
		seed = mix(seed, 1)
		b = binary.LittleEndian.AppendUint64(b, seed)
	}
	return string(b[:bytes])
}

func mix(a, b uint64) uint64 {
	z := (a ^ b*0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>29) * 0x94d049bb133111eb
	return z ^ z>>32
}

// state is the simulated game's.
type state struct {
	Frame int32
	// Hash is of every input and absence so far.
	Hash uint64
	// Taint is what a planted desync changes.
	Taint uint32
	// Recent is changed in place, so a shallow save would show.
	Recent  []uint64
	Ballast string
	Guests  guestbook.Book
}

// played is one player's part in a frame.
type played struct {
	command command
	absent  bool
	hash    uint64
}

func hashFrame(players []played) uint64 {
	h := uint64(len(players))
	for _, p := range players {
		word := uint64(p.command)<<1 ^ p.hash<<1
		if p.absent {
			word |= 1
		}
		h = mix(h, word)
	}
	return h | 1
}

func (s *state) step(inputs uint64) {
	s.Hash = mix(s.Hash, inputs)
	s.Recent[int(s.Frame)%len(s.Recent)] ^= s.Hash
	s.Frame++
}
